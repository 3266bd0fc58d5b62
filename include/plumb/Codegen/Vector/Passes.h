// The passes that write kernels for processors with vector registers.

#ifndef PLUMB_CODEGEN_VECTOR_PASSES_H
#define PLUMB_CODEGEN_VECTOR_PASSES_H

#include "plumb/Codegen/TargetDescription.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace plumb {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "plumb/Codegen/Vector/Passes.h.inc"

} // namespace plumb

#endif // PLUMB_CODEGEN_VECTOR_PASSES_H

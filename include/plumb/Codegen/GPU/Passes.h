// The passes that write kernels for GPUs, and the host code around them.

#ifndef PLUMB_CODEGEN_GPU_PASSES_H
#define PLUMB_CODEGEN_GPU_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace plumb {

#define GEN_PASS_DECL
#include "plumb/Codegen/GPU/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "plumb/Codegen/GPU/Passes.h.inc"

/// Marks a `gpu.func` that keeps some of what its result's buffer holds.
inline constexpr llvm::StringLiteral kUpdatesResultAttr = "plumb_exec.updates";
/// The alignment, in bytes, that kernels expect of each workgroup buffer.
inline constexpr int64_t kSharedAlignment = 128;

} // namespace plumb

#endif // PLUMB_CODEGEN_GPU_PASSES_H

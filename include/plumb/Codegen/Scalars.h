// The part of a kernel that computes with scalars alone.

#ifndef PLUMB_CODEGEN_SCALARS_H
#define PLUMB_CODEGEN_SCALARS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

namespace plumb::codegen {

/// Maps the scalars of `kernel` to `arguments`, and to copies at `builder`.
inline mlir::IRMapping copyScalars(mlir::OpBuilder &builder,
                                   mlir::func::FuncOp kernel,
                                   mlir::ValueRange arguments) {
  mlir::IRMapping mapping;
  mapping.map(kernel.getArguments(), arguments);
  auto isScalar = [](mlir::Type type) {
    return !llvm::isa<mlir::ShapedType>(type);
  };
  for (mlir::Operation &op : kernel.front().without_terminator())
    if (llvm::all_of(op.getOperandTypes(), isScalar) &&
        llvm::all_of(op.getResultTypes(), isScalar))
      builder.clone(op, mapping);
  return mapping;
}

} // namespace plumb::codegen

#endif // PLUMB_CODEGEN_SCALARS_H

// Builds the few ops on tensors that the layout passes add, from extents.

#ifndef PLUMB_LIB_CODEGEN_VECTOR_LINALGBUILDER_H
#define PLUMB_LIB_CODEGEN_VECTOR_LINALGBUILDER_H

#include "plumb/Dialect/Exec/Analysis/ExtentAnalysis.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace plumb::codegen {

class LinalgBuilder : public mlir::ImplicitLocOpBuilder {
public:
  struct Operand {
    mlir::Value tensor;
    llvm::SmallVector<mlir::AffineExpr> subscripts;
  };
  using Body = llvm::function_ref<mlir::Value(mlir::ValueRange)>;

  /// Builds ahead of `op`, with its location.
  LinalgBuilder(mlir::Operation *op, exec::ExtentAnalysis &extents)
      : ImplicitLocOpBuilder(op->getLoc(), op), extents(extents) {}

  llvm::SmallVector<mlir::AffineExpr> loops(int64_t first, int64_t count);
  Operand whole(mlir::Value tensor);
  llvm::SmallVector<mlir::OpFoldResult> sizes(llvm::ArrayRef<Extent> shape);
  mlir::Value zero(mlir::Type element);

  /// A tensor with a loop for each axis, whose elements `body` gives.
  mlir::Value map(llvm::ArrayRef<Operand> inputs, llvm::ArrayRef<Extent> shape,
                  mlir::Type element, Body body);
  mlir::Value zeros(llvm::ArrayRef<Extent> shape, mlir::Type element);
  /// Adds what `body` gives to `initial`, over `reductions` more loops.
  mlir::Value sum(llvm::ArrayRef<Operand> inputs, mlir::Value initial,
                  int64_t reductions, Body body);

  mlir::Value pad(mlir::Value tensor, llvm::ArrayRef<Extent> low,
                  llvm::ArrayRef<Extent> high, mlir::Value fill);
  /// Appends zeros to `axis`, up to a multiple of `step`.
  mlir::Value fillUp(mlir::Value tensor, size_t axis, int64_t step);
  /// The pad with a constant that gives `tensor`, if any.
  mlir::tensor::PadOp findPad(mlir::Value tensor);
  /// Applies `body`, which must fold constants, to each element. A pad stays
  /// last, where a kernel can skip it.
  mlir::Value convert(mlir::Value tensor, mlir::Type element, Body body);

  exec::ExtentAnalysis &extents;

private:
  mlir::Value generic(llvm::ArrayRef<Operand> inputs, mlir::Value initial,
                      int64_t reductions, Body body);
};

} // namespace plumb::codegen

#endif // PLUMB_LIB_CODEGEN_VECTOR_LINALGBUILDER_H

// Turns a product of dequantized tensors into one of their codes.

#ifndef PLUMB_LIB_DIALECT_PLUMB_TRANSFORMS_INTEGERPRODUCTS_H
#define PLUMB_LIB_DIALECT_PLUMB_TRANSFORMS_INTEGERPRODUCTS_H

#include "Rewriting.h"

namespace plumb {

/// What stands for `op`, a matmul or a convolution of two `dequantize`s, with
/// an 8-bit one in its place; or null if their codes do not allow that.
mlir::Value multiplyInIntegers(mlir::OpBuilder &builder, mlir::Operation *op,
                               bool hasConstantWeights);

/// The value of a constant of small integers, if all elements have the same.
std::optional<int64_t> getUniformInteger(mlir::Value value);

inline bool hasOneElement(mlir::Value value) {
  return product(getShape(value)) == 1;
}

/// `Op` on operands of one rank, whose extents are equal or 1.
template <typename Op>
mlir::Value buildBroadcasting(mlir::OpBuilder &builder, mlir::Location loc,
                              mlir::Value lhs, mlir::Value rhs) {
  Shape shape = getShape(lhs);
  for (auto [extent, other] : llvm::zip(shape, getShape(rhs)))
    if (extent == 1)
      extent = other;
  lhs = build<BroadcastOp>(builder, loc, lhs, shape);
  rhs = build<BroadcastOp>(builder, loc, rhs, shape);
  return build<Op>(builder, loc, lhs, rhs);
}

} // namespace plumb

#endif // PLUMB_LIB_DIALECT_PLUMB_TRANSFORMS_INTEGERPRODUCTS_H

// Elementary functions as straight-line arithmetic on `f32` or `f64` scalars
// and vectors.
//
// Upstream's approximations serve only `f32`. Its `sin` and `cos` lose a digit
// for each factor of ten in the argument, its `log` takes subnormals for the
// smallest normal number, and its `pow` mishandles zeros and negative bases.

#ifndef PLUMB_LIB_CODEGEN_VECTOR_MATHFUNCTIONS_H
#define PLUMB_LIB_CODEGEN_VECTOR_MATHFUNCTIONS_H

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace plumb::codegen {

/// A result below twice the smallest normal number is 0.
mlir::Value buildExp(mlir::ImplicitLocOpBuilder &builder, mlir::Value x);
/// `1 + exp(x)` or `1 + exp(-x)` of an `f32`, good only for dividing by.
mlir::Value buildOnePlusExp(mlir::ImplicitLocOpBuilder &builder, mlir::Value x,
                            bool negate);
mlir::Value buildLog(mlir::ImplicitLocOpBuilder &builder, mlir::Value x);
mlir::Value buildErf(mlir::ImplicitLocOpBuilder &builder, mlir::Value x);
/// Exact, in time that grows with the logarithm of the quotient.
mlir::Value buildRem(mlir::ImplicitLocOpBuilder &builder, mlir::Value x,
                     mlir::Value y);

// These take `f64` only.

mlir::Value buildTanh(mlir::ImplicitLocOpBuilder &builder, mlir::Value x);
/// `sin(x + quarters * pi / 2)`. From 2^50 on, some value in [-1, 1].
mlir::Value buildSin(mlir::ImplicitLocOpBuilder &builder, mlir::Value x,
                     int quarters);
mlir::Value buildPow(mlir::ImplicitLocOpBuilder &builder, mlir::Value x,
                     mlir::Value y);

} // namespace plumb::codegen

#endif // PLUMB_LIB_CODEGEN_VECTOR_MATHFUNCTIONS_H

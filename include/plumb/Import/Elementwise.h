// Elementwise arithmetic on `Tensor`s, with NumPy's broadcasting.

#ifndef PLUMB_IMPORT_ELEMENTWISE_H
#define PLUMB_IMPORT_ELEMENTWISE_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

/// A tensor, or a literal that takes the element type of the tensor beside it.
class Operand {
public:
  Operand(Tensor tensor) : tensor(tensor) {}
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number number) : literal(double(number)) {}

  /// This as a tensor. At least one of the two must be no literal.
  Tensor beside(const Operand &other) const;

private:
  Tensor tensor;
  double literal = 0;
};

Tensor operator+(Operand lhs, Operand rhs);
Tensor operator-(Operand lhs, Operand rhs);
Tensor operator*(Operand lhs, Operand rhs);
/// Integers round toward zero.
Tensor operator/(Operand lhs, Operand rhs);
/// Has the sign of `lhs`.
Tensor operator%(Operand lhs, Operand rhs);
Tensor operator&(Operand lhs, Operand rhs);
Tensor operator|(Operand lhs, Operand rhs);
Tensor operator^(Operand lhs, Operand rhs);
Tensor operator<(Operand lhs, Operand rhs);
Tensor operator<=(Operand lhs, Operand rhs);
Tensor operator>(Operand lhs, Operand rhs);
Tensor operator>=(Operand lhs, Operand rhs);
Tensor equal(Operand lhs, Operand rhs);
Tensor notEqual(Operand lhs, Operand rhs);
Tensor maximum(Operand lhs, Operand rhs);
Tensor minimum(Operand lhs, Operand rhs);
Tensor select(Tensor condition, Operand onTrue, Operand onFalse);
/// The remainder with the sign of `rhs`.
Tensor floorMod(Tensor lhs, Tensor rhs);
/// The quotient, rounded down.
Tensor floorDivide(Tensor lhs, Tensor rhs);
/// Moves the bits of `x`, with its sign bit coming in from the left. A `count`
/// that is negative or beyond the width moves them all out.
Tensor shiftBits(Tensor x, Tensor count, bool left);
/// Has the type of `base`. The exponent may have any other.
Tensor power(Tensor base, Operand exponent);

Tensor cast(Tensor x, mlir::Type element);
/// `x` in `f32` if it is a narrower float, for sums that would lose its digits.
Tensor widen(Tensor x);

Tensor operator-(Tensor x);
Tensor operator~(Tensor x);
Tensor abs(Tensor x);
Tensor ceil(Tensor x);
Tensor floor(Tensor x);
Tensor round(Tensor x);
Tensor sign(Tensor x);
Tensor sqrt(Tensor x);
Tensor exp(Tensor x);
/// `exp(x) - 1`, with its digits near 0.
Tensor expMinusOne(Tensor x);
Tensor log(Tensor x);
/// `log(1 + x)`, with its digits near 0.
Tensor logOnePlus(Tensor x);
Tensor erf(Tensor x);
Tensor sin(Tensor x);
Tensor cos(Tensor x);
Tensor tan(Tensor x);
Tensor asin(Tensor x);
Tensor acos(Tensor x);
Tensor atan(Tensor x);
Tensor sinh(Tensor x);
Tensor cosh(Tensor x);
Tensor tanh(Tensor x);
Tensor asinh(Tensor x);
Tensor acosh(Tensor x);
Tensor atanh(Tensor x);

Tensor clamp(Tensor x, Operand low, Operand high);
Tensor relu(Tensor x);
Tensor leakyRelu(Tensor x, Operand slope);
Tensor elu(Tensor x, double alpha);
Tensor sigmoid(Tensor x);
Tensor softplus(Tensor x);
Tensor softsign(Tensor x);
Tensor gelu(Tensor x);
Tensor geluByTanh(Tensor x);

} // namespace plumb

#endif // PLUMB_IMPORT_ELEMENTWISE_H

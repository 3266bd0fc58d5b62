// Elementwise arithmetic, and the functions that are composed of it.

#include "plumb/Import/Elementwise.h"

#include "plumb/Import/Movement.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace plumb {

Tensor Operand::beside(const Operand &other) const {
  return tensor
             ? tensor
             : other.tensor.builder().scalar(other.tensor.element(), literal);
}

template <typename Op, typename... Attributes>
static Tensor binary(Operand lhs, Operand rhs, Attributes... attributes) {
  Tensor a = lhs.beside(rhs), b = rhs.beside(lhs);
  Shape shape = broadcastShapes(a.builder(), a.shape(), b.shape(), {a, b});
  a = broadcastTo(a, shape);
  b = broadcastTo(b, shape);
  return a.builder().create<Op>(attributes..., Value(a), Value(b));
}

template <typename Op>
static Tensor unary(Tensor x) {
  return x.builder().create<Op>(Value(x));
}

Tensor operator+(Operand lhs, Operand rhs) { return binary<AddOp>(lhs, rhs); }
Tensor operator-(Operand lhs, Operand rhs) { return binary<SubOp>(lhs, rhs); }
Tensor operator*(Operand lhs, Operand rhs) { return binary<MulOp>(lhs, rhs); }
Tensor operator/(Operand lhs, Operand rhs) { return binary<DivOp>(lhs, rhs); }
Tensor operator%(Operand lhs, Operand rhs) { return binary<RemOp>(lhs, rhs); }
Tensor operator&(Operand lhs, Operand rhs) { return binary<AndOp>(lhs, rhs); }
Tensor operator|(Operand lhs, Operand rhs) { return binary<OrOp>(lhs, rhs); }
Tensor operator^(Operand lhs, Operand rhs) { return binary<XorOp>(lhs, rhs); }
Tensor maximum(Operand lhs, Operand rhs) { return binary<MaxOp>(lhs, rhs); }
Tensor minimum(Operand lhs, Operand rhs) { return binary<MinOp>(lhs, rhs); }

Tensor operator<(Operand lhs, Operand rhs) {
  return binary<CompareOp>(lhs, rhs, Comparison::Lt);
}
Tensor operator<=(Operand lhs, Operand rhs) {
  return binary<CompareOp>(lhs, rhs, Comparison::Le);
}
Tensor operator>(Operand lhs, Operand rhs) {
  return binary<CompareOp>(lhs, rhs, Comparison::Gt);
}
Tensor operator>=(Operand lhs, Operand rhs) {
  return binary<CompareOp>(lhs, rhs, Comparison::Ge);
}
Tensor equal(Operand lhs, Operand rhs) {
  return binary<CompareOp>(lhs, rhs, Comparison::Eq);
}
Tensor notEqual(Operand lhs, Operand rhs) {
  return binary<CompareOp>(lhs, rhs, Comparison::Ne);
}

Tensor select(Tensor condition, Operand onTrue, Operand onFalse) {
  TensorBuilder &builder = condition.builder();
  Tensor a = onTrue.beside(onFalse), b = onFalse.beside(onTrue);
  Shape shape = broadcastShapes(builder, a.shape(), b.shape(), {a, b});
  shape = broadcastShapes(builder, condition.shape(), shape, {condition, a, b});
  for (Tensor *operand : {&condition, &a, &b})
    *operand = broadcastTo(*operand, shape);
  return builder.create<SelectOp>(condition, a, b);
}

static bool isNeverNegative(Tensor x) {
  std::optional<Shape> known = getKnownExtents(Value(x));
  return known ? llvm::all_of(*known, std::mem_fn(&Extent::isNeverNegative))
               : isUnsigned(x.element());
}

Tensor floorMod(Tensor lhs, Tensor rhs) {
  Tensor rest = lhs % rhs;
  // The correction would keep open extents from folding.
  if (isNeverNegative(lhs) && isNeverNegative(rhs))
    return rest;
  return select(notEqual(rest, 0) & ((rest < 0) ^ (rhs < 0)), rest + rhs, rest);
}

Tensor floorDivide(Tensor lhs, Tensor rhs) {
  Tensor quotient = lhs / rhs;
  if (lhs.isFloat())
    return floor(quotient);
  if (isNeverNegative(lhs) && isNeverNegative(rhs))
    return quotient;
  return select(notEqual(lhs % rhs, 0) & ((lhs < 0) ^ (rhs < 0)), quotient - 1,
                quotient);
}

Tensor shiftBits(Tensor x, Tensor count, bool left) {
  TensorBuilder &builder = x.builder();
  int width = int(x.element().getIntOrFloatBitWidth());
  if (!isUnsigned(x.element())) {
    Type bits = builder.ops.getIntegerType(width, /*isSigned=*/false);
    auto move = [&](Tensor y) {
      return cast(shiftBits(cast(y, bits), cast(count, bits), left),
                  x.element());
    };
    return left ? move(x) : select(x < 0, ~move(~x), move(x));
  }
  SmallVector<double> powers;
  for (int bit : llvm::seq(width))
    powers.push_back(std::ldexp(1, bit));
  Tensor index = cast(minimum(count, width - 1), builder.ops.getI32Type());
  Tensor factor = gather(builder.vector(x.element(), powers), index, 0);
  Tensor shifted = left ? x * factor : x / factor;
  return select(count < width, shifted, 0);
}

/// The value of a constant that repeats a whole number from 1 to `limit`.
static std::optional<int> getSmallWhole(Tensor x, int limit) {
  TypedAttr splat = getSplatValue(x);
  double value = 0;
  if (auto real = dyn_cast_if_present<FloatAttr>(splat))
    value = real.getValueAsDouble();
  else if (auto integer = dyn_cast_if_present<IntegerAttr>(splat))
    value = integer.getValue().roundToDouble(!isUnsigned(x.element()));
  if (value >= 1 && value <= limit && value == std::floor(value))
    return int(value);
  return std::nullopt;
}

static Tensor multiplyOut(Tensor base, int exponent) {
  if (exponent == 1)
    return base;
  Tensor root = multiplyOut(base, exponent / 2);
  return exponent % 2 ? root * root * base : root * root;
}

/// Exact unless it overflows. A negative exponent rounds toward zero.
static Tensor powerOfIntegers(Tensor base, Tensor exponent) {
  // Past 63 only 0, 1 and -1 do not overflow, and they only need the parity.
  Tensor bits = select(exponent > 63, (exponent & 1) + 62, exponent);
  Tensor result = select(equal(bits & 1, 0), 1, base), square = base;
  for (int bit = 2; bit < 64; bit *= 2) {
    square = square * square;
    result = select(equal(bits & bit, 0), result, result * square);
  }
  return select((exponent < 0) & notEqual(abs(base), 1), 0, result);
}

Tensor power(Tensor base, Operand operand) {
  Tensor exponent = operand.beside(base);
  // Each product of floats rounds, so only a few may stand in for `pow`.
  if (auto whole = getSmallWhole(exponent, base.isFloat() ? 4 : 64))
    return broadcastTo(multiplyOut(base, *whole),
                       broadcastShapes(base.builder(), base.shape(),
                                       exponent.shape(), {base, exponent}));
  if (exponent.element() == base.element() && base.isFloat())
    return binary<PowOp>(base, exponent);
  if (!base.isFloat() && !exponent.isFloat())
    return powerOfIntegers(base, exponent);

  Type wide =
      base.isFloat() ? widen(base).element() : base.builder().ops.getF64Type();
  exponent = cast(exponent, wide);
  Tensor result = binary<PowOp>(cast(base, wide), exponent);
  if (base.isFloat())
    return cast(result, base.element());
  // `pow` may fall just short of a whole root, and lacks the digits of a power.
  Tensor root = cast(result * (1 + 0x1p-46), base.element());
  Tensor whole = cast(exponent, base.builder().ops.getI64Type());
  return select(equal(floor(exponent), exponent), powerOfIntegers(base, whole),
                root);
}

Tensor cast(Tensor x, Type element) {
  return x.builder().create<CastOp>(x, element);
}

Tensor widen(Tensor x) {
  bool narrow = x.isFloat() && x.element().getIntOrFloatBitWidth() < 32;
  return narrow ? cast(x, x.builder().ops.getF32Type()) : x;
}

Tensor operator-(Tensor x) { return unary<NegOp>(x); }
Tensor operator~(Tensor x) { return unary<NotOp>(x); }
Tensor abs(Tensor x) { return unary<AbsOp>(x); }
Tensor ceil(Tensor x) { return unary<CeilOp>(x); }
Tensor floor(Tensor x) { return unary<FloorOp>(x); }
Tensor round(Tensor x) { return unary<RoundOp>(x); }
Tensor sqrt(Tensor x) { return unary<SqrtOp>(x); }
Tensor exp(Tensor x) { return unary<ExpOp>(x); }
Tensor log(Tensor x) { return unary<LogOp>(x); }
Tensor erf(Tensor x) { return unary<ErfOp>(x); }
Tensor sin(Tensor x) { return unary<SinOp>(x); }
Tensor cos(Tensor x) { return unary<CosOp>(x); }
Tensor tanh(Tensor x) { return unary<TanhOp>(x); }

Tensor sign(Tensor x) { return select(x > 0, 1, select(x < 0, -1, x)); }
Tensor tan(Tensor x) { return sin(x) / cos(x); }

Tensor atan(Tensor x) {
  Tensor size = abs(widen(x));
  Tensor t = minimum(size, 1 / size);
  // The guess is within 0.005. Each step adds the tangent of what is missing,
  // which cubes the error.
  Tensor angle = t / (t * t * 0.28 + 1);
  for (int steps = x.element().isF64() ? 2 : 1; steps > 0; --steps) {
    Tensor s = sin(angle), c = cos(angle);
    angle = angle + (t * c - s) / (t * s + c);
  }
  angle = select(size > 1, std::numbers::pi / 2 - angle, angle);
  return cast(angle, x.element()) * sign(x);
}

Tensor asin(Tensor x) { return atan(x / sqrt((1 - x) * (1 + x))); }
Tensor acos(Tensor x) { return atan(sqrt((1 - x) / (1 + x))) * 2; }

Tensor cosh(Tensor x) {
  // Halving the exponent keeps the largest results finite.
  Tensor root = exp(abs(x) * 0.5);
  return root * 0.5 * root + 0.5 / root / root;
}

Tensor sinh(Tensor x) { return tanh(x) * cosh(x); }

Tensor expMinusOne(Tensor x) {
  Tensor wide = widen(x), grown = exp(wide);
  // Halving would lose the last bit of a subnormal number.
  Tensor small =
      select(abs(wide) < 0x1p-60, wide, tanh(wide * 0.5) * (grown + 1));
  return cast(select(abs(wide) < 1, small, grown - 1), x.element());
}

Tensor logOnePlus(Tensor x) {
  // The quotient undoes the sum's rounding.
  Tensor wide = widen(x), total = wide + 1, rounded = total - 1;
  Tensor plain = log(total);
  Tensor mended = select(equal(rounded, wide), plain, plain * (wide / rounded));
  return cast(select(equal(rounded, 0), wide, mended), x.element());
}

/// From here on, `sqrt(x * x + 1)` and `sqrt(x * x - 1)` are `x` in any type.
constexpr double kHuge = 1e9;

Tensor asinh(Tensor x) {
  Tensor size = abs(widen(x)), square = size * size;
  Tensor result = select(size > kHuge, log(size) + std::numbers::ln2,
                         logOnePlus(size + square / (sqrt(square + 1) + 1)));
  return cast(result, x.element()) * sign(x);
}

Tensor acosh(Tensor x) {
  Tensor wide = widen(x), excess = wide - 1;
  return cast(select(wide > kHuge, log(wide) + std::numbers::ln2,
                     logOnePlus(excess + sqrt(excess) * sqrt(wide + 1))),
              x.element());
}

Tensor atanh(Tensor x) {
  Tensor size = abs(x);
  return logOnePlus(size * 2 / (1 - size)) * 0.5 * sign(x);
}

Tensor clamp(Tensor x, Operand low, Operand high) {
  return minimum(maximum(x, low), high);
}

Tensor relu(Tensor x) { return maximum(x, 0); }

Tensor leakyRelu(Tensor x, Operand slope) {
  Tensor negative = x < 0;
  return select(negative, x * slope, x);
}

Tensor elu(Tensor x, double alpha) {
  Tensor negative = x < 0;
  return select(negative, (exp(x) - 1) * alpha, x);
}

Tensor sigmoid(Tensor x) {
  // In `f16` the exponential overflows long before the result is 0.
  return cast(1 / (exp(-widen(x)) + 1), x.element());
}

Tensor softplus(Tensor x) { return logOnePlus(exp(-abs(x))) + relu(x); }
Tensor softsign(Tensor x) { return x / (abs(x) + 1); }
Tensor gelu(Tensor x) { return x * (erf(x / std::numbers::sqrt2) + 1) * 0.5; }

Tensor geluByTanh(Tensor x) {
  // `(tanh(u) + 1) / 2` is `sigmoid(2 * u)`, which keeps its digits near 0.
  double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid((x + x * x * x * 0.044715) * slope);
}

} // namespace plumb

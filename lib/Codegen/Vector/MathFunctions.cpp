// Elementary functions as straight-line arithmetic.

#include "MathFunctions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using enum arith::CmpFPredicate;

static constexpr double kInfinity = std::numeric_limits<double>::infinity();
static constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

namespace {
/// A float or a vector of floats, on which operators build ops.
struct Real {
  ImplicitLocOpBuilder *builder;
  Value value;

  /// Another `Real`, or a number that takes the type of the first.
  struct Operand {
    Operand(const Real &real) : value(real.value) {}
    Operand(double number) : number(number) {}
    Value value;
    double number = 0;
  };

  FloatType getElement() const {
    return cast<FloatType>(getElementTypeOrSelf(value));
  }
  bool isDouble() const { return getElement().isF64(); }
  int getFractionBits() const { return isDouble() ? 52 : 23; }
  int getExponentBias() const { return isDouble() ? 1023 : 127; }

  Type withElement(Type element) const {
    auto shaped = dyn_cast<ShapedType>(value.getType());
    return shaped ? shaped.clone(element) : element;
  }
  Value splat(TypedAttr scalar) const {
    if (auto shaped = dyn_cast<ShapedType>(withElement(scalar.getType())))
      scalar = SplatElementsAttr::get(shaped, Attribute(scalar));
    return arith::ConstantOp::create(*builder, scalar);
  }
  Real like(Operand other) const {
    return {builder, other.value
                         ? other.value
                         : splat(FloatAttr::get(getElement(), other.number))};
  }

  template <typename Op, typename... Args>
  Real make(Args... args) const {
    return {builder, Op::create(*builder, value, args...)};
  }
  template <typename Op>
  Real arithmetic(Operand other) const {
    return make<Op>(like(other).value, arith::FastMathFlags::contract);
  }
  Real operator+(Operand other) const {
    return arithmetic<arith::AddFOp>(other);
  }
  Real operator-(Operand other) const {
    return arithmetic<arith::SubFOp>(other);
  }
  Real operator*(Operand other) const {
    return arithmetic<arith::MulFOp>(other);
  }
  Real operator/(Operand other) const {
    return arithmetic<arith::DivFOp>(other);
  }
  Real abs() const { return make<math::AbsFOp>(); }
  Real floor() const { return make<math::FloorOp>(); }
  Real withSignOf(const Real &other) const {
    return make<math::CopySignOp>(other.value);
  }

  Value is(arith::CmpFPredicate predicate, Operand other) const {
    return arith::CmpFOp::create(*builder, predicate, value, like(other).value);
  }
  /// This value, but `other` where `condition` holds.
  Real unless(Value condition, Operand other) const {
    return {builder, arith::SelectOp::create(*builder, condition,
                                             like(other).value, value)};
  }
  /// Keeps NaN.
  Real clamp(double low, double high) const {
    Real above = unless(is(OLT, low), low);
    return above.unless(above.is(OGT, high), high);
  }

  /// The lowest coefficient comes first.
  Real polynomial(ArrayRef<double> coefficients) const {
    Real sum = like(coefficients.back());
    for (double coefficient : llvm::reverse(coefficients.drop_back()))
      sum = sum * *this + coefficient;
    return sum;
  }
  /// The power series from 1 on, where `ratio(k)` is coefficient k over k - 1.
  Real series(int terms, function_ref<double(int)> ratio) const {
    SmallVector<double> coefficients = {1};
    for (int k = 1; k < terms; ++k)
      coefficients.push_back(coefficients.back() * ratio(k));
    return polynomial(coefficients);
  }

  /// Applies the integer `Op` to the bits.
  template <typename Op>
  Real onBits(int64_t operand) const {
    Type integer = builder->getIntegerType(getElement().getWidth());
    Value bits =
        arith::BitcastOp::create(*builder, withElement(integer), value);
    bits =
        Op::create(*builder, bits, splat(IntegerAttr::get(integer, operand)));
    return {builder, arith::BitcastOp::create(*builder, value.getType(), bits)};
  }
  Value both(Value lhs, Value rhs) const {
    return arith::AndIOp::create(*builder, lhs, rhs);
  }
};
} // namespace

/// e^x as `mantissa * power`, for `sign * x` within the normal floats' range.
/// The first is `scale` times too large, and the second as much too small.
static std::pair<Real, Real> splitExp(Real x, double sign, int scale,
                                      ArrayRef<double> coefficients) {
  // x = n ln 2 + r. Adding `shift` rounds n, and leaves the exponent field of
  // the power in the low bits. The first part of ln 2 has so few digits that
  // its product with n is exact.
  double shift = std::ldexp(1.5, x.getFractionBits()) + x.getExponentBias() -
                 std::ilogb(scale);
  Real shifted = x * (sign * std::numbers::log2e) + shift;
  Real n = shifted - shift;
  Real r =
      x - n * (sign * 0.693359375) - n * (sign * -2.1219444005469058277e-4);
  SmallVector<double> scaled;
  for (double coefficient : coefficients)
    scaled.push_back(coefficient * scale * std::pow(sign, scaled.size()));
  return {r.polynomial(scaled),
          shifted.onBits<arith::ShLIOp>(x.getFractionBits())};
}

static Real computeExp(Real x) {
  constexpr double ln2 = std::numbers::ln2;
  int bias = x.getExponentBias();
  double lowest = (2 - bias) * ln2;
  // A minimax fit for floats, and Taylor's series for doubles.
  SmallVector<double> coefficients = {1,
                                      1.00000003,
                                      0.499999941,
                                      0.166664294,
                                      0.0416680128,
                                      0.00837431677,
                                      0.00138434661};
  if (x.isDouble())
    for (coefficients = {1}; coefficients.size() < 14;)
      coefficients.push_back(coefficients.back() / double(coefficients.size()));
  // The whole power of 2 may overflow where the result does not.
  auto [mantissa, power] = splitExp(x.clamp(lowest, (bias + 1.25) * ln2),
                                    /*sign=*/1, /*scale=*/2, coefficients);
  return (mantissa * power).unless(x.is(OLT, lowest), 0);
}

static Real computeLog(Real x) {
  int bits = x.getFractionBits(), bias = x.getExponentBias();
  Value isSubnormal = x.is(OLT, std::ldexp(1, 1 - bias));
  Real normal = x.unless(isSubnormal, x * std::ldexp(1, bits));

  // x = m 2^e. The exponent field becomes a float as the low bits of 2^bits.
  Real m = normal.onBits<arith::AndIOp>((int64_t(1) << bits) - 1)
               .onBits<arith::OrIOp>(int64_t(bias) << bits);
  Real e = normal.onBits<arith::ShRUIOp>(bits).onBits<arith::OrIOp>(
               int64_t(bias + bits) << bits) -
           (std::ldexp(1, bits) + bias);
  e = e.unless(isSubnormal, e - bits);
  Value isHigh = m.is(OGT, std::numbers::sqrt2);
  m = m.unless(isHigh, m * 0.5);
  e = e.unless(isHigh, e + 1);

  // log m = 2 atanh s.
  Real s = (m - 1) / (m + 1);
  Real atanh = s * (s * s).series(x.isDouble() ? 11 : 5, [](int k) {
    return (2.0 * k - 1) / (2.0 * k + 1);
  });
  return (e * std::numbers::ln2 + atanh * 2)
      .unless(x.is(OEQ, kInfinity), kInfinity)
      .unless(x.is(OEQ, 0), -kInfinity)
      .unless(x.is(ULT, 0), kNaN);
}

namespace plumb::codegen {

Value buildExp(ImplicitLocOpBuilder &builder, Value x) {
  return computeExp({&builder, x}).value;
}

Value buildOnePlusExp(ImplicitLocOpBuilder &builder, Value value, bool negate) {
  // Beside the 1 a tiny power does not matter, and as a divisor the sum may
  // overflow a little early.
  Real x{&builder, value};
  auto [mantissa, power] = splitExp(
      negate ? x.clamp(-88.9, 87) : x.clamp(-87, 88.9), negate ? -1 : 1,
      /*scale=*/1,
      {1, 0.999999704, 0.499991428, 0.166676439, 0.041898852, 0.00829014419});
  return (mantissa * power + 1).value;
}

Value buildLog(ImplicitLocOpBuilder &builder, Value x) {
  return computeLog({&builder, x}).value;
}

Value buildErf(ImplicitLocOpBuilder &builder, Value value) {
  Real x{&builder, value};
  if (x.isDouble()) {
    // All terms are positive, so none cancel.
    x = x.clamp(-6, 6);
    Real square = x * x;
    Real sum = square.series(110, [](int k) { return 2 / (2.0 * k + 1); });
    return (x * (2 * std::numbers::inv_sqrtpi) * computeExp(square * -1) * sum)
        .clamp(-1, 1)
        .value;
  }
  // A minimax fit of erf(x) / x, up to where it has passed 1. One quotient
  // needs a third of the operations of upstream's three pieces.
  constexpr double limit = 4.2;
  Real inRange = x.clamp(-limit, limit), square = inRange * inRange;
  Real ratio =
      inRange *
      square.polynomial({1.12837915, 0.190594713, 0.0527694282, 0.00377259204,
                         0.000284844622, 2.04602203e-06}) /
      square.polynomial({1, 0.502242897, 0.11418312, 0.0149832818,
                         0.00116386821, 3.80477759e-05});
  return ratio.clamp(-1, 1).value;
}

Value buildTanh(ImplicitLocOpBuilder &builder, Value value) {
  Real x{&builder, value};
  Real twice = x.abs().clamp(0, 20) * 2;
  Real nearZero = twice * twice.series(16, [](int k) { return 1.0 / (k + 1); });
  Real expm1 = (computeExp(twice) - 1).unless(twice.is(OLT, 0.5), nearZero);
  return (expm1 / (expm1 + 2)).withSignOf(x).value;
}

Value buildSin(ImplicitLocOpBuilder &builder, Value value, int quarters) {
  // x = k pi / 2 + r, with pi / 2 in three parts of which the first two are
  // short.
  Real x{&builder, value};
  Real k = (x * (2 * std::numbers::inv_pi)).make<math::RoundEvenOp>();
  Real r = (x - k * 0x1.921fb544p0 - k * 0x1.0b4611a6p-34 -
            k * 0x1.3198a2e037073p-69)
               .clamp(-1, 1);
  Real square = r * r;
  Real sine =
      r * square.series(10, [](int n) { return -1.0 / (2 * n * (2 * n + 1)); });
  Real cosine =
      square.series(10, [](int n) { return -1.0 / (2 * n * (2 * n - 1)); });

  Real turns = (k + quarters) * 0.25;
  Real quadrant = (turns - turns.floor()) * 4;
  Real result = cosine.unless(((quadrant - 1).abs()).is(OEQ, 1), sine);
  Real turned = result.unless(quadrant.is(OGE, 2), result * -1);
  // The reduction loses the sign of a zero.
  return quarters == 0 ? turned.unless(x.is(OEQ, 0), x).value : turned.value;
}

Value buildPow(ImplicitLocOpBuilder &builder, Value base, Value exponent) {
  Real x{&builder, base}, y{&builder, exponent};
  Real size = computeExp(y * computeLog(x.abs())).unless(x.abs().is(OEQ, 1), 1);
  Value isWhole = y.floor().is(OEQ, y);
  Value isOdd = x.both(isWhole, (y * 0.5).floor().is(UNE, y * 0.5));
  Value isNegative = x.both(x.is(OLT, 0), x.is(OGT, -kInfinity));
  return size.unless(isOdd, size.withSignOf(x))
      .unless(x.both(isNegative, y.floor().is(UNE, y)), kNaN)
      .unless(y.is(OEQ, 0), 1)
      .value;
}

/// Applies `step` to a pair until `goesOn` is false in all lanes.
static std::pair<Real, Real>
iterate(Real first, Real second, function_ref<Value(Real, Real)> goesOn,
        function_ref<std::pair<Real, Real>(Real, Real)> step) {
  ImplicitLocOpBuilder &builder = *first.builder;
  SmallVector<Value> values = {first.value, second.value};
  auto real = [&](Value value) { return Real{&builder, value}; };
  // The regions are built by `builder` itself, which is moved into them.
  auto loop = scf::WhileOp::create(
      builder, ValueRange(values).getTypes(), values,
      [&](OpBuilder &, Location, ValueRange pair) {
        Value any = goesOn(real(pair[0]), real(pair[1]));
        if (isa<VectorType>(any.getType()))
          any = vector::ReductionOp::create(builder, vector::CombiningKind::OR,
                                            any);
        scf::ConditionOp::create(builder, any, pair);
      },
      [&](OpBuilder &, Location, ValueRange pair) {
        auto [a, b] = step(real(pair[0]), real(pair[1]));
        scf::YieldOp::create(builder, ValueRange{a.value, b.value});
      });
  return {real(loop.getResult(0)), real(loop.getResult(1))};
}

Value buildRem(ImplicitLocOpBuilder &builder, Value dividend, Value divisor) {
  // Long division in base two, whose subtractions are all exact.
  Real x{&builder, dividend}, y = Real{&builder, divisor}.abs();
  Value isValid = x.both(x.abs().is(OLT, kInfinity), y.is(OGT, 0));
  Real rest = x.like(0).unless(isValid, x.abs());
  Real unit = x.like(1).unless(isValid, y);
  auto fitsTwice = [](Real r, Real t) { return (t * 2).is(OLE, r); };
  Real top = iterate(rest, unit, fitsTwice, [&](Real r, Real t) {
               return std::pair(r, t.unless(fitsTwice(r, t), t * 2));
             }).second;
  rest = iterate(
             rest, top, [&](Real r, Real) { return r.is(OGE, unit); },
             [&](Real r, Real t) {
               return std::pair(r.unless(r.is(OGE, t), r - t),
                                t.unless(t.is(OGT, unit), t * 0.5));
             })
             .first;
  return x.like(kNaN).unless(isValid, rest.withSignOf(x)).value;
}

} // namespace plumb::codegen

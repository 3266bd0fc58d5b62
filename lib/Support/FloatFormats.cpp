// Conversions between `f32` and the bits of smaller float formats.

#include "plumb/Support/FloatFormats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace plumb;
using enum arith::CmpIPredicate;

// The layout of `f32`.
static constexpr int32_t kFractionBits = 23, kBias = 127;
static constexpr int32_t kExponentStep = 1 << kFractionBits;
static constexpr int32_t kInfinity = 0x7f800000, kQuietNaN = 0x7fc00000;
static constexpr int32_t kMagnitude = 0x7fffffff;

static int32_t getPowerOfTwo(int32_t exponent) {
  return (exponent + kBias) * kExponentStep;
}

Type plumb::withElement(Type type, Type element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

template <typename Op>
static Value convert(ImplicitLocOpBuilder &builder, Value value, Type element) {
  return Op::create(builder, withElement(value.getType(), element), value);
}

namespace {
/// An `i32` or a vector of them, on which operators build ops.
struct Bits {
  ImplicitLocOpBuilder &builder;
  Value value;

  static Bits of(ImplicitLocOpBuilder &builder, Value single) {
    return {builder,
            convert<arith::BitcastOp>(builder, single, builder.getI32Type())};
  }
  Bits like(int32_t number) const {
    TypedAttr constant = builder.getI32IntegerAttr(number);
    if (auto shaped = dyn_cast<ShapedType>(value.getType()))
      constant = SplatElementsAttr::get(shaped, Attribute(constant));
    return {builder, arith::ConstantOp::create(builder, constant)};
  }
  template <typename Op>
  Bits make(const Bits &other) const {
    return {builder, Op::create(builder, value, other.value)};
  }

  Bits operator+(const Bits &rhs) const { return make<arith::AddIOp>(rhs); }
  Bits operator|(const Bits &rhs) const { return make<arith::OrIOp>(rhs); }
  Bits operator+(int32_t rhs) const { return *this + like(rhs); }
  Bits operator&(int32_t rhs) const { return make<arith::AndIOp>(like(rhs)); }
  Bits operator<<(int32_t rhs) const { return make<arith::ShLIOp>(like(rhs)); }
  Bits operator>>(int32_t rhs) const { return make<arith::ShRUIOp>(like(rhs)); }
  Bits atMost(int32_t rhs) const { return make<arith::MinUIOp>(like(rhs)); }
  Value is(arith::CmpIPredicate predicate, int32_t other) const {
    return arith::CmpIOp::create(builder, predicate, value, like(other).value);
  }
  Bits unless(Value condition, const Bits &other) const {
    return {builder,
            arith::SelectOp::create(builder, condition, other.value, value)};
  }
  Bits unless(Value condition, int32_t other) const {
    return unless(condition, like(other));
  }

  Value asFloat() const {
    return convert<arith::BitcastOp>(builder, value, builder.getF32Type());
  }
  /// Applies the float `Op` to the floats that have these bits.
  template <typename Op>
  Bits asFloats(int32_t other) const {
    Value lhs = asFloat();
    return of(builder, Op::create(builder, lhs, like(other).asFloat()));
  }

  /// Drops the `count` lowest bits, rounding to nearest and ties to even.
  Bits roundOff(int32_t count) const {
    Bits isOdd = (*this >> count) & 1;
    return (*this + ((1 << (count - 1)) - 1) + isOdd) >> count;
  }
};

/// A format with a sign, and so with zero and subnormal numbers.
///
/// Codes rise with the magnitude, and the one after the largest is what an
/// overflow gives: infinity, or else NaN. In a format without a negative zero
/// that NaN is the sign bit alone.
struct Format {
  explicit Format(FloatType type)
      : semantics(type.getFloatSemantics()), signBit(int(type.getWidth()) - 1),
        fractionBits(int(type.getFPMantissaWidth()) - 1),
        minExponent(APFloat::semanticsMinExponent(semantics)),
        largest(int(
            APFloat::getLargest(semantics).bitcastToAPInt().getZExtValue())) {}

  bool hasInfinity() const { return APFloat::semanticsHasInf(semantics); }
  bool hasNaN() const { return APFloat::semanticsHasNaN(semantics); }
  bool hasNegativeZero() const {
    return !hasNaN() || largest + 1 != 1 << signBit;
  }
  /// What turns its exponent into that of `f32`, in the place of the latter.
  int32_t getBiasDifference() const { return getPowerOfTwo(minExponent - 1); }
  int32_t countDroppedBits() const { return kFractionBits - fractionBits; }

  const llvm::fltSemantics &semantics;
  int32_t signBit, fractionBits, minExponent, largest;
};
} // namespace

static bool holdsOnlyPowersOfTwo(FloatType type) {
  return !APFloat::hasSignificand(type.getFloatSemantics());
}

static Bits decodePowerOfTwo(const Bits &code) {
  Bits number =
      (code << kFractionBits).unless(code.is(eq, 0), kExponentStep / 2);
  return number.unless(code.is(eq, 0xff), kQuietNaN);
}

static Bits decode(const Bits &code, const Format &format) {
  if (format.getBiasDifference() == 0)
    return code << format.countDroppedBits();
  int32_t signMask = 1 << format.signBit;
  Bits sign = (code & signMask) << (31 - format.signBit);
  Bits size = code & (signMask - 1), moved = size << format.countDroppedBits();
  Bits normal = moved + format.getBiasDifference();
  // With a leading one that is then taken off, no step is subnormal in `f32`.
  Bits subnormal =
      (normal + kExponentStep)
          .asFloats<arith::SubFOp>(getPowerOfTwo(format.minExponent));
  Bits finite =
      normal.unless(size.is(slt, 1 << format.fractionBits), subnormal);
  if (!format.hasNaN())
    return finite | sign;
  if (!format.hasNegativeZero())
    return (finite | sign).unless(code.is(eq, signMask), kQuietNaN);
  Bits special = moved | moved.like(kInfinity);
  return finite.unless(size.is(sgt, format.largest), special) | sign;
}

Value plumb::decodeFloat(ImplicitLocOpBuilder &builder, Value bits,
                         FloatType format) {
  Bits code{builder,
            convert<arith::ExtUIOp>(builder, bits, builder.getI32Type())};
  return (holdsOnlyPowersOfTwo(format) ? decodePowerOfTwo(code)
                                       : decode(code, Format(format)))
      .asFloat();
}

static Bits encodePowerOfTwo(const Bits &single,
                             const FloatEncoding &encoding) {
  constexpr int32_t kSmallest = kExponentStep / 2, kNaN = 0xff;
  Bits size = single & kMagnitude;
  // The smallest power is subnormal in `f32`, where it has a bit less.
  Bits normal =
      size.unless(size.is(slt, kExponentStep), (size << 1) + -kExponentStep);
  int32_t carry = encoding.rounding == llvm::RoundingMode::TowardZero ? 0
                  : encoding.rounding == llvm::RoundingMode::TowardPositive
                      ? kExponentStep - 1
                      : kExponentStep / 2;
  Bits code = ((normal + carry) >> kFractionBits)
                  .atMost(encoding.saturate ? kNaN - 1 : kNaN);
  Bits finite =
      code.unless(size.is(slt, kSmallest), encoding.saturate ? 0 : kNaN);
  return finite.unless(size.is(sgt, kInfinity), kNaN);
}

/// The code of a magnitude, if the format's exponent had no upper limit.
static Bits roundMagnitude(const Bits &size, const Format &format) {
  Bits normal =
      (size + -format.getBiasDifference()).roundOff(format.countDroppedBits());
  if (format.getBiasDifference() == 0)
    return normal;
  // Its last place is the smallest subnormal, so the sum rounds to that.
  int32_t anchor =
      getPowerOfTwo(format.minExponent + format.countDroppedBits());
  Bits subnormal = size.asFloats<arith::AddFOp>(anchor) + -anchor;
  return normal.unless(size.is(slt, getPowerOfTwo(format.minExponent)),
                       subnormal);
}

static Bits encode(const Bits &single, const Format &format, bool saturate) {
  Bits size = single & kMagnitude;
  Bits sign = (single >> 31) << format.signBit;
  int32_t overflow = format.largest + 1;
  int32_t nan = format.hasInfinity() ? overflow | 1 << (format.fractionBits - 1)
                : format.hasNaN()    ? overflow
                                     : 0;
  Bits finite =
      roundMagnitude(size, format)
          .atMost(saturate || !format.hasNaN() ? format.largest : overflow);
  Bits code = finite.unless(size.is(sgt, kInfinity), nan);
  return code |
         (format.hasNegativeZero() ? sign : sign.unless(code.is(eq, 0), 0));
}

Value plumb::encodeFloat(ImplicitLocOpBuilder &builder, Value number,
                         const FloatEncoding &encoding) {
  FloatType format = encoding.format;
  Bits single = Bits::of(builder, getElementTypeOrSelf(number).isF64()
                                      ? roundToOdd(builder, number)
                                      : number);
  Bits code = holdsOnlyPowersOfTwo(format)
                  ? encodePowerOfTwo(single, encoding)
                  : encode(single, Format(format), encoding.saturate);
  return convert<arith::TruncIOp>(
      builder, code.value,
      builder.getIntegerType(std::max(format.getWidth(), 8U)));
}

Value plumb::roundToOdd(ImplicitLocOpBuilder &builder, Value number) {
  Value nearest =
      convert<arith::TruncFOp>(builder, number, builder.getF32Type());
  Value size = math::AbsFOp::create(builder, number);
  Value rounded = math::AbsFOp::create(
      builder, convert<arith::ExtFOp>(builder, nearest, builder.getF64Type()));
  auto is = [&](arith::CmpFPredicate predicate) -> Value {
    return arith::CmpFOp::create(builder, predicate, rounded, size);
  };
  Bits bits = Bits::of(builder, nearest), lower = bits + -1;
  Bits cut = bits.unless(is(arith::CmpFPredicate::OGT), lower);
  Bits odd = cut | cut.like(1);
  return cut.unless(is(arith::CmpFPredicate::ONE), odd).asFloat();
}

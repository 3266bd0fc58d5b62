// Lowers the elementwise ops, and holds the arithmetic on single elements.

#include "Lowering.h"

#include "plumb/Support/FloatFormats.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace plumb::lowering {

/// The one of three ops that suits elements of `type`.
template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
static Value makeFor(Lowering &l, Type type, Value lhs, Value rhs) {
  if (isa<FloatType>(type))
    return l.make<FloatOp>(lhs, rhs);
  return isUnsigned(type) ? l.make<UnsignedOp>(lhs, rhs)
                          : l.make<SignedOp>(lhs, rhs);
}

Value Lowering::combine(ReduceKind kind, Type type, Value lhs, Value rhs) {
  using namespace arith;
  switch (kind) {
  case ReduceKind::Sum:
    return makeFor<AddFOp, AddIOp>(*this, type, lhs, rhs);
  case ReduceKind::Product:
    return makeFor<MulFOp, MulIOp>(*this, type, lhs, rhs);
  case ReduceKind::Min:
    return makeFor<MinimumFOp, MinSIOp, MinUIOp>(*this, type, lhs, rhs);
  case ReduceKind::Max:
    return makeFor<MaximumFOp, MaxSIOp, MaxUIOp>(*this, type, lhs, rhs);
  }
  llvm_unreachable("unknown reduction");
}

static APSInt getLimit(Type type, bool lowest) {
  unsigned width = type.getIntOrFloatBitWidth();
  return lowest ? APSInt::getMinValue(width, isUnsigned(type))
                : APSInt::getMaxValue(width, isUnsigned(type));
}

Value Lowering::neutral(ReduceKind kind, Type type) {
  if (kind == ReduceKind::Sum)
    return constant(getZeroAttr(lowerType(type)));
  if (kind == ReduceKind::Product)
    return constant(getOneAttr(lowerType(type)));
  bool lowest = kind == ReduceKind::Max;
  if (auto number = dyn_cast<FloatType>(type))
    return constant(getFloatAttr(
        type, APFloat::getInf(number.getFloatSemantics(), lowest)));
  return constant(getIntegerAttr(type, getLimit(type, lowest)));
}

//===----------------------------------------------------------------------===//
// Casts
//===----------------------------------------------------------------------===//

static Value convertFloat(Lowering &l, Value value, Type to) {
  unsigned width = value.getType().getIntOrFloatBitWidth();
  // Neither of f16 and bf16 holds the other, and f32 holds both.
  if (width == to.getIntOrFloatBitWidth())
    return l.make<arith::TruncFOp>(
        to, l.make<arith::ExtFOp>(l.getF32Type(), value));
  return width < to.getIntOrFloatBitWidth()
             ? l.make<arith::ExtFOp>(to, value)
             : l.make<arith::TruncFOp>(to, value);
}

Value Lowering::dropHighBits(Value byte, Type type) {
  if (countPerByte(type) == 1)
    return byte;
  return make<arith::AndIOp>(
      byte, integer(type, (1 << type.getIntOrFloatBitWidth()) - 1));
}

// Out of range the upstream casts give poison, so this clamps first. Ordered
// comparisons send NaN to the lowest value.
Value Lowering::saturate(Value value, Type to) {
  auto from = llvm::cast<FloatType>(value.getType());
  for (bool lowest : {true, false}) {
    APFloat limit(from.getFloatSemantics());
    limit.convertFromAPInt(getLimit(to, lowest), !isUnsigned(to),
                           APFloat::rmTowardZero);
    Value bound = constant(getFloatAttr(from, limit));
    Value inside = make<arith::CmpFOp>(
        lowest ? CmpFPredicate::OGT : CmpFPredicate::OLT, value, bound);
    value = make<arith::SelectOp>(inside, value, bound);
  }
  return isUnsigned(to)
             ? make<arith::FPToUIOp>(lowerType(to), value)
             : dropHighBits(make<arith::FPToSIOp>(lowerType(to), value), to);
}

static Value compare(Lowering &l, Comparison comparison, Type type, Value lhs,
                     Value rhs) {
  struct Predicates {
    CmpFPredicate forFloat;
    CmpIPredicate forSigned, forUnsigned;
  };
  using enum CmpFPredicate;
  using enum CmpIPredicate;
  // In the order of `Comparison`.
  constexpr Predicates kTable[] = {{OEQ, eq, eq},   {UNE, ne, ne},
                                   {OLT, slt, ult}, {OLE, sle, ule},
                                   {OGT, sgt, ugt}, {OGE, sge, uge}};
  const Predicates &row = kTable[llvm::to_underlying(comparison)];
  if (isa<FloatType>(type))
    return l.make<arith::CmpFOp>(row.forFloat, lhs, rhs);
  return l.make<arith::CmpIOp>(
      isUnsigned(type) ? row.forUnsigned : row.forSigned, lhs, rhs);
}

/// An element of the narrow `type` as an `f32` or an `i8`, which hold it.
static Value widen(Lowering &l, Value byte, Type type) {
  if (auto format = dyn_cast<FloatType>(type))
    return decodeFloat(l, byte, format);
  if (isUnsigned(type))
    return l.dropHighBits(byte, type);
  Value unused = l.integer(type, 8 - type.getIntOrFloatBitWidth());
  return l.make<arith::ShRSIOp>(l.make<arith::ShLIOp>(byte, unused), unused);
}

/// Goes by way of a type that holds `from`, so as to round only once.
static Value encode(Lowering &l, Value value, Type from,
                    const FloatEncoding &encoding) {
  bool fitsF32 = from.isF32() || from.getIntOrFloatBitWidth() <= 16;
  return encodeFloat(
      l,
      l.convert(value, from, fitsF32 ? Type(l.getF32Type()) : l.getF64Type()),
      encoding);
}

Value Lowering::convert(Value value, Type from, Type to) {
  if (isNarrow(from)) {
    Value wide = widen(*this, value, from);
    return convert(wide, wide.getType(), to);
  }
  if (isNarrow(to)) {
    if (auto format = dyn_cast<FloatType>(to))
      return encode(*this, value, from, {format});
    Value whole = convert(value, from, getI32Type());
    return dropHighBits(convert(whole, getI32Type(), getI8Type()), to);
  }
  Type lowered = lowerType(to);
  if (lowered == value.getType())
    return value;
  if (to.isInteger(1))
    return compare(*this, Comparison::Ne, from, value,
                   neutral(ReduceKind::Sum, from));
  if (isa<FloatType>(from))
    return isa<FloatType>(to) ? convertFloat(*this, value, to)
                              : saturate(value, to);
  if (isa<FloatType>(to))
    return isUnsigned(from) ? make<arith::UIToFPOp>(to, value)
                            : make<arith::SIToFPOp>(to, value);
  if (from.getIntOrFloatBitWidth() > to.getIntOrFloatBitWidth())
    return make<arith::TruncIOp>(lowered, value);
  return isUnsigned(from) ? make<arith::ExtUIOp>(lowered, value)
                          : make<arith::ExtSIOp>(lowered, value);
}

//===----------------------------------------------------------------------===//
// Division
//===----------------------------------------------------------------------===//

/// False only if no element of the integer tensor can be `value`.
static bool mayHold(Value original, int64_t value) {
  while (isa_and_present<BroadcastOp, ReshapeOp>(original.getDefiningOp()))
    original = original.getDefiningOp()->getOperand(0);
  DenseIntElementsAttr constant;
  if (!matchPattern(original, m_Constant(&constant)))
    return true;
  auto isValue = [&](const APInt &each) {
    return each.getSExtValue() == value;
  };
  return constant.isSplat() ? isValue(constant.getSplatValue<APInt>())
                            : llvm::any_of(constant, isValue);
}

static Value equals(Lowering &l, Value value, int64_t other) {
  return l.make<arith::CmpIOp>(CmpIPredicate::eq, value,
                               l.integer(value.getType(), other));
}

static Value negate(Lowering &l, Value value) {
  if (isa<FloatType>(value.getType()))
    return l.make<arith::NegFOp>(value);
  return l.make<arith::SubIOp>(l.integer(value.getType(), 0), value);
}

/// A quotient or a remainder. The integer divisors that can trap, 0 and -1,
/// give way to 1.
static Value divide(Lowering &l, Operation *op, Value lhs, Value rhs) {
  using namespace arith;
  Value divisor = op->getOperand(1), isMinusOne;
  Type type = getElementType(divisor);
  if (isa<IntegerType>(type) && mayHold(divisor, 0)) {
    Value isZero = equals(l, rhs, 0);
    rhs = l.make<arith::SelectOp>(isZero, l.integer(type, 1), rhs);
  }
  if (type.isSignlessInteger() && mayHold(divisor, -1)) {
    isMinusOne = equals(l, rhs, -1);
    rhs = l.make<arith::SelectOp>(isMinusOne, l.integer(type, 1), rhs);
  }
  if (isa<RemOp>(op))
    return makeFor<RemFOp, RemSIOp, RemUIOp>(l, type, lhs, rhs);
  if (isMinusOne)
    lhs = l.make<arith::SelectOp>(isMinusOne, negate(l, lhs), lhs);
  return makeFor<DivFOp, DivSIOp, DivUIOp>(l, type, lhs, rhs);
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

static Value absolute(Lowering &l, Type type, Value value) {
  if (isa<FloatType>(type))
    return l.make<math::AbsFOp>(value);
  return isUnsigned(type) ? value : l.make<math::AbsIOp>(value);
}

static Value castElement(Lowering &l, CastOp op, Value value) {
  using enum llvm::RoundingMode;
  Type from = getElementType(op.getInput());
  auto format = dyn_cast<FloatType>(op.getTo());
  if (!format || !isNarrow(format))
    return l.convert(value, from, op.getTo());
  return encode(l, value, from,
                {format, op.getSaturate(),
                 op.getRounding() == Rounding::Up     ? TowardPositive
                 : op.getRounding() == Rounding::Down ? TowardZero
                                                      : NearestTiesToEven});
}

static Value computeElement(Lowering &l, Operation *op, ValueRange each) {
  Type type = getElementType(op->getOperand(0));
  Value a = each.front(), b = each.back();
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](AbsOp) { return absolute(l, type, a); })
      .Case([&](CeilOp) { return l.make<math::CeilOp>(a); })
      .Case([&](CosOp) { return l.make<math::CosOp>(a); })
      .Case([&](ErfOp) { return l.make<math::ErfOp>(a); })
      .Case([&](ExpOp) { return l.make<math::ExpOp>(a); })
      .Case([&](FloorOp) { return l.make<math::FloorOp>(a); })
      .Case([&](LogOp) { return l.make<math::LogOp>(a); })
      .Case([&](NegOp) { return negate(l, a); })
      .Case(
          [&](NotOp) { return l.make<arith::XOrIOp>(a, l.integer(type, -1)); })
      .Case([&](RoundOp) { return l.make<math::RoundEvenOp>(a); })
      .Case([&](SinOp) { return l.make<math::SinOp>(a); })
      .Case([&](SqrtOp) { return l.make<math::SqrtOp>(a); })
      .Case([&](TanhOp) { return l.make<math::TanhOp>(a); })
      .Case([&](AddOp) { return l.combine(ReduceKind::Sum, type, a, b); })
      .Case([&](AndOp) { return l.make<arith::AndIOp>(a, b); })
      .Case<DivOp, RemOp>([&](auto) { return divide(l, op, a, b); })
      .Case([&](MaxOp) { return l.combine(ReduceKind::Max, type, a, b); })
      .Case([&](MinOp) { return l.combine(ReduceKind::Min, type, a, b); })
      .Case([&](MulOp) { return l.combine(ReduceKind::Product, type, a, b); })
      .Case([&](OrOp) { return l.make<arith::OrIOp>(a, b); })
      .Case([&](PowOp) { return l.make<math::PowFOp>(a, b); })
      .Case([&](SubOp) {
        return makeFor<arith::SubFOp, arith::SubIOp>(l, type, a, b);
      })
      .Case([&](XorOp) { return l.make<arith::XOrIOp>(a, b); })
      .Case([&](CompareOp test) {
        return compare(l, test.getComparison(), type, a, b);
      })
      .Case([&](SelectOp) { return l.make<arith::SelectOp>(a, each[1], b); })
      .Case([&](CastOp cast) { return castElement(l, cast, a); })
      .Case([&](BitcastOp cast) {
        return l.make<arith::BitcastOp>(lowerType(cast.getTo()), a);
      })
      .DefaultUnreachable("unknown elementwise op");
}

Value lowerElementwise(Lowering &l, Operation *op) {
  Value result = op->getResult(0), last = op->getOperands().back();
  if (isa<DivOp, RemOp>(op) && isa<IntegerType>(getElementType(last)) &&
      mayHold(last, 0))
    l.checkElements(last, "an integer is divided by zero",
                    [&](Value each) { return equals(l, each, 0); });
  Shape shape = getShape(result);
  auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return l.whole(l.get(operand, shape));
  });
  return l.map(inputs, l.emptyLike(result),
               [&](ValueRange each) { return computeElement(l, op, each); });
}

} // namespace plumb::lowering

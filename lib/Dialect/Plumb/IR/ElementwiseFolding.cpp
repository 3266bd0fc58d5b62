// Folders of the elementwise ops.
//
// Only exactly rounded operations fold, each in its own element type, so that a
// folded result equals the one that a run would give. The others are left for
// generated code.

#include "ExtentSize.h"
#include "OpSupport.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace plumb;

namespace {
enum class Operator : uint8_t {
  Abs,
  Add,
  And,
  Ceil,
  Div,
  Floor,
  Max,
  Min,
  Mul,
  Neg,
  Not,
  Or,
  Rem,
  Round,
  Sqrt,
  Sub,
  Xor,
  Inexact
};
} // namespace
using enum Operator;

static Operator getOperator(Operation *op) {
  return llvm::StringSwitch<Operator>(op->getName().stripDialect())
      .Case("abs", Abs)
      .Case("add", Add)
      .Case("and", And)
      .Case("ceil", Ceil)
      .Case("div", Div)
      .Case("floor", Floor)
      .Case("max", Max)
      .Case("min", Min)
      .Case("mul", Mul)
      .Case("neg", Neg)
      .Case("not", Not)
      .Case("or", Or)
      .Case("rem", Rem)
      .Case("round", Round)
      .Case("sqrt", Sqrt)
      .Case("sub", Sub)
      .Case("xor", Xor)
      .Default(Inexact);
}

static APFloat convert(APFloat value, const llvm::fltSemantics &semantics) {
  bool losesInfo = false;
  value.convert(semantics, APFloat::rmNearestTiesToEven, &losesInfo);
  return value;
}

// A unary operator ignores `b`.

static std::optional<APFloat> apply(Operator op, APFloat a, const APFloat &b) {
  switch (op) {
  case Abs:
    return abs(a);
  case Add:
    return a + b;
  case Div:
    return a / b;
  case Max:
    return maximum(a, b);
  case Min:
    return minimum(a, b);
  case Mul:
    return a * b;
  case Neg:
    return -a;
  case Sub:
    return a - b;
  case Rem:
    a.mod(b);
    return a;
  case Ceil:
  case Floor:
  case Round:
    a.roundToIntegral(op == Ceil    ? APFloat::rmTowardPositive
                      : op == Floor ? APFloat::rmTowardNegative
                                    : APFloat::rmNearestTiesToEven);
    return a;
  case Sqrt:
    // A double has over twice a float's digits, so rounding twice is harmless.
    return convert(APFloat(std::sqrt(a.convertToDouble())), a.getSemantics());
  default:
    return std::nullopt;
  }
}

static std::optional<APInt> apply(Operator op, const APSInt &a,
                                  const APSInt &b) {
  switch (op) {
  case Abs:
    return a.isNegative() ? -a : a;
  case Add:
    return a + b;
  case And:
    return a & b;
  case Div:
    return b.isZero() ? std::nullopt : std::optional<APInt>(a / b);
  case Max:
    return std::max(a, b);
  case Min:
    return std::min(a, b);
  case Mul:
    return a * b;
  case Neg:
    return -a;
  case Not:
    return ~a;
  case Or:
    return a | b;
  case Rem:
    return b.isZero() ? std::nullopt : std::optional<APInt>(a % b);
  case Sub:
    return a - b;
  case Xor:
    return a ^ b;
  default:
    return std::nullopt;
  }
}

/// Division toward zero, from two that round down.
static Extent truncatingDiv(const Extent &a, const Extent &b) {
  if (a.isNeverNegative())
    return floorDiv(a, b);
  return floorDiv(max(a, 0), b) - floorDiv(max(-a, 0), b);
}

static std::optional<Extent> apply(Operator op, const Extent &a,
                                   const Extent &b) {
  switch (op) {
  case Abs:
    return max(a, -a);
  case Add:
    return a + b;
  case Max:
    return max(a, b);
  case Min:
    return min(a, b);
  case Mul:
    return a * b;
  case Neg:
    return -a;
  case Sub:
    return a - b;
  case Div:
  case Rem:
    if (b == 0 || !b.isNeverNegative())
      return std::nullopt;
    return op == Div ? truncatingDiv(a, b) : a - truncatingDiv(a, b) * b;
  default:
    return std::nullopt;
  }
}

static bool eitherIsOpen(Attribute lhs, Attribute rhs) {
  return isa<ExtentsAttr>(lhs) || isa<ExtentsAttr>(rhs);
}

static APSInt getInteger(Attribute element, Type type) {
  return APSInt(
      cast<IntegerAttr>(element).getValue().trunc(type.getIntOrFloatBitWidth()),
      isUnsigned(type));
}

static APFloat getFloat(Attribute element) {
  return cast<FloatAttr>(element).getValue();
}

static Attribute apply(Operator op, Type type, Attribute lhs, Attribute rhs) {
  if (eitherIsOpen(lhs, rhs)) {
    auto result = apply(op, *getElementExtent(lhs), *getElementExtent(rhs));
    return result && isWithin(*result, kMaxFoldedExtentSize)
               ? getElement(type, *result)
               : Attribute();
  }
  if (isa<FloatType>(type)) {
    auto result = apply(op, getFloat(lhs), getFloat(rhs));
    return result ? FloatAttr::get(type, *result) : Attribute();
  }
  auto result = apply(op, getInteger(lhs, type), getInteger(rhs, type));
  return result ? IntegerAttr::get(type, *result) : Attribute();
}

Attribute plumb::combineElements(ReduceKind kind, Type type, Attribute lhs,
                                 Attribute rhs) {
  return apply(kind == ReduceKind::Sum       ? Add
               : kind == ReduceKind::Product ? Mul
               : kind == ReduceKind::Min     ? Min
                                             : Max,
               type, lhs, rhs);
}

/// Folds `op` element by element, if all of its operands are small constants.
static Attribute foldEach(Operation *op, ArrayRef<Attribute> operands,
                          function_ref<Attribute(ArrayRef<Attribute>)> fold) {
  SmallVector<Elements, 3> columns;
  for (Attribute operand : operands) {
    std::optional<Elements> elements = getElements(operand);
    if (!elements)
      return {};
    columns.push_back(std::move(*elements));
  }
  return tabulate(cast<RankedTensorType>(op->getResult(0).getType()),
                  [&](int64_t position) {
                    return fold(llvm::map_to_vector(
                        columns, [&](auto &all) { return all[position]; }));
                  });
}

/// Whether `op` with `value` on the right gives back its left operand exactly.
static bool isRightIdentity(Operator op, Value value) {
  TypedAttr splat = getSplatValue(value);
  if (!splat)
    return false;
  if (op == Mul || op == Div)
    return matchPattern(splat, m_OneFloat()) || matchPattern(splat, m_One());
  // Adding +0.0 would turn -0.0 into +0.0.
  if (op == Add)
    return matchPattern(splat, m_NegZeroFloat()) ||
           matchPattern(splat, m_Zero());
  return op == Sub && (matchPattern(splat, m_PosZeroFloat()) ||
                       matchPattern(splat, m_Zero()));
}

OpFoldResult plumb::foldArithmetic(Operation *op,
                                   ArrayRef<Attribute> operands) {
  Operator kind = getOperator(op);
  Type type = getElementType(op->getResult(0));
  if (Attribute folded = foldEach(op, operands, [&](ArrayRef<Attribute> each) {
        return apply(kind, type, each.front(), each.back());
      }))
    return folded;
  Value lhs = op->getOperands().front(), rhs = op->getOperands().back();
  if (isRightIdentity(kind, rhs))
    return foldTo(op, lhs);
  if ((kind == Add || kind == Mul) && isRightIdentity(kind, lhs))
    return foldTo(op, rhs);
  return {};
}

static std::optional<bool> compareExtents(Comparison comparison,
                                          const Extent &a, const Extent &b) {
  switch (comparison) {
  case Comparison::Eq:
    return Condition::equal(a, b).decide();
  case Comparison::Ne:
    if (std::optional<bool> equal = Condition::equal(a, b).decide())
      return !*equal;
    return std::nullopt;
  case Comparison::Lt:
    return Condition::atLeast(b, a + 1).decide();
  case Comparison::Le:
    return Condition::atLeast(b, a).decide();
  case Comparison::Gt:
    return Condition::atLeast(a, b + 1).decide();
  case Comparison::Ge:
    return Condition::atLeast(a, b).decide();
  }
  llvm_unreachable("unknown comparison");
}

template <typename Number>
static bool compareNumbers(Comparison comparison, const Number &a,
                           const Number &b) {
  switch (comparison) {
  case Comparison::Eq:
    return a == b;
  case Comparison::Ne:
    return a != b;
  case Comparison::Lt:
    return a < b;
  case Comparison::Le:
    return a <= b;
  case Comparison::Gt:
    return a > b;
  case Comparison::Ge:
    return a >= b;
  }
  llvm_unreachable("unknown comparison");
}

OpFoldResult CompareOp::fold(FoldAdaptor adaptor) {
  Type type = getElementType(getLhs());
  return foldEach(*this, adaptor.getOperands(), [&](ArrayRef<Attribute> each) {
    Attribute a = each[0], b = each[1];
    std::optional<bool> result;
    if (eitherIsOpen(a, b))
      result = compareExtents(getComparison(), *getElementExtent(a),
                              *getElementExtent(b));
    else if (isa<FloatType>(type))
      result = compareNumbers(getComparison(), getFloat(a), getFloat(b));
    else
      result = compareNumbers(getComparison(), getInteger(a, type),
                              getInteger(b, type));
    return result ? BoolAttr::get(getContext(), *result) : Attribute();
  });
}

OpFoldResult SelectOp::fold(FoldAdaptor adaptor) {
  if (auto all = dyn_cast_if_present<BoolAttr>(getSplatValue(getCondition())))
    return foldTo(*this, all.getValue() ? getOnTrue() : getOnFalse());
  return foldEach(*this, adaptor.getOperands(), [](ArrayRef<Attribute> each) {
    return each[cast<BoolAttr>(each[0]).getValue() ? 1 : 2];
  });
}

static Attribute castFloat(const APFloat &value, Type to) {
  if (auto type = dyn_cast<FloatType>(to))
    return FloatAttr::get(to, convert(value, type.getFloatSemantics()));
  if (to.isInteger(1))
    return BoolAttr::get(to.getContext(), !value.isZero());
  APSInt result(to.getIntOrFloatBitWidth(), isUnsigned(to));
  bool exact = false;
  value.convertToInteger(result, APFloat::rmTowardZero, &exact);
  return IntegerAttr::get(to, result);
}

static Attribute castInteger(const APSInt &value, Type to) {
  if (auto type = dyn_cast<FloatType>(to)) {
    APFloat result(type.getFloatSemantics());
    result.convertFromAPInt(value, value.isSigned(),
                            APFloat::rmNearestTiesToEven);
    return FloatAttr::get(to, result);
  }
  if (to.isInteger(1))
    return BoolAttr::get(to.getContext(), !value.isZero());
  return IntegerAttr::get(to, value.extOrTrunc(to.getIntOrFloatBitWidth()));
}

OpFoldResult CastOp::fold(FoldAdaptor adaptor) {
  Type from = getElementType(getInput()), to = getTo();
  if (from == to && !getSaturate())
    return getInput();
  // `APFloat` does not saturate, nor take NaN to a format without one.
  if (isNarrow(to))
    return {};
  return foldEach(*this, adaptor.getOperands(), [&](ArrayRef<Attribute> each) {
    if (isa<ExtentsAttr>(each[0]))
      return to.isSignlessInteger(32) || to.isSignlessInteger(64) ? each[0]
                                                                  : Attribute();
    return isa<FloatType>(from) ? castFloat(getFloat(each[0]), to)
                                : castInteger(getInteger(each[0], from), to);
  });
}

OpFoldResult BitcastOp::fold(FoldAdaptor adaptor) {
  if (OpFoldResult same = foldTo(*this, getInput()))
    return same;
  if (isa_and_present<ExtentsAttr>(adaptor.getInput()))
    return {};
  return foldEach(*this, adaptor.getOperands(), [&](ArrayRef<Attribute> each) {
    return getElementWithBits(getTo(), getBits(each[0]));
  });
}

// Deciding and reporting the requirements of the ops' rules.

#include "plumb/Dialect/Plumb/IR/Rule.h"

#include "ExtentSize.h"
#include "plumb/Dialect/Plumb/IR/PlumbOps.h"
#include "plumb/Dialect/Plumb/IR/Trace.h"

#include "llvm/Support/InterleavedRange.h"

#include <numeric>

using namespace mlir;

namespace plumb {

std::optional<bool> Condition::decide() const {
  // Every rule asks these two of every axis, in every pass.
  if (std::optional<int64_t> known = value.getConstant())
    return isEquality ? *known == 0 : *known >= 0;
  if (!isEquality && value.getRange().low >= 0)
    return true;
  if ((-value - 1).isNeverNegative())
    return false;
  if (!isEquality)
    return value.isNeverNegative() ? std::optional(true) : std::nullopt;
  // 32 * n - 1 is never 0, though it has both signs.
  int64_t common = 0;
  for (const Term &term : value.getTerms())
    common = std::gcd(common, term.coefficient);
  if (value.getOffset() % common != 0 || (value - 1).isNeverNegative())
    return false;
  if (value.isNeverNegative() && (-value).isNeverNegative())
    return true;
  return std::nullopt;
}

void Rule::report(const Culprits &culprits, const std::string &message) {
  if (!loc)
    return;
  InFlightDiagnostic error = emit(*loc, culprits.getCode()) << message;
  attachTraces(*error.getUnderlyingDiagnostic(), culprits);
}

bool Rule::requireTensor(Value value) {
  return isa<RankedTensorType>(value.getType()) ||
         fail(typeOf(value), "a tensor is needed, but the operand is a {0}",
              describeType(value.getType()));
}

bool Rule::requireElements(Value value, ElementClass accepted) {
  StringRef wanted = accepted == ElementClass::Float     ? "floats"
                     : accepted == ElementClass::Number  ? "numbers"
                     : accepted == ElementClass::Ordered ? "numbers or booleans"
                     : accepted == ElementClass::Boolean
                         ? "booleans"
                         : "booleans or integers";
  Type found = getElementType(value);
  return require(isInClass(found, accepted), typeOf(value),
                 "the elements must be {0}, but are {1}{2}", wanted,
                 getElementName(found),
                 isNarrow(found) ? ", which must be cast first" : "");
}

bool Rule::requireOneElementType(ValueRange values) {
  Type first = getElementType(values.front());
  for (Value value : values.drop_front())
    if (getElementType(value) != first)
      return fail(
          {typeOf(values.front()), typeOf(value)},
          "the operands must have one element type, but are {0} and {1}",
          getElementName(first), getElementName(getElementType(value)));
  return true;
}

bool Rule::requireAxis(Value value, int64_t axis) {
  return require(axis >= 0 && axis < getRank(value), rankOf(value),
                 "a tensor of rank {0} has no axis {1}", getRank(value), axis);
}

bool Rule::requireCount(StringRef what, size_t count, size_t expected) {
  return require(count == expected, {}, "expected {0} {1}, but found {2}",
                 expected, what, count);
}

bool Rule::requireSymbols(ArrayRef<Extent> symbols, size_t expected) {
  return requireCount("symbols", symbols.size(), expected) &&
         llvm::all_of(symbols, [&](const Extent &each) {
           return require(each.getSymbol().has_value(), {},
                          "only a bare symbol can be defined, but not {0}",
                          each);
         });
}

bool Rule::requireOneRank(Value lhs, Value rhs) {
  return require(getRank(lhs) == getRank(rhs), {rankOf(lhs), rankOf(rhs)},
                 "the operands must have one rank, but have {0} and {1}",
                 getRank(lhs), getRank(rhs));
}

bool Rule::requireSameExtent(Value lhs, Value rhs, int64_t axis) {
  Extent left = getShape(lhs)[axis], right = getShape(rhs)[axis];
  return require(Condition::equal(left, right),
                 {extentOf(lhs, axis), extentOf(rhs, axis)},
                 "the operands must agree on axis {0}, but have {1} and {2}",
                 axis, left, right);
}

RankedTensorType Rule::makeType(ArrayRef<Extent> shape, Type element) {
  if (!require(std::ssize(shape) <= kMaxRank, Code::Limit,
               "a tensor may have {0} axes, but this one has {1}", kMaxRank,
               shape.size()))
    return {};
  // Empty axes do not excuse the others: their product is a stride.
  Extent count = 1;
  for (const Extent &extent : shape) {
    if (!require(isWithin(extent, kMaxExtentSize), Code::Limit,
                 "an open extent may have {0} symbols and operations, but one "
                 "has more; fix the inputs' extents with --input-shape",
                 kMaxExtentSize) ||
        !require(Condition::atLeast(extent, 0), Code::ShapeMismatch,
                 "an extent cannot be negative, but one is {0}", extent))
      return {};
    count *= std::max<int64_t>(extent.getRange().low, 1);
  }
  if (count.getOffset() > kMaxElements) {
    fail(Code::Limit, "a tensor may have 2^40 elements, but this one is {0}",
         toString(shape));
    return {};
  }
  return getTensorType(shape, element);
}

static bool hasAllExtents(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return !tensor ||
         (tensor.getEncoding() ? isa<ExtentsAttr>(tensor.getEncoding())
                               : tensor.hasStaticShape());
}

bool inferResults(Operation *op, Rule &rule, SmallVectorImpl<Type> &results) {
  if (auto ruled = dyn_cast<RuleOpInterface>(op))
    return bool(results.emplace_back(ruled.applyRule(rule)));
  auto general = dyn_cast<GeneralRuleOpInterface>(op);
  return !general || general.applyRule(rule, results);
}

LogicalResult verifyRule(Operation *op) {
  if (!llvm::all_of(op->getResultTypes(), hasAllExtents) ||
      !llvm::all_of(op->getOperandTypes(), hasAllExtents))
    return op->emitOpError("needs a #plumb.extents encoding on each tensor "
                           "with an open extent, and no other encoding");
  Rule rule(op->getLoc());
  SmallVector<Type, 1> results;
  if (!inferResults(op, rule, results))
    return failure();
  for (auto [inferred, declared] : llvm::zip(results, op->getResultTypes()))
    if (inferred != declared)
      return op->emitOpError() << "gives " << inferred
                               << ", but is declared to give " << declared;
  return success();
}

SmallVector<Requirement, 0> getOpenRequirements(Operation *op) {
  Rule rule(op->getLoc());
  SmallVector<Type, 1> results;
  inferResults(op, rule, results);
  return SmallVector<Requirement, 0>(rule.getOpenRequirements());
}

std::string toString(ArrayRef<int64_t> values) {
  return llvm::interleaved_array(values).str();
}

} // namespace plumb

// Rules and folders of the ops that combine whole axes.

#include "OpSupport.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace plumb;

static bool picksAnElement(ReduceKind kind) {
  return kind == ReduceKind::Min || kind == ReduceKind::Max;
}

RankedTensorType ReduceOp::applyRule(Rule &rule) {
  Shape shape = getShape(getInput());
  int64_t previous = -1;
  for (int64_t axis : getAxes()) {
    if (!rule.requireAxis(getInput(), axis) ||
        !rule.require(axis > previous, {}, "the axes must rise, but are {0}",
                      toString(getAxes())))
      return {};
    shape[axis] = 1;
    previous = axis;
  }
  if (!rule.requireElements(getInput(), picksAnElement(getKind())
                                            ? ElementClass::Ordered
                                            : ElementClass::Number))
    return {};
  return rule.makeType(shape, getElementType(getInput()));
}

OpFoldResult ReduceOp::fold(FoldAdaptor adaptor) {
  if (OpFoldResult same = foldTo(*this, getInput()))
    return same;
  // A run accumulates these in f32, so rounding each step would disagree with
  // it.
  if (!picksAnElement(getKind()) &&
      isa<Float16Type, BFloat16Type>(getElementType(getInput())))
    return {};
  std::optional<Elements> elements = getElements(adaptor.getInput());
  if (!elements || elements->empty())
    return {};
  SmallVector<int64_t> from = computeStrides(getInput().getType().getShape());
  SmallVector<int64_t> to = computeStrides(getType().getShape());
  for (int64_t axis : getAxes())
    to[axis] = 0;
  Elements totals(getType().getNumElements());
  for (auto [position, element] : llvm::enumerate(*elements)) {
    Attribute &total =
        totals[linearize(delinearize(int64_t(position), from), to)];
    total = total ? combineElements(getKind(), getElementType(getInput()),
                                    total, element)
                  : element;
  }
  return tabulate(getType(), [&](int64_t at) { return totals[at]; });
}

RankedTensorType ArgReduceOp::applyRule(Rule &rule) {
  Shape shape = getShape(getInput());
  if (!rule.requireAxis(getInput(), getAxis()) ||
      !rule.requireElements(getInput(), ElementClass::Ordered) ||
      !rule.require(picksAnElement(getKind()), {},
                    "the kind must be min or max, but is {0}",
                    stringifyReduceKind(getKind())) ||
      !rule.require(Condition::atLeast(shape[getAxis()], 1),
                    extentOf(getInput(), getAxis()),
                    "axis {0} is empty, so it has no {1}", getAxis(),
                    stringifyReduceKind(getKind())))
    return {};
  shape[getAxis()] = 1;
  return rule.makeType(shape, IntegerType::get(getContext(), 64));
}

Type plumb::inferProductType(Rule &rule, Value lhs, Value rhs) {
  Type type = getElementType(lhs);
  if (type.isInteger(8) && getElementType(rhs).isInteger(8))
    return IntegerType::get(type.getContext(), 32);
  if (!rule.requireOneElementType({lhs, rhs}) ||
      !rule.requireElements(lhs, ElementClass::Number))
    return {};
  return type;
}

RankedTensorType MatMulOp::applyRule(Rule &rule) {
  Value lhs = getLhs(), rhs = getRhs();
  Shape left = getShape(lhs), right = getShape(rhs);
  Type element = inferProductType(rule, lhs, rhs);
  if (!element ||
      !rule.require(left.size() >= 2 &&
                        (right.size() == 2 || right.size() == left.size()),
                    {rankOf(lhs), rankOf(rhs)},
                    "a batch of matrices needs a like batch or one matrix on "
                    "its right, but the operands are {0} and {1}",
                    toString(left), toString(right)))
    return {};
  const Extent &rows = right[right.size() - 2];
  if (!rule.require(Condition::equal(left.back(), rows),
                    {extentOf(lhs, -1), extentOf(rhs, -2)},
                    "the left operand's {0} columns must match the right's {1} "
                    "rows ({2} times {3})",
                    left.back(), rows, toString(left), toString(right)))
    return {};
  for (int64_t axis : llvm::seq(getRank(rhs) - 2))
    if (!rule.requireSameExtent(lhs, rhs, axis))
      return {};
  left.back() = right.back();
  return rule.makeType(left, element);
}

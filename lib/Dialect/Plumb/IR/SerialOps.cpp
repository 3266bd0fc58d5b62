// Rules of the ops that work through their input in order.

#include "OpSupport.h"

using namespace mlir;
using namespace plumb;

static Type getI64(Operation *op) {
  return IntegerType::get(op->getContext(), 64);
}

RankedTensorType TopKOp::applyRule(Rule &rule) {
  Shape shape = getShape(getInput());
  if (!rule.requireAxis(getInput(), 0) ||
      !rule.requireElements(getInput(), ElementClass::Number) ||
      !rule.requireCount("k", getK().size(), 1) ||
      !rule.require(
          Condition::atLeast(shape.back(), getK()[0]), extentOf(getInput(), -1),
          "{0} elements cannot be picked from {1}", getK()[0], shape.back()))
    return {};
  shape.back() = getK()[0];
  return rule.makeType(shape, getI64(*this));
}

bool NonZeroOp::applyRule(Rule &rule, SmallVectorImpl<Type> &results) {
  if (!rule.requireElements(getInput(), ElementClass::Boolean) ||
      !rule.requireSymbols(getSymbols(), 1))
    return false;
  results.push_back(
      getTensorType({getSymbols()[0], getRank(getInput())}, getI64(*this)));
  return true;
}

bool NmsOp::applyRule(Rule &rule, SmallVectorImpl<Type> &results) {
  Value boxes = getBoxes(), scores = getScores();
  auto isScalar = [&](Value value) {
    return rule.require(getRank(value) == 0, rankOf(value),
                        "the limit, the thresholds and sigma must be scalars, "
                        "but one is {0}",
                        toString(getShape(value)));
  };
  if (!rule.require(getRank(boxes) == 2 && getRank(scores) == 1,
                    {boxes, scores},
                    "the boxes must be a matrix and the scores a vector, but "
                    "are {0} and {1}",
                    toString(getShape(boxes)), toString(getShape(scores))) ||
      !rule.require(Condition::equal(getShape(boxes)[1], 4), extentOf(boxes, 1),
                    "a box must have 4 coordinates, but has {0}",
                    getShape(boxes)[1]) ||
      !rule.requireSameExtent(boxes, scores, 0) ||
      !llvm::all_of(getOperands().drop_front(2), isScalar) ||
      !rule.require(getElementType(getLimit()) == getI64(*this),
                    typeOf(getLimit()), "the limit must be int64, but is {0}",
                    getElementName(getElementType(getLimit()))) ||
      !rule.requireElements(boxes, ElementClass::Float) ||
      !rule.requireOneElementType({boxes, scores, getIouThreshold(),
                                   getScoreThreshold(), getSigma()}) ||
      !rule.requireSymbols(getSymbols(), 1))
    return false;
  results.push_back(getTensorType(getSymbols(), getI64(*this)));
  results.push_back(getTensorType(getSymbols(), getElementType(scores)));
  return true;
}

RankedTensorType ScatterOp::applyRule(Rule &rule) {
  Value input = getInput(), indices = getIndices(), updates = getUpdates();
  bool isArithmetic =
      getKind() == ReduceKind::Sum || getKind() == ReduceKind::Product;
  if (!rule.require(getRank(indices) == 1 &&
                        isIndexType(getElementType(indices)),
                    indices,
                    "the indices must be a vector of int32 or int64, but are "
                    "{0}",
                    describeType(indices.getType())) ||
      !rule.requireAxis(input, 0) ||
      !rule.requireOneElementType({input, updates}) ||
      !rule.requireOneRank(input, updates) ||
      !rule.requireSameExtent(indices, updates, 0) ||
      (getKind() &&
       !rule.requireElements(input, isArithmetic ? ElementClass::Number
                                                 : ElementClass::Ordered)))
    return {};
  for (int64_t axis : llvm::seq<int64_t>(1, getRank(input)))
    if (!rule.requireSameExtent(input, updates, axis))
      return {};
  return getInput().getType();
}

RankedTensorType ScanOp::applyRule(Rule &rule) {
  if (!rule.requireAxis(getInput(), getAxis()) ||
      !rule.requireElements(getInput(), ElementClass::Number))
    return {};
  return getInput().getType();
}

OpFoldResult ScanOp::fold(FoldAdaptor adaptor) {
  std::optional<Elements> totals = getElements(adaptor.getInput());
  if (!totals)
    return {};
  ArrayRef<int64_t> sizes = getType().getShape().drop_front(getAxis());
  int64_t stride = ShapedType::getNumElements(sizes.drop_front());
  return tabulate(getType(), [&](int64_t at) {
    Attribute &total = (*totals)[at];
    if (at / stride % sizes.front() != 0)
      total = combineElements(getKind(), getElementType(*this),
                              (*totals)[at - stride], total);
    return total;
  });
}

// Rules of the ops that move elements.

#include "OpSupport.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace plumb;

RankedTensorType BroadcastOp::applyRule(Rule &rule) {
  Shape from = plumb::getShape(getInput());
  ArrayRef<Extent> to = getShape();
  if (!rule.requireCount("extents", to.size(), from.size()))
    return {};
  for (auto [axis, old, extent] : llvm::enumerate(from, to)) {
    if (old == 1 || old == extent)
      continue;
    Extent clash = isOneTogetherWith(old, extent) ? old - extent
                                                  : (old - extent) * (old - 1);
    if (!rule.require(Condition::equal(clash, 0),
                      extentOf(getInput(), int64_t(axis)),
                      "{0} cannot be broadcast to {1}: axis {2} must be 1 or "
                      "{3}, but is {4}",
                      toString(from), toString(to), axis, extent, old))
      return {};
  }
  return rule.makeType(to, getElementType(getInput()));
}

RankedTensorType ReshapeOp::applyRule(Rule &rule) {
  Shape from = plumb::getShape(getInput());
  ArrayRef<Extent> to = getShape();
  RankedTensorType type = rule.makeType(to, getElementType(getInput()));
  Extent before = product(from), after = product(to);
  if (!type ||
      !rule.require(Condition::equal(before, after), countOf(getInput()),
                    "{0} has {1} elements, and cannot be reshaped to "
                    "{2}, which has {3}",
                    toString(from), before, toString(to), after))
    return {};
  return type;
}

RankedTensorType TransposeOp::applyRule(Rule &rule) {
  Shape shape = getShape(getInput());
  ArrayRef<int64_t> order = getPermutation();
  if (!rule.require(order.size() == shape.size() && isPermutationVector(order),
                    rankOf(getInput()),
                    "{0} is no permutation of the input's {1} axes",
                    toString(order), shape.size()))
    return {};
  return rule.makeType(applyPermutation(shape, order),
                       getElementType(getInput()));
}

RankedTensorType SliceOp::applyRule(Rule &rule) {
  Shape shape = getShape(getInput());
  if (!rule.requireCount("starts", getStarts().size(), shape.size()) ||
      !rule.requireCount("sizes", getSizes().size(), shape.size()) ||
      !rule.requireCount("steps", getSteps().size(), shape.size()))
    return {};
  RankedTensorType type = rule.makeType(getSizes(), getElementType(getInput()));
  if (!type)
    return {};
  for (auto [axis, extent, start, size, step] :
       llvm::enumerate(shape, getStarts(), getSizes(), getSteps())) {
    if (!rule.require(
            step != 0 && step >= -kMaxElements && step <= kMaxElements, {},
            "a step must be nonzero and within 2^40, but is {0}", step))
      return {};
    Extent last = start + (size - 1) * step;
    Extent room = step > 0 ? min(start, extent - 1 - last)
                           : min(last, extent - 1 - start);
    Condition inside = Condition::atLeast(room, 0);
    if (!rule.require(
            inside.decide() == true ? inside : inside.unlessZero(size),
            extentOf(getInput(), int64_t(axis)),
            "the slice from {0} to {1} leaves axis {2}, which has {3} "
            "elements",
            start, last, axis, extent))
      return {};
  }
  return type;
}

RankedTensorType UpdateSliceOp::applyRule(Rule &rule) {
  Shape shape = getShape(getInput()), sizes = getShape(getUpdate());
  if (!rule.requireOneElementType(getOperands()) ||
      !rule.requireOneRank(getInput(), getUpdate()) ||
      !rule.requireCount("starts", getStarts().size(), shape.size()))
    return {};
  for (auto [axis, extent, start, size] :
       llvm::enumerate(shape, getStarts(), sizes))
    if (!rule.require(Condition::atLeast(min(start, extent - start - size), 0),
                      {extentOf(getInput(), int64_t(axis)),
                       extentOf(getUpdate(), int64_t(axis))},
                      "{0} elements from {1} on leave axis {2}, which has {3}",
                      size, start, axis, extent))
      return {};
  return getInput().getType();
}

RankedTensorType ConcatOp::applyRule(Rule &rule) {
  if (!rule.require(!getInputs().empty(), {}, "there is nothing to join"))
    return {};
  Value first = getInputs().front();
  int64_t joined = getAxis();
  if (!rule.requireOneElementType(getInputs()) ||
      !rule.requireAxis(first, joined))
    return {};
  Shape shape = getShape(first);
  for (Value input : getInputs().drop_front()) {
    if (!rule.requireOneRank(first, input))
      return {};
    for (int64_t axis : llvm::seq(getRank(first)))
      if (axis != joined && !rule.requireSameExtent(first, input, axis))
        return {};
    shape[joined] += getShape(input)[joined];
  }
  return rule.makeType(shape, getElementType(first));
}

RankedTensorType PadOp::applyRule(Rule &rule) {
  Shape shape = getShape(getInput());
  if (!rule.requireOneElementType(getOperands()) ||
      !rule.require(getRank(getValue()) == 0, rankOf(getValue()),
                    "the padding value must be a scalar, but is {0}",
                    toString(getShape(getValue()))) ||
      !rule.requireCount("low pads", getLow().size(), shape.size()) ||
      !rule.requireCount("high pads", getHigh().size(), shape.size()))
    return {};
  for (auto [axis, extent, low, high] :
       llvm::enumerate(shape, getLow(), getHigh())) {
    if (!rule.require(Condition::atLeast(min(low, high), 0), {},
                      "pads cannot be negative, but axis {0} has {1} and {2}",
                      axis, low, high))
      return {};
    if (getMode() != PadMode::Constant &&
        !rule.require(Condition::atLeast(extent, 1).unlessZero(low + high),
                      extentOf(getInput(), int64_t(axis)),
                      "axis {0} is empty, so it has no {1} padding", axis,
                      stringifyPadMode(getMode())))
      return {};
    extent += low + high;
  }
  return rule.makeType(shape, getElementType(getInput()));
}

RankedTensorType GatherOp::applyRule(Rule &rule) {
  Value input = getInput(), indices = getIndices();
  Type indexType = getElementType(indices);
  int64_t axis = getAxis(), shared = getBatchRank();
  if (!rule.require(isIndexType(indexType), typeOf(indices),
                    "the indices must be int32 or int64, but are {0}",
                    getElementName(indexType)) ||
      !rule.requireAxis(input, axis) ||
      !rule.require(shared >= 0 && shared <= std::min(axis, getRank(indices)),
                    {},
                    "{0} axes cannot be shared by indices of rank {1} along "
                    "axis {2}",
                    shared, getRank(indices), axis))
    return {};
  for (int64_t batchAxis : llvm::seq(shared))
    if (!rule.requireSameExtent(input, indices, batchAxis))
      return {};

  Shape shape = getShape(input);
  Extent size = shape[axis];
  for (const Extent &index : getKnownExtents(indices).value_or(Shape()))
    if (!rule.require(
            Condition::atLeast(min(size - 1 - index, size + index), 0),
            {extentOf(input, axis), indices},
            "index {0} is outside axis {1}, which has {2} elements", index,
            axis, size))
      return {};

  Shape picked = getShape(indices);
  shape.insert(shape.erase(shape.begin() + axis), picked.begin() + shared,
               picked.end());
  return rule.makeType(shape, getElementType(input));
}

// The rule of recurrent layers.

#include "OpSupport.h"

using namespace mlir;
using namespace plumb;

/// That `operand`, if it is present, has the shape `wanted`.
static bool requireShape(Rule &rule, Value operand, StringRef what,
                         const Shape &wanted, Value input) {
  if (!operand)
    return true;
  Shape shape = getShape(operand);
  auto agrees = [&](const Extent &lhs, const Extent &rhs) {
    return rule.require(Condition::equal(lhs, rhs), {operand, input},
                        "{0} must be {1}, but is {2}", what, toString(wanted),
                        toString(shape));
  };
  return agrees(std::ssize(shape), std::ssize(wanted)) &&
         llvm::equal(shape, wanted, agrees);
}

static bool requireFittingParts(Rule &rule, RecurrentOp op) {
  bool isLSTM = op.getKind() == Cell::LSTM;
  return rule.require(bool(op.getCell()) == isLSTM &&
                          (isLSTM || !(op.getPeepholes() || op.getCoupled())),
                      {},
                      "an LSTM needs a cell state, and no other cell has one, "
                      "peepholes or coupled gates") &&
         rule.require(!op.getResetBias() || op.getKind() == Cell::GRU, {},
                      "only a GRU has a reset bias") &&
         rule.requireCount("activations", op.getActivations().size(),
                           RecurrentOp::countActivations(op.getKind()));
}

bool RecurrentOp::applyRule(Rule &rule, SmallVectorImpl<Type> &results) {
  Value input = getInput(), lengths = getLengths();
  if (!rule.require(getRank(input) == 3, input,
                    "the input needs steps, a batch and features, but is {0}",
                    toString(getShape(input))) ||
      !rule.requireElements(input, ElementClass::Float) ||
      !rule.requireOneElementType(getOperands().drop_back(lengths ? 1 : 0)) ||
      !rule.requireAxis(getRecurrence(), 0) ||
      !requireFittingParts(rule, *this))
    return false;
  if (lengths && !isIndexType(getElementType(lengths)))
    return rule.fail(lengths, "the lengths must be int32 or int64, but are {0}",
                     getElementName(getElementType(lengths)));

  Shape shape = getShape(input);
  Extent batch = shape[1], size = getShape(getRecurrence()).front();
  Extent gates = size * countGates(getKind());
  auto has = [&](Value operand, StringRef what, const Shape &wanted) {
    return requireShape(rule, operand, what, wanted, input);
  };
  if (!has(getRecurrence(), "the recurrence matrix", {size, gates}) ||
      !has(getWeight(), "the input matrix", {shape[2], gates}) ||
      !has(getBias(), "the bias", {gates}) ||
      !has(getHidden(), "the hidden state", {batch, size}) ||
      !has(getCell(), "the cell state", {batch, size}) ||
      !has(getPeepholes(), "the vector of peepholes", {size * 3}) ||
      !has(getResetBias(), "the reset bias", {size}) ||
      !has(lengths, "the vector of lengths", {batch}))
    return false;
  Type element = getElementType(input);
  results.push_back(rule.makeType({shape[0], batch, size}, element));
  results.append(getCell() ? 2 : 1, getTensorType({batch, size}, element));
  return bool(results.front());
}

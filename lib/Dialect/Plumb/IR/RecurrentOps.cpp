// The rule of recurrent layers.

#include "OpSupport.h"

using namespace mlir;
using namespace plumb;

namespace {
/// An extent that an operand must have, and the one that it follows from.
struct Wanted {
  Extent extent;
  Culprit source;
};
} // namespace

/// That `operand`, if it is present, has the shape `wanted`.
static bool requireShape(Rule &rule, Value operand, StringRef what,
                         ArrayRef<Wanted> wanted) {
  if (!operand)
    return true;
  Shape shape = getShape(operand), expected;
  for (const Wanted &each : wanted)
    expected.push_back(each.extent);
  auto agrees = [&](const Extent &lhs, const Extent &rhs,
                    const Culprits &culprits) {
    return rule.require(Condition::equal(lhs, rhs), culprits,
                        "{0} must be {1}, but is {2}", what, toString(expected),
                        toString(shape));
  };
  return agrees(std::ssize(shape), std::ssize(wanted), rankOf(operand)) &&
         llvm::all_of(llvm::seq(std::ssize(shape)), [&](int64_t axis) {
           return agrees(shape[axis], expected[axis],
                         {extentOf(operand, axis), wanted[axis].source});
         });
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
  if (!rule.require(getRank(input) == 3, rankOf(input),
                    "the input needs steps, a batch and features, but is {0}",
                    toString(getShape(input))) ||
      !rule.requireElements(input, ElementClass::Float) ||
      !rule.requireOneElementType(getOperands().drop_back(lengths ? 1 : 0)) ||
      !rule.requireAxis(getRecurrence(), 0) ||
      !requireFittingParts(rule, *this))
    return false;
  if (lengths && !isIndexType(getElementType(lengths)))
    return rule.fail(typeOf(lengths),
                     "the lengths must be int32 or int64, but are {0}",
                     getElementName(getElementType(lengths)));

  Shape shape = getShape(input);
  Wanted batch{shape[1], extentOf(input, 1)};
  Wanted features{shape[2], extentOf(input, 2)};
  Wanted size{getShape(getRecurrence()).front(), extentOf(getRecurrence(), 0)};
  Wanted gates{size.extent * countGates(getKind()), size.source};
  Wanted peepholes{size.extent * 3, size.source};
  auto has = [&](Value operand, StringRef what, ArrayRef<Wanted> wanted) {
    return requireShape(rule, operand, what, wanted);
  };
  if (!has(getRecurrence(), "the recurrence matrix", {size, gates}) ||
      !has(getWeight(), "the input matrix", {features, gates}) ||
      !has(getBias(), "the bias", gates) ||
      !has(getHidden(), "the hidden state", {batch, size}) ||
      !has(getCell(), "the cell state", {batch, size}) ||
      !has(getPeepholes(), "the vector of peepholes", peepholes) ||
      !has(getResetBias(), "the reset bias", size) ||
      !has(lengths, "the vector of lengths", batch))
    return false;
  Type element = getElementType(input);
  Shape state = {batch.extent, size.extent};
  results.push_back(rule.makeType({shape[0], state[0], state[1]}, element));
  results.append(getCell() ? 2 : 1, getTensorType(state, element));
  return bool(results.front());
}

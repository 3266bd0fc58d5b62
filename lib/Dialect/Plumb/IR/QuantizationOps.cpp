// Rules and folders of the ops between numbers and their codes.

#include "OpSupport.h"

using namespace mlir;
using namespace plumb;

static bool requireCodes(Rule &rule, Value codes) {
  Type type = getElementType(codes);
  return rule.require(
      isNarrow(type) || type.isInteger(8) || type.isInteger(16) ||
          type.isInteger(32),
      typeOf(codes),
      "the codes must be small integers or narrow floats, but are {0}",
      getElementName(type));
}

static bool requireOnePerBlock(Rule &rule, StringRef what, Value parameter,
                               Value input, ArrayRef<int64_t> blocks) {
  if (!rule.requireOneRank(input, parameter))
    return false;
  Shape shape = getShape(input), given = getShape(parameter);
  for (auto [axis, extent, block] : llvm::enumerate(given, blocks)) {
    Extent count = ceilDiv(shape[axis], block);
    if (extent != 1 &&
        !rule.require(Condition::equal(extent, count),
                      {extentOf(input, int64_t(axis)),
                       extentOf(parameter, int64_t(axis))},
                      "axis {0} takes 1 or {1} {2}, but there are {3}", axis,
                      count, what, extent))
      return false;
  }
  return true;
}

/// The rules that both directions have.
template <typename Op>
static bool checkCoding(Rule &rule, Op op, Value codes) {
  Value input = op.getInput();
  ArrayRef<int64_t> blocks = op.getBlocks();
  auto isValid = [](int64_t size) { return size > 0 && size <= kMaxElements; };
  return requireCodes(rule, codes) &&
         rule.requireCount("blocks", blocks.size(), getRank(input)) &&
         rule.require(llvm::all_of(blocks, isValid), {},
                      "blocks must be between 1 and 2^40, but are {0}",
                      toString(blocks)) &&
         requireOnePerBlock(rule, "scales", op.getScale(), input, blocks) &&
         requireOnePerBlock(rule, "zero points", op.getZeroPoint(), input,
                            blocks);
}

RankedTensorType QuantizeOp::applyRule(Rule &rule) {
  if (!rule.requireOneElementType({getInput(), getScale()}) ||
      !rule.requireElements(getScale(), ElementClass::Float) ||
      !checkCoding(rule, *this, getZeroPoint()))
    return {};
  return rule.makeType(getShape(getInput()), getElementType(getZeroPoint()));
}

RankedTensorType DequantizeOp::applyRule(Rule &rule) {
  Type real = getElementType(getScale());
  bool staysWhole = real.isSignlessInteger(32) &&
                    isa<IntegerType>(getElementType(getInput()));
  if ((!staysWhole && !rule.requireElements(getScale(), ElementClass::Float)) ||
      !checkCoding(rule, *this, getInput()) ||
      (getElementType(getZeroPoint()) != real &&
       !rule.requireOneElementType({getInput(), getZeroPoint()})))
    return {};
  return rule.makeType(getShape(getInput()), real);
}

bool DequantizeOp::isDecodedInPlace() {
  Type codes = getElementType(getInput());
  auto isRightOperand = [](OpOperand &use) {
    return isa<MatMulOp>(use.getOwner()) && use.getOperandNumber() == 1;
  };
  // An 8-bit float takes longer to decode than its smaller size saves.
  return (codes.isInteger(8) || countPerByte(codes) > 1) &&
         getType().getRank() == 2 && getType().hasStaticShape() &&
         getType().getNumElements() != 0 && getBlocks()[1] == 1 &&
         llvm::all_of(getResult().getUses(), isRightOperand);
}

RankedTensorType UnpackOp::applyRule(Rule &rule) {
  Shape shape = getShape(getInput());
  if (!rule.require(
          getElementType(getInput()).isUnsignedInteger(8) && !shape.empty(),
          getInput(), "packed data must be uint8 and have an axis, but is {0}",
          describeType(getInput().getType())) ||
      !rule.require(countPerByte(getTo()) > 1, {},
                    "a byte cannot be split into elements of {0}",
                    getElementName(getTo())))
    return {};
  shape.back() *= countPerByte(getTo());
  return rule.makeType(shape, getTo());
}

OpFoldResult UnpackOp::fold(FoldAdaptor adaptor) {
  std::optional<Elements> bytes = getElements(adaptor.getInput());
  if (!bytes)
    return {};
  int64_t count = countPerByte(getTo());
  unsigned width = getTo().getIntOrFloatBitWidth();
  return tabulate(getType(), [&](int64_t at) {
    return getElementWithBits(
        getTo(),
        getBits((*bytes)[at / count]).extractBits(width, at % count * width));
  });
}

// Rules and syntax of the elementwise ops.

#include "OpSupport.h"

using namespace mlir;
using namespace plumb;

/// The operands' one shape. Where they agree only at run time, a static extent
/// is the better name for it.
static std::optional<Shape> inferCommonShape(Rule &rule, ValueRange operands) {
  Value first = operands.front();
  Shape shape = getShape(first);
  for (Value other : operands.drop_front()) {
    Shape otherShape = getShape(other);
    if (otherShape.size() != shape.size()) {
      rule.fail({rankOf(first), rankOf(other)},
                "the operands must have one shape, but are {0} and {1}",
                toString(shape), toString(otherShape));
      return std::nullopt;
    }
    for (auto [axis, extent] : llvm::enumerate(otherShape)) {
      if (extent == shape[axis])
        continue;
      if (!rule.require(
              Condition::equal(shape[axis], extent),
              {extentOf(first, int64_t(axis)), extentOf(other, int64_t(axis))},
              "the operands must agree on axis {0}, but have {1} and {2}", axis,
              shape[axis], extent))
        return std::nullopt;
      if (extent.isConstant())
        shape[axis] = extent;
    }
  }
  return shape;
}

static RankedTensorType inferType(Rule &rule, ValueRange operands,
                                  Type element) {
  std::optional<Shape> shape = inferCommonShape(rule, operands);
  return shape ? rule.makeType(*shape, element) : RankedTensorType();
}

RankedTensorType plumb::inferElementwise(Rule &rule, ValueRange operands,
                                         ElementClass accepted) {
  if (!rule.requireOneElementType(operands) ||
      !rule.requireElements(operands.front(), accepted))
    return {};
  return inferType(rule, operands, getElementType(operands.front()));
}

RankedTensorType CompareOp::applyRule(Rule &rule) {
  if (!rule.requireOneElementType(getOperands()) ||
      !rule.requireElements(getLhs(), ElementClass::Ordered))
    return {};
  return inferType(rule, getOperands(), IntegerType::get(getContext(), 1));
}

RankedTensorType SelectOp::applyRule(Rule &rule) {
  Type condition = getElementType(getCondition());
  if (!rule.requireOneElementType(getOperands().drop_front()) ||
      !rule.require(condition.isInteger(1), typeOf(getCondition()),
                    "the condition must be bool, but is {0}",
                    getElementName(condition)))
    return {};
  return inferType(rule, getOperands(), getElementType(getOnTrue()));
}

RankedTensorType CastOp::applyRule(Rule &rule) {
  Type to = getTo();
  if (!rule.require(!getSaturate() || (isa<FloatType>(to) && isNarrow(to)), {},
                    "a cast to {0} cannot saturate", getElementName(to)) ||
      !rule.require(getRounding() == Rounding::Nearest ||
                        isa<Float8E8M0FNUType>(to),
                    {}, "a cast to {0} cannot round {1}", getElementName(to),
                    stringifyRounding(getRounding())))
    return {};
  return inferType(rule, getInput(), to);
}

RankedTensorType BitcastOp::applyRule(Rule &rule) {
  Type from = getElementType(getInput());
  if (!rule.require(
          from.getIntOrFloatBitWidth() == getTo().getIntOrFloatBitWidth(),
          typeOf(getInput()), "{0} and {1} must have one width, but differ",
          getElementName(from), getElementName(getTo())))
    return {};
  return getTensorType(getShape(getInput()), getTo());
}

// `plumb.add %a, %b : T`, or `: (A, B) -> C` where the types differ.

ParseResult plumb::parseArithmetic(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SMLoc loc = parser.getCurrentLocation();
  Type type;
  if (parser.parseOperandList(operands) ||
      parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonType(type))
    return failure();
  if (auto function = dyn_cast<FunctionType>(type)) {
    state.addTypes(function.getResults());
    return parser.resolveOperands(operands, function.getInputs(), loc,
                                  state.operands);
  }
  state.addTypes(type);
  return parser.resolveOperands(operands, type, state.operands);
}

void plumb::printArithmetic(OpAsmPrinter &printer, Operation *op) {
  printer << ' ' << op->getOperands();
  printer.printOptionalAttrDict(op->getAttrs());
  printer << " : ";
  Type type = op->getResult(0).getType();
  if (llvm::count(op->getOperandTypes(), type) == op->getNumOperands())
    printer << type;
  else
    printer.printFunctionalType(op);
}

// Registers the dialect, and holds the code that TableGen writes for it.

#include "OpSupport.h"

#include "plumb/Dialect/Plumb/IR/Trace.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace plumb;

#include "plumb/Dialect/Plumb/IR/PlumbInterfaces.cpp.inc"
#include "plumb/Dialect/Plumb/IR/PlumbOpsDialect.cpp.inc"
#include "plumb/Dialect/Plumb/IR/PlumbOpsEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "plumb/Dialect/Plumb/IR/PlumbOpsAttributes.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "plumb/Dialect/Plumb/IR/PlumbOpsTypes.cpp.inc"

#define GET_OP_CLASSES
#include "plumb/Dialect/Plumb/IR/PlumbOps.cpp.inc"

void PlumbDialect::initialize() {
  addAttributes<ExtentsAttr, GateAttr>();
  addTypes<ListType>();
  addOperations<
#define GET_OP_LIST
#include "plumb/Dialect/Plumb/IR/PlumbOps.cpp.inc"
      >();
}

Operation *PlumbDialect::materializeConstant(OpBuilder &builder,
                                             Attribute value, Type type,
                                             Location loc) {
  if (auto extents = dyn_cast<ExtentsAttr>(value))
    return ExtentsOp::create(builder, loc, type, extents);
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!elements || elements.getType() != type)
    return nullptr;
  return ConstantOp::create(builder, loc, type, elements);
}

Value plumb::inferAndFold(OpBuilder &builder, Operation *op) {
  auto erase = [&] {
    if (auto *listener =
            dyn_cast_if_present<RewriterBase::Listener>(builder.getListener()))
      listener->notifyOperationErased(op);
    op->erase();
  };
  Rule rule(op->getLoc());
  RankedTensorType type;
  if (llvm::all_of(op->getOperands(),
                   [&](Value operand) { return rule.requireTensor(operand); }))
    type = cast<RuleOpInterface>(op).applyRule(rule);
  if (!type) {
    erase();
    return {};
  }
  op->getResult(0).setType(type);

  // An op with open requirements stays, so that they get checked.
  SmallVector<Value> folded;
  if (!rule.getOpenRequirements().empty() ||
      failed(builder.tryFold(op, folded)) || folded.empty())
    return op->getResult(0);
  Value result = folded.front();
  if ((op->getNumOperands() == 1 || op->hasTrait<ElementwiseOpTrait>()) &&
      result.getDefiningOp<ConstantOp>() && result.use_empty())
    for (Value operand : op->getOperands())
      if (result.getLoc() == op->getLoc())
        result.setLoc(getFoldedLocation(op->getLoc(), operand));
  erase();
  return result;
}

Value plumb::buildExtents(OpBuilder &builder, Location loc,
                          RankedTensorType type, ArrayRef<Extent> elements) {
  return builder.getContext()
      ->getOrLoadDialect<PlumbDialect>()
      ->materializeConstant(builder, getExtentsConstant(type, elements), type,
                            loc)
      ->getResult(0);
}

OpFoldResult plumb::foldTo(Operation *op, Value input) {
  return input.getType() == op->getResult(0).getType() ? input : OpFoldResult();
}

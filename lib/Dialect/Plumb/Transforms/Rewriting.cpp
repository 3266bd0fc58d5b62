// What the graph passes share.

#include "Rewriting.h"

#include "plumb/Dialect/Plumb/IR/Symbols.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"

#include <map>

using namespace mlir;

namespace plumb {

static void addOps(Operation *parent, SmallVectorImpl<Operation *> &ops) {
  for (Region &region : parent->getRegions())
    for (Operation &op : region.getOps()) {
      ops.push_back(&op);
      if (isa<IfOp, WhileOp>(op))
        addOps(&op, ops);
    }
}

SmallVector<Operation *> getGraphOps(func::FuncOp function) {
  SmallVector<Operation *> ops;
  addOps(function, ops);
  return ops;
}

/// Marks a `plumb.require` that stands in for an op's open requirement while
/// the graph is rewritten. No rewrite removes one that can still be reached.
static constexpr StringLiteral kPinAttr = "pin";

namespace {
/// Each block's `plumb.require` for each condition.
class RequireTable {
public:
  RequireOp &at(Operation *neighbour, const Condition &condition) {
    return entries[{neighbour->getBlock(), condition.isEquality}]
                  [condition.value];
  }

private:
  std::map<std::pair<Block *, bool>, std::map<Extent, RequireOp, Extent::Less>>
      entries;
};
} // namespace

static void pinChecks(func::FuncOp function) {
  RequireTable table;
  for (Operation *op : getGraphOps(function)) {
    if (auto given = dyn_cast<RequireOp>(op))
      table.at(op, given.getCondition()) = given;
    for (const auto &[condition, message] : getOpenRequirements(op)) {
      RequireOp &pin = table.at(op, condition);
      if (pin)
        continue;
      OpBuilder builder(op);
      pin = RequireOp::create(builder, op->getLoc(), ArrayRef(condition.value),
                              condition.isEquality, message);
      pin->setAttr(kPinAttr, builder.getUnitAttr());
    }
  }
}

/// Erases the pins whose check is still made by an op of the same node.
static void releaseChecks(func::FuncOp function) {
  RequireTable table;
  for (Operation *op : getGraphOps(function)) {
    if (auto pin = dyn_cast<RequireOp>(op); pin && pin->removeAttr(kPinAttr))
      table.at(op, pin.getCondition()) = pin;
    for (const auto &[condition, message] : getOpenRequirements(op)) {
      RequireOp &pin = table.at(op, condition);
      if (pin && pin.getLoc() == op->getLoc() && pin.getMessage() == message)
        std::exchange(pin, {}).erase();
    }
  }
}

void rewriteKeepingChecks(func::FuncOp function, function_ref<void()> rewrite) {
  pinChecks(function);
  rewrite();
  for (Block &block : function)
    eraseUnusedOps(block);
  releaseChecks(function);
}

DenseSet<Value> findConstants(func::FuncOp function) {
  DenseSet<Value> constants;
  for (Operation *op : getGraphOps(function))
    if (isa<RuleOpInterface>(op) && !isa<ExtentsOp>(op) &&
        cast<ShapedType>(op->getResult(0).getType()).hasStaticShape() &&
        llvm::all_of(op->getOperands(),
                     [&](Value each) { return constants.contains(each); }))
      if (auto weights = dyn_cast<DequantizeOp>(op);
          !weights || !weights.isDecodedInPlace())
        constants.insert(op->getResult(0));
  return constants;
}

ArrayRef<char> getLiteralBytes(Value value) {
  Attribute literal;
  matchPattern(value, m_Constant(&literal));
  if (auto dense = dyn_cast_if_present<DenseElementsAttr>(literal))
    return dense.getRawData();
  auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(literal);
  return resource ? resource.getData() : ArrayRef<char>();
}

Value getBroadcastSource(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  return broadcast ? broadcast.getInput() : value;
}

Value rebuild(OpBuilder &builder, Operation *op, ValueRange operands) {
  return rebuild(builder, op, operands, [](Operation *) {});
}

Value buildSplat(OpBuilder &builder, Location loc, ArrayRef<Extent> shape,
                 TypedAttr value) {
  RankedTensorType type =
      getTensorType(Shape(shape.size(), 1), value.getType());
  Value one = ConstantOp::create(
      builder, loc, type, DenseElementsAttr::get(type, Attribute(value)));
  return build<BroadcastOp>(builder, loc, one, shape);
}

bool movesOnlyUnitAxes(ArrayRef<Extent> shape, ArrayRef<int64_t> permutation) {
  return llvm::is_sorted(llvm::filter_to_vector(
      permutation, [&](int64_t axis) { return shape[axis] != 1; }));
}

Value buildTranspose(OpBuilder &builder, Location loc, Value value,
                     ArrayRef<int64_t> permutation) {
  if (isIdentityPermutation(permutation))
    return value;
  Value source = getBroadcastSource(value);
  Shape shape = getShape(source);
  Value moved = movesOnlyUnitAxes(shape, permutation)
                    ? build<ReshapeOp>(builder, loc, source,
                                       applyPermutation(shape, permutation))
                    : build<TransposeOp>(builder, loc, source, permutation);
  if (source == value)
    return moved;
  return build<BroadcastOp>(builder, value.getLoc(), moved,
                            applyPermutation(getShape(value), permutation));
}

} // namespace plumb

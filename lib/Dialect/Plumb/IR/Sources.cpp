// Finds the operands from which a value got an aspect.

#include "Sources.h"

#include "plumb/Dialect/Plumb/IR/AxisGroups.h"
#include "plumb/Dialect/Plumb/IR/PlumbOps.h"

#include <set>

using namespace mlir;

namespace plumb {

using Aspect = Culprit::Aspect;

static TensorType findTensorType(Type type) {
  auto list = dyn_cast<ListType>(type);
  return list ? list.getElement() : dyn_cast<TensorType>(type);
}

std::optional<Shape> findShape(Type type) {
  auto tensor = dyn_cast_if_present<RankedTensorType>(findTensorType(type));
  if (!tensor || !(tensor.hasStaticShape() ||
                   isa_and_present<ExtentsAttr>(tensor.getEncoding())))
    return std::nullopt;
  return getShape(tensor);
}

std::string describeAspect(Type type, Aspect aspect, int64_t axis) {
  TensorType tensor = findTensorType(type);
  if (tensor && aspect == Aspect::ElementType)
    return getElementName(tensor.getElementType());
  std::optional<Shape> shape = findShape(type);
  if (!shape || (aspect == Aspect::Extent && axis >= std::ssize(*shape)))
    return "?";
  if (aspect == Aspect::Rank)
    return "rank " + std::to_string(shape->size());
  return aspect == Aspect::Extent ? (*shape)[axis].str() : toString(*shape);
}

static std::string describe(const Culprit &at) {
  return describeAspect(at.value.getType(), at.aspect, at.axis);
}

//===----------------------------------------------------------------------===//
// Choosing among operands
//===----------------------------------------------------------------------===//

/// How little `value` says of the model's data: 1 for a weight, and more for a
/// tensor that was only stretched to suit another.
static int rateAsBystander(Value value) {
  int rating = 0;
  while (isa_and_present<BroadcastOp, ReshapeOp>(value.getDefiningOp())) {
    if (value.getDefiningOp<BroadcastOp>())
      rating = 2;
    value = value.getDefiningOp()->getOperand(0);
  }
  return rating + isa_and_present<ConstantOp>(value.getDefiningOp());
}

/// The one of `values` that best accounts for `at`, by having the same aspect.
/// Axes are matched from the end.
static std::optional<Culprit> findEqual(const Culprit &at, ValueRange values) {
  std::string wanted = describe(at);
  int64_t rank = std::ssize(findShape(at.value.getType()).value_or(Shape()));
  std::optional<Culprit> best;
  for (Value value : values) {
    int64_t axis = at.axis;
    if (at.aspect == Aspect::Extent)
      axis += std::ssize(findShape(value.getType()).value_or(Shape())) - rank;
    Culprit candidate(value, at.aspect, axis);
    if (axis >= 0 && describe(candidate) == wanted &&
        (!best || rateAsBystander(value) < rateAsBystander(best->value)))
      best = candidate;
  }
  return best;
}

static Sources toSources(const std::optional<Culprit> &only) {
  return only ? Sources{{*only}} : Sources();
}

//===----------------------------------------------------------------------===//
// Extents
//===----------------------------------------------------------------------===//

static Sources findInReshape(ReshapeOp op, int64_t axis) {
  Shape from = getShape(op.getInput()), to = getShape(op.getResult());
  auto [before, after] = groupAxes(from, to);
  Sources sources{{}, " x "};
  for (auto [merged, split] : llvm::zip(before.groups, after.groups)) {
    if (!llvm::is_contained(split, axis))
      continue;
    for (int64_t each : merged) {
      if (from[each] == to[axis])
        return {{extentOf(op.getInput(), each)}};
      if (from[each] != 1 && to[axis] != 1)
        sources.parts.push_back(extentOf(op.getInput(), each));
    }
  }
  return sources;
}

/// The operands' axes that the rule of `op` computes `at` from.
static Sources askRule(Operation *op, const Culprit &at) {
  Block block;
  llvm::StringMap<Culprit> axes;
  Operation *probe = op->clone();
  block.push_back(probe);
  for (OpOperand &operand : probe->getOpOperands()) {
    Shape shape;
    for (int64_t axis : llvm::seq(getRank(operand.get()))) {
      // These names sort by operand, and stand apart from those in attributes.
      std::string name =
          llvm::formatv("\n{0,3}\n{1}", operand.getOperandNumber(), axis);
      axes.try_emplace(name, extentOf(operand.get(), axis));
      shape.push_back(Extent::symbol(name));
    }
    operand.set(block.addArgument(
        getTensorType(shape, getElementType(operand.get())), op->getLoc()));
  }

  Rule rule;
  SmallVector<Type> results;
  if (!inferResults(probe, rule, results) || results.empty())
    return {};
  std::set<StringRef> used;
  size_t index = cast<OpResult>(at.value).getResultNumber();
  Shape shape = findShape(results[index]).value_or(Shape());
  if (at.axis >= std::ssize(shape))
    return {};
  shape[at.axis].walkSymbols([&](StringRef name) { used.insert(name); });

  Sources sources{{}, " + "};
  Extent sum;
  for (StringRef name : used)
    if (auto found = axes.find(name); found != axes.end()) {
      sources.parts.push_back(found->second);
      sum += Extent::symbol(name);
    }
  // The others are parameters, such as the size of a window.
  if (sum != shape[at.axis] && !sources.parts.empty())
    sources.parts.truncate(1);
  return sources;
}

static Sources findExtentSources(Operation *op, const Culprit &at) {
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return findInReshape(reshape, at.axis);
  if (op->hasTrait<ElementwiseOpTrait>() || isa<BroadcastOp>(op) ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>))
    return toSources(findEqual(at, op->getOperands()));
  if (Sources sources = askRule(op, at); !sources.parts.empty())
    return sources;
  // An attribute gives the extent, as for a slice or a reduction.
  Value input = op->getOperand(0);
  if (isa<RankedTensorType>(at.value.getType()) &&
      getRank(input) == getRank(at.value))
    return {{extentOf(input, at.axis)}};
  return {};
}

//===----------------------------------------------------------------------===//
// All aspects
//===----------------------------------------------------------------------===//

/// The verifier has seen an op's operands only if they are defined before it.
static bool hasVerifiedOperands(Operation *op) {
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    Operation *source = operand.getDefiningOp();
    Operation *user = source && source->getBlock()
                          ? source->getBlock()->findAncestorOpInBlock(*op)
                          : nullptr;
    return !user || source->isBeforeInBlock(user);
  });
}

Sources findSources(const Culprit &at) {
  if (auto argument = dyn_cast<BlockArgument>(at.value)) {
    auto loop =
        dyn_cast_if_present<WhileOp>(argument.getOwner()->getParentOp());
    if (!loop || argument.getArgNumber() >= loop.getNumOperands() ||
        !hasVerifiedOperands(loop))
      return {};
    return toSources(findEqual(at, loop.getOperand(argument.getArgNumber())));
  }
  Operation *op = at.value.getDefiningOp();
  if (!isa<RuleOpInterface, GeneralRuleOpInterface>(op) ||
      op->getNumOperands() == 0 || !hasVerifiedOperands(op))
    return {};
  size_t index = cast<OpResult>(at.value).getResultNumber();
  if (auto branch = dyn_cast<IfOp>(op))
    return toSources(findEqual(at, getYielded(branch.getThenRegion())[index]));
  if (isa<WhileOp>(op))
    return toSources(findEqual(at, op->getOperand(index)));
  if (at.aspect == Aspect::Extent)
    return findExtentSources(op, at);
  return toSources(findEqual(at, op->getOperands())
                       .value_or(Culprit(op->getOperand(0), at.aspect)));
}

bool slidesWindow(const Culprit &at) {
  Operation *op = at.value.getDefiningOp();
  if (!isa_and_present<ConvOp, PoolOp>(op))
    return false;
  auto conv = dyn_cast<ConvOp>(op);
  WindowLayout layout{getRank(at.value),
                      conv ? conv.getChannelsFirst()
                           : cast<PoolOp>(op).getChannelsFirst()};
  return at.axis != 0 && at.axis != layout.getChannelAxis();
}

} // namespace plumb

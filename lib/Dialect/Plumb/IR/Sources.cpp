// Finds the operands from which a value got an aspect.

#include "Sources.h"

#include "plumb/Dialect/Plumb/IR/AxisGroups.h"
#include "plumb/Dialect/Plumb/IR/PlumbOps.h"
#include "plumb/Support/Source.h"

#include "llvm/Support/InterleavedRange.h"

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
  // An axis of 1 is told from the others by what stands before it.
  auto ones =
      llvm::filter_to_vector(llvm::seq(std::ssize(from)), [&](int64_t each) {
        return from[each] == 1 && to[axis] == 1 &&
               product(ArrayRef(from).take_front(each)) ==
                   product(ArrayRef(to).take_front(axis));
      });
  if (!ones.empty())
    return {
        {extentOf(op.getInput(), std::clamp(axis, ones.front(), ones.back()))}};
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

namespace {
/// A copy of an op on tensors, with a symbol for each extent of its operands.
struct Probe {
  explicit Probe(Operation *original);
  /// The operands' axes whose symbols `extent` has.
  Culprits findAxes(const Extent &extent) const;

  Block block;
  Operation *op;
  llvm::StringMap<Culprit> axes;
};
} // namespace

Probe::Probe(Operation *original) : op(original->clone()) {
  block.push_back(op);
  for (OpOperand &operand : op->getOpOperands()) {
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
}

Culprits Probe::findAxes(const Extent &extent) const {
  std::set<StringRef> used;
  extent.walkSymbols([&](StringRef name) { used.insert(name); });
  Culprits found;
  for (StringRef name : used)
    if (axes.contains(name))
      found.push_back(axes.at(name));
  return found;
}

static bool takesOnlyTensors(Operation *op) {
  return llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>);
}

Culprits findCulprits(Operation *op, const Condition &condition) {
  if (op->getNumRegions() != 0 || !takesOnlyTensors(op))
    return {};
  Probe probe(op);
  auto getActual = [&](StringRef name) -> std::optional<Extent> {
    if (!probe.axes.contains(name))
      return std::nullopt;
    return getShape(probe.axes.at(name).value)[probe.axes.at(name).axis];
  };
  Rule rule;
  SmallVector<Type> results;
  inferResults(probe.op, rule, results);
  Culprits culprits;
  for (const Requirement &general : rule.getOpenRequirements())
    if (general.condition.value.substitute(getActual) == condition.value) {
      culprits = probe.findAxes(general.condition.value);
      llvm::erase_if(culprits, [](const Culprit &each) {
        return getShape(each.value)[each.axis] == 1;
      });
      return culprits;
    }
  // The rule has taken a shorter way with the actual extents.
  for (Value operand : op->getOperands())
    for (auto [axis, extent] : llvm::enumerate(getShape(operand))) {
      bool isUsed = false;
      extent.walkSymbols(
          [&](StringRef name) { isUsed |= condition.value.uses(name); });
      if (isUsed)
        culprits.push_back(extentOf(operand, int64_t(axis)));
    }
  return culprits;
}

/// The operands' axes that the rule of `op` computes `at` from.
static Sources askRule(Operation *op, const Culprit &at) {
  Probe probe(op);
  Rule rule;
  SmallVector<Type> results;
  if (!inferResults(probe.op, rule, results) || results.empty())
    return {};
  size_t index = cast<OpResult>(at.value).getResultNumber();
  Shape shape = findShape(results[index]).value_or(Shape());
  if (at.axis >= std::ssize(shape))
    return {};
  const Extent &extent = shape[at.axis];
  Sources sources{llvm::to_vector<2>(probe.findAxes(extent)), " + "};
  bool isSum = extent.getOffset() == 0 &&
               extent.getTerms().size() == sources.parts.size() &&
               llvm::all_of(extent.getTerms(), [](const Term &term) {
                 return term.coefficient == 1 && term.factors.size() == 1 &&
                        term.factors.front()->kind == Atom::Kind::Symbol;
               });
  // The others are parameters, such as the size of a window.
  if (!isSum && !sources.parts.empty())
    sources.parts.truncate(1);
  return sources;
}

static Sources findExtentSources(Operation *op, const Culprit &at) {
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return findInReshape(reshape, at.axis);
  if (op->hasTrait<ElementwiseOpTrait>() || isa<BroadcastOp>(op) ||
      !takesOnlyTensors(op))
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

/// An extent that a loop changes has a symbol of its own, but starts as that of
/// `init`.
static Sources findInLoop(const Culprit &at, Value init) {
  Culprit first(init, at.aspect, at.axis);
  return describe(first) == "?" ? Sources() : Sources{{first}};
}

Sources findSources(const Culprit &at) {
  if (auto argument = dyn_cast<BlockArgument>(at.value)) {
    auto loop =
        dyn_cast_if_present<WhileOp>(argument.getOwner()->getParentOp());
    if (!loop || argument.getArgNumber() >= loop.getNumOperands() ||
        !hasVerifiedOperands(loop))
      return {};
    return findInLoop(at, loop.getOperand(argument.getArgNumber()));
  }
  Operation *op = at.value.getDefiningOp();
  if (!isa<RuleOpInterface, GeneralRuleOpInterface>(op) ||
      op->getNumOperands() == 0 || !hasVerifiedOperands(op))
    return {};
  size_t index = cast<OpResult>(at.value).getResultNumber();
  if (auto branch = dyn_cast<IfOp>(op))
    return toSources(findEqual(at, getYielded(branch.getThenRegion())[index]));
  if (isa<WhileOp>(op))
    return findInLoop(at, op->getOperand(index));
  if (at.aspect == Aspect::Extent)
    return findExtentSources(op, at);
  return toSources(findEqual(at, op->getOperands())
                       .value_or(Culprit(op->getOperand(0), at.aspect)));
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

static std::string describePads(ArrayRef<Extent> low, ArrayRef<Extent> high) {
  auto isZero = [](const Extent &pad) { return pad == 0; };
  if (llvm::all_of(low, isZero) && llvm::all_of(high, isZero))
    return "no padding";
  return "pads " + llvm::interleaved_array(low).str() + " before and " +
         llvm::interleaved_array(high).str() + " after";
}

template <typename Op>
static std::string describeWindow(Op op, int64_t axis, const Twine &window) {
  WindowLayout layout{getRank(op.getInput()), op.getChannelsFirst()};
  if (axis == 0 || axis == layout.getChannelAxis())
    return "";
  std::string text =
      "a window of " + window.str() + ", strides " + toString(op.getStrides());
  if (llvm::any_of(op.getDilations(), [](int64_t each) { return each != 1; }))
    text += ", dilations " + toString(op.getDilations());
  return text + " and " + describePads(op.getLow(), op.getHigh());
}

/// The weight that `value` is, apart from its layout and its element type.
static std::string describeWeight(Value value) {
  while (isa_and_present<CastOp, DequantizeOp, ReshapeOp, TransposeOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  SmallVector<SourceNode, 1> nodes = getSourceNodes(value.getLoc());
  return nodes.empty() ? "" : " from " + quote(nodes.back().name);
}

std::string describeAttributes(const Culprit &at) {
  if (at.aspect != Aspect::Extent)
    return "";
  if (auto pool = at.value.getDefiningOp<PoolOp>())
    return describeWindow(pool, at.axis, toString(Shape(pool.getWindow())));
  if (auto conv = at.value.getDefiningOp<ConvOp>()) {
    WindowLayout layout{getRank(at.value), conv.getChannelsFirst()};
    Shape filter = getShape(conv.getWeight());
    ArrayRef<Extent> window = ArrayRef(filter).slice(
        layout.getFirstWeightWindowAxis(), layout.getSpatialRank());
    return describeWindow(conv, at.axis,
                          toString(window) + describeWeight(conv.getWeight()));
  }
  auto pad = at.value.getDefiningOp<PadOp>();
  if (pad && pad.getLow()[at.axis] + pad.getHigh()[at.axis] != 0)
    return describePads(pad.getLow(), pad.getHigh());
  return "";
}

} // namespace plumb

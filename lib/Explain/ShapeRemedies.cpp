// Tries other shapes for the inputs, and edits of slices and reshapes.

#include "Doctor.h"

#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace plumb::remedy {

bool Doctor::trySliceBounds() {
  return llvm::any_of(getSteps(), [&](const TraceStep *step) {
    Repair repair{{Edit::Kind::SliceBounds, step->name}};
    return step->value == "0" && !step->isConstant() && offer(repair, [&] {
             auto describe = [](const Edit &edit) {
               return llvm::formatv("start at {0} and end at {1} on axis {2}",
                                    edit.values[0], edit.values[1], edit.axis)
                   .str();
             };
             return "the bounds of " + quote(step->name) +
                    " run against its step, so it selects nothing; in the "
                    "model, make it " +
                    llvm::join(llvm::map_range(repair.made, describe),
                               ", and ");
           });
  });
}

/// All of `alike` have one shape.
bool Doctor::tryLayouts(ArrayRef<const Input *> alike) {
  constexpr size_t kListed = 4;
  std::vector<InputExtent> given = getCurrent(*alike.front()).extents;
  if (given.size() < 2)
    return false;
  std::vector<InputExtent> first = given, last = given;
  size_t from = given.size() > 2;
  std::rotate(first.begin() + from, first.end() - 1, first.end());
  std::rotate(last.begin() + from, last.begin() + from + 1, last.end());
  auto take = [&](const std::vector<InputExtent> &extents, StringRef how) {
    Change change;
    SmallVector<StringRef> names;
    for (const Input *input : alike) {
      change = combine(change, reshape(*input, extents));
      names.push_back(input->name);
    }
    // Where the user chose the shape, the model's own extents are evidence.
    return extents != given &&
           !(options.inputShapes.contains(names.front().str()) &&
             overrulesModel(change, log)) &&
           offer(change, "the model takes " + quoteSome(names, kListed) +
                             " with " + how + ", so transpose the data");
  };
  if (first == last)
    return take(first, "its last two axes swapped");
  return take(first, "channels first") || take(last, "channels last");
}

bool Doctor::tryLayouts() {
  SmallVector<const Input *> suspects = getSuspects();
  if (suspects.empty())
    return false;
  auto alike = llvm::filter_to_vector(
      llvm::make_pointer_range(log.inputs),
      [&](const Input *input) { return input->type == suspects[0]->type; });
  return llvm::any_of(suspects,
                      [&](const Input *input) { return tryLayouts(input); }) ||
         (alike.size() > 1 && tryLayouts(alike));
}

bool Doctor::tryRanks() {
  return llvm::any_of(getSuspects(), [&](const Input *input) {
    std::vector<InputExtent> given = getCurrent(*input).extents;
    size_t rank = given.size();
    for (size_t axis : llvm::SmallSetVector<size_t, 3>(
             llvm::from_range, std::array{size_t(0), rank, size_t(rank > 0)})) {
      std::vector<InputExtent> more = given, fewer = given;
      more.insert(more.begin() + axis, 1);
      if ((!input->declared || input->declared->size() != rank - 1) &&
          offer(reshape(*input, more),
                quote(input->name) + " has too few axes"))
        return true;
      size_t spare = std::min(axis, rank - 1);
      if (rank == 0 || given[spare] != 1)
        continue;
      fewer.erase(fewer.begin() + spare);
      if (offer(reshape(*input, fewer),
                quote(input->name) + " has too many axes"))
        return true;
    }
    return false;
  });
}

bool Doctor::tryDeclaredShapes() {
  Change change;
  for (const Input &input : log.inputs) {
    if (!input.declared || !isa<RankedTensorType>(input.type))
      continue;
    std::vector<InputExtent> given = getCurrent(input).extents;
    std::vector<InputExtent> extents = *input.declared;
    for (auto [axis, extent] : llvm::enumerate(extents))
      if (!extent || !extent->isConstant())
        extent = given.size() == extents.size() ? given[axis] : std::nullopt;
    if (extents != given)
      change.inputShapes.merge(reshape(input, extents).inputShapes);
  }
  return !change.inputShapes.empty() &&
         offer(change, "the shape that the model declares works");
}

/// Adds what `node` requires, if it lies in a branch or a loop.
static void addInnerConditions(ModuleOp module, StringRef node,
                               std::vector<PlacedCondition> &conditions) {
  ConditionSet seen;
  module.walk([&](Operation *op) {
    SmallVector<SourceNode, 1> nodes = getSourceNodes(op->getLoc());
    if (nodes.empty() || nodes.front().name != node ||
        isa<func::FuncOp>(op->getParentOp()))
      return;
    for (const Requirement &check : getChecks(op))
      if (seen.insert(check.condition))
        conditions.push_back({check.condition, op->getLoc()});
  });
}

/// Imports the model with `axes` open, which turns each requirement on them
/// into a condition, and solves those.
bool Doctor::trySizes(ArrayRef<OpenAxis> axes) {
  auto assign = [&](function_ref<InputExtent(size_t)> get) {
    Change change;
    for (auto [index, axis] : llvm::enumerate(axes))
      if (InputExtent extent = get(index); extent != axis.given) {
        const Input &input = log.inputs[axis.input];
        change.inputShapes.try_emplace(input.name, getCurrent(input))
            .first->second.extents[axis.axis] = extent;
      }
    return change;
  };
  std::unique_ptr<Trial> open = attempt(
      assign([&](size_t index) { return Extent::symbol(axes[index].symbol); }));
  if (!open || !open->getModule())
    return false;
  std::vector<PlacedCondition> conditions = listConditions(open->getModule());
  for (const Finding &error : errors)
    addInnerConditions(open->getModule(), error.node, conditions);
  std::optional<SizeSolution> found = findNearestSizes(axes, conditions);
  open.reset();
  if (!found)
    return false;
  std::string message =
      found->description.empty()
          ? "the nearest sizes that work are"
          : "the nearest size that works is " + found->description;
  if (!offer(assign([&](size_t index) { return found->sizes[index]; }),
             message))
    return false;

  llvm::SmallSetVector<std::pair<int64_t, int64_t>, 2> batches;
  for (auto [axis, size] : llvm::zip(axes, found->sizes))
    if (size != axis.given)
      batches.insert({axis.axis == 0 ? size : 0, axis.given});
  if (batches.size() == 1 && batches.front().first != 0)
    tryFreeBatch(batches.front().first, batches.front().second);
  return true;
}

bool Doctor::trySizes() {
  std::vector<OpenAxis> axes;
  for (auto [index, input] : llvm::enumerate(log.inputs)) {
    if (!isa<RankedTensorType>(input.type))
      continue;
    Shape shape = getShape(input.type);
    for (auto [axis, extent] : llvm::enumerate(shape)) {
      if (!extent.isConstant())
        continue;
      axes.push_back({llvm::formatv("size of {0} on {1}", index, axis), index,
                      axis, extent.getOffset()});
      if (input.declared && input.declared->size() == shape.size())
        axes.back().declared =
            (*input.declared)[axis].value_or(Extent::symbol("")).getConstant();
    }
  }
  // Some ops need an extent fixed, so ever fewer are opened.
  auto isOne = [](const OpenAxis &axis) { return axis.given == 1; };
  auto isBystander = [&](const OpenAxis &axis) {
    return llvm::none_of(getSteps(), [&](const TraceStep *step) {
      return step->kind == "input" && step->value == std::to_string(axis.given);
    });
  };
  std::vector<OpenAxis> large = axes, blamed = axes;
  llvm::erase_if(large, isOne);
  llvm::erase_if(blamed, isBystander);
  return (!axes.empty() && trySizes(axes)) ||
         (!large.empty() && large.size() < axes.size() && trySizes(large)) ||
         (!blamed.empty() && blamed.size() < axes.size() && trySizes(blamed));
}

/// Gives an input's extent the value that it clashes with. This needs no
/// conditions, which say nothing of the inputs once a loop carries the extent.
bool Doctor::tryOtherSide() {
  llvm::SmallSetVector<int64_t, 4> sides;
  for (const Finding::Note &note : errors.front().notes)
    if (int64_t side = 0; !note.trace.empty() && note.trace.front().axis >= 0 &&
                          llvm::to_integer(note.trace.back().value, side))
      sides.insert(side);
  for (const Input *input : getSuspects())
    for (const TraceStep *step : getSteps()) {
      std::vector<InputExtent> given = getCurrent(*input).extents;
      if (step->kind != "input" || step->name != input->name ||
          size_t(step->axis) >= given.size())
        continue;
      for (int64_t side : sides) {
        std::vector<InputExtent> extents = given;
        extents[step->axis] = side;
        if (extents != given &&
            offer(reshape(*input, extents),
                  llvm::formatv("axis {0} of {1} should be {2}", step->axis,
                                quote(input->name), side)))
          return true;
      }
    }
  return false;
}

void Doctor::tryFreeBatch(int64_t oldBatch, int64_t newBatch) {
  Repair repair{{Edit::Kind::ReshapeShape}, oldBatch, newBatch};
  offer(repair, [&] {
    const Edit &first = repair.made.front();
    std::string text = llvm::formatv(
        "{0} has a batch size of {1} built in; in the model, change its shape "
        "to {2}",
        quote(first.target), oldBatch, toString(ArrayRef(first.values)));
    if (repair.made.size() > 1)
      text += llvm::formatv(", and likewise in {0} more nodes, which "
                            "--format=json lists",
                            repair.made.size() - 1);
    return text;
  });
}

} // namespace plumb::remedy

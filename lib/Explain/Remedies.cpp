// The changes that are worth a trial, for each kind of error.

#include "plumb/Explain/Remedies.h"

#include "SizeSearch.h"
#include "Trial.h"
#include "plumb/Explain/Flags.h"
#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace plumb {

/// Each trial reads the model again.
constexpr int kMaxTrials = 24;
/// The largest input that a value is made up for.
constexpr int64_t kMaxBoundElements = 16;

using Input = ImportLog::Input;
/// Flags to add, as import options.
using Change = ImportOptions;

//===----------------------------------------------------------------------===//
// Trials
//===----------------------------------------------------------------------===//

namespace {
class Doctor {
public:
  Doctor(ArrayRef<Finding> errors, ArrayRef<Finding> warnings,
         const ImportOptions &options, const ImportLog &log, Importer importer)
      : errors(errors), warnings(warnings), options(options), log(log),
        importer(importer) {}

  std::vector<Remedy> run();

  /// Whether a remedy leaves it open that a node or a weight is at fault.
  bool blamesModel = false;

private:
  /// Null once the trials are used up.
  std::unique_ptr<Trial> attempt(const Change &change);
  bool cures(const Trial *trial) const;
  /// Keeps the change as a remedy if it cures the model.
  bool offer(const Change &change, const Twine &message);
  bool offer(Repair &repair, function_ref<std::string()> describe);

  /// What a flag must say to leave `input` as it is.
  InputShape getCurrent(const Input &input) const;
  Change reshape(const Input &input, ArrayRef<InputExtent> extents) const;
  SmallVector<const TraceStep *> getSteps() const;
  /// Those that the traces lead to, or all if they lead to none.
  SmallVector<const Input *> getSuspects() const;

  bool trySliceBounds();
  bool tryLayouts();
  bool tryRanks();
  bool tryDeclaredShapes();
  bool trySizes();
  bool trySizes(ArrayRef<OpenAxis> axes);
  void tryFreeBatch(int64_t oldBatch, int64_t newBatch);
  void tryElementTypes();
  bool tryBinding(StringRef message, Change change);
  bool tryModes();

  ArrayRef<Finding> errors, warnings;
  const ImportOptions &options;
  const ImportLog &log;
  Importer importer;
  int trials = 0;
  std::vector<Remedy> remedies;
};
} // namespace

std::unique_ptr<Trial> Doctor::attempt(const Change &change) {
  if (++trials > kMaxTrials)
    return nullptr;
  ImportOptions changed = options;
  for (const auto &[name, shape] : change.inputShapes) {
    // TensorFlow's names may have been given with their optional suffix.
    changed.inputShapes.erase(name + ":0");
    changed.inputShapes[name] = shape;
  }
  for (const auto &[name, value] : change.bindings)
    changed.bindings[name] = value;
  changed.inference |= change.inference;
  changed.repair = change.repair;
  return std::make_unique<Trial>(importer, changed);
}

/// A change that merely empties a tensor, or leaves the failure to a run, is no
/// cure.
bool Doctor::cures(const Trial *trial) const {
  return trial && trial->getModule() &&
         llvm::all_of(trial->warnings, [&](const Finding &warning) {
           return (warning.code != Code::EmptyResult &&
                   warning.code != Code::FailingPath) ||
                  llvm::any_of(warnings, [&](const Finding &known) {
                    return known.place == warning.place;
                  });
         });
}

bool Doctor::offer(const Change &change, const Twine &message) {
  if (!cures(attempt(change).get()))
    return false;
  std::vector<std::string> flags = spellFlags(change);
  remedies.push_back(
      {message.str() + ": " + llvm::join(llvm::map_range(flags, showFlag), " "),
       flags});
  return true;
}

bool Doctor::offer(Repair &repair, function_ref<std::string()> describe) {
  Change change;
  change.repair = &repair;
  if (!cures(attempt(change).get()) || repair.made.empty())
    return false;
  remedies.push_back({describe(), {}, repair.made});
  return true;
}

InputShape Doctor::getCurrent(const Input &input) const {
  for (const std::string &name : {input.name, input.name + ":0"})
    if (auto given = options.inputShapes.find(name);
        given != options.inputShapes.end())
      return given->second;
  InputShape shape;
  for (const Extent &extent : getShape(input.type))
    shape.extents.push_back(extent.isConstant() ? InputExtent(extent)
                                                : std::nullopt);
  return shape;
}

Change Doctor::reshape(const Input &input,
                       ArrayRef<InputExtent> extents) const {
  Change change;
  change.inputShapes[input.name] = {extents, getCurrent(input).elementType};
  return change;
}

SmallVector<const TraceStep *> Doctor::getSteps() const {
  SmallVector<const TraceStep *> steps;
  for (const Finding::Note &note : errors.front().notes)
    for (const TraceStep &step : note.trace)
      if (step.changes)
        steps.push_back(&step);
  return steps;
}

SmallVector<const Input *> Doctor::getSuspects() const {
  auto all = llvm::filter_to_vector(
      llvm::make_pointer_range(log.inputs),
      [](const Input *input) { return isa<RankedTensorType>(input->type); });
  auto named = llvm::filter_to_vector(all, [&](const Input *input) {
    return llvm::any_of(getSteps(), [&](const TraceStep *step) {
      return step->kind == "input" && step->name == input->name;
    });
  });
  return named.empty() ? all : named;
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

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

bool Doctor::tryLayouts() {
  return llvm::any_of(getSuspects(), [&](const Input *input) {
    std::vector<InputExtent> given = getCurrent(*input).extents;
    if (given.size() < 2)
      return false;
    std::vector<InputExtent> first = given, last = given;
    size_t from = given.size() > 2;
    std::rotate(first.begin() + from, first.end() - 1, first.end());
    std::rotate(last.begin() + from, last.begin() + from + 1, last.end());
    auto take = [&](const std::vector<InputExtent> &extents, StringRef how) {
      return extents != given &&
             offer(reshape(*input, extents), "the model takes " +
                                                 quote(input->name) + " with " +
                                                 how + "; transpose the data");
    };
    if (first == last)
      return take(first, "its last two axes swapped");
    return take(first, "channels first") || take(last, "channels last");
  });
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
          offer(reshape(*input, more), quote(input->name) + " lacks an axis"))
        return true;
      size_t spare = std::min(axis, rank - 1);
      if (rank == 0 || given[spare] != 1)
        continue;
      fewer.erase(fewer.begin() + spare);
      if (offer(reshape(*input, fewer),
                quote(input->name) + " has an axis too many"))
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
  std::optional<SizeSolution> found =
      findNearestSizes(axes, listConditions(open->getModule()));
  open.reset();
  if (!found)
    return false;
  std::string message =
      found->description.empty()
          ? "the nearest sizes that work are"
          : "the nearest size that works is " + found->description;
  bool isAsDeclared =
      llvm::all_of(llvm::zip(axes, found->sizes), [](auto pair) {
        auto &[axis, size] = pair;
        return size == axis.given || axis.declared == axis.given;
      });
  if (isAsDeclared)
    message.insert(0, "if the nodes and weights are right, the model declares "
                      "a wrong shape; ");
  if (!offer(assign([&](size_t index) { return found->sizes[index]; }),
             message))
    return false;
  blamesModel = isAsDeclared;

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

//===----------------------------------------------------------------------===//
// Types and values
//===----------------------------------------------------------------------===//

void Doctor::tryElementTypes() {
  llvm::SmallSetVector<StringRef, 4> types;
  for (const Finding::Note &note : errors.front().notes)
    if (!note.trace.empty())
      types.insert(note.trace.back().value);
  if (types.size() < 2)
    types.insert_range(std::array{"float32", "int64", "int32", "bool"});

  for (const Finding::Note &note : errors.front().notes) {
    auto setter = llvm::find_if(llvm::reverse(note.trace), [&](auto &step) {
      return step.changes && step.name != errors.front().node;
    });
    if (setter == note.trace.rend())
      continue;
    auto input = llvm::find_if(log.inputs, [&](const Input &each) {
      return setter->kind == "input" && each.name == setter->name &&
             isa<RankedTensorType>(each.type);
    });
    for (StringRef type : types) {
      if (type == setter->value)
        continue;
      std::string need = quote(setter->name) + " should be " + type.str() +
                         ", and not " + setter->value;
      Repair repair{{Edit::Kind::ElementType, setter->name, {}, 0, type.str()}};
      Change change;
      if (input != log.inputs.end())
        change.inputShapes[input->name] = {getCurrent(*input).extents,
                                           type.str()};
      if (input != log.inputs.end() ? offer(change, need) : offer(repair, [&] {
            return need + "; change it in the model";
          }))
        break;
    }
  }
}

/// Values that suit most axes, steps, scales and flags.
static SmallVector<std::string> guessValues(RankedTensorType type) {
  if (type.getElementType().isInteger(1))
    return {"false", "true"};
  if (type.getRank() != 1 || type.getNumElements() == 1)
    return {"1", "0"};
  return {toString(llvm::to_vector(llvm::seq(type.getNumElements()))), "1",
          "0"};
}

/// Binds the input that `message` names, and then any that the next one does.
bool Doctor::tryBinding(StringRef message, Change change) {
  for (const Input &input : log.inputs) {
    auto type = dyn_cast<RankedTensorType>(input.type);
    if (!message.contains(quote(input.name) + ";") || !type ||
        !type.hasStaticShape() || type.getNumElements() > kMaxBoundElements ||
        change.bindings.contains(input.name))
      continue;
    for (std::string &value : guessValues(type)) {
      llvm::erase(value, ' ');
      change.bindings[input.name] = value;
      std::unique_ptr<Trial> trial = attempt(change);
      if (cures(trial.get()))
        return offer(change, "give the value that the model will be run with, "
                             "for example");
      if (!trial || trial->errors.empty() ||
          trial->errors.front().code != Code::NotConstant)
        continue;
      if (tryBinding(std::exchange(trial, {})->errors.front().message, change))
        return true;
    }
  }
  return false;
}

/// The fault may lie in a part of the model that only training uses.
bool Doctor::tryModes() {
  for (const Input &input : log.inputs) {
    auto type = dyn_cast<RankedTensorType>(input.type);
    if (!type || !type.hasStaticShape() || type.getNumElements() != 1 ||
        !type.getElementType().isInteger(1))
      continue;
    for (const std::string &value : guessValues(type)) {
      Change change;
      change.bindings[input.name] = value;
      if (offer(change, "the rest of the model works if " + quote(input.name) +
                            " is " + value))
        return true;
    }
  }
  Change change;
  change.inference = true;
  return !options.inference && offer(change, "the model works for inference");
}

std::vector<Remedy> Doctor::run() {
  switch (errors.front().code) {
  case Code::ShapeMismatch:
    (void)(trySliceBounds() || tryLayouts() || trySizes() ||
           tryDeclaredShapes() || tryModes());
    break;
  case Code::RankMismatch:
    (void)(tryRanks() || tryDeclaredShapes() || tryModes());
    break;
  case Code::TypeMismatch:
    tryElementTypes();
    break;
  case Code::NotConstant:
    tryBinding(errors.front().message, {});
    break;
  case Code::Unsupported:
  case Code::UnsupportedOp:
    tryModes();
    break;
  default:
    break;
  }
  return std::move(remedies);
}

void addRemedies(std::vector<Finding> &errors, ArrayRef<Finding> warnings,
                 const ImportOptions &options, const ImportLog &log,
                 Importer importer) {
  if (errors.empty())
    return;
  Doctor doctor(errors, warnings, options, log, importer);
  Finding &first = errors.front();
  first.remedies = doctor.run();
  // A list of unsupported ops is of use even if a flag can avoid them.
  if (first.remedies.empty() || first.code == Code::UnsupportedOp)
    return;
  errors.erase(errors.begin() + 1, errors.end());
  // With the cause known, the attributes on the way are beside the point.
  if (!doctor.blamesModel)
    std::erase_if(first.notes, [](auto &note) { return note.trace.empty(); });
}

} // namespace plumb

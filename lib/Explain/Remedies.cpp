// The changes that are worth a trial, for each kind of error.

#include "plumb/Explain/Remedies.h"

#include "SizeSearch.h"
#include "Trial.h"
#include "plumb/Explain/Flags.h"
#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace plumb {

/// Each trial reads the model again.
constexpr int kMaxTrials = 32;
/// The largest input that a value is made up for.
constexpr int64_t kMaxBoundElements = 16;

using Input = ImportLog::Input;
/// Flags to add, as import options.
using Change = ImportOptions;

//===----------------------------------------------------------------------===//
// Trials
//===----------------------------------------------------------------------===//

static ImportOptions combine(ImportOptions options, const Change &change) {
  for (const auto &[name, shape] : change.inputShapes) {
    // TensorFlow's names may have been given with their optional suffix.
    options.inputShapes.erase(name + ":0");
    options.inputShapes[name] = shape;
  }
  for (const auto &[name, value] : change.bindings)
    options.bindings[name] = value;
  options.inference |= change.inference;
  options.repair = change.repair;
  return options;
}

/// Grows as an import gets further, or else as its inputs get nearer to the
/// ranks and the extents that the model declares.
static std::array<int64_t, 3> rate(const ImportLog &log, size_t progress) {
  int64_t ranks = 0, extents = 0;
  for (const Input &input : log.inputs) {
    if (!input.declared || !isa<RankedTensorType>(input.type))
      continue;
    Shape shape = getShape(input.type);
    ranks -= std::abs(std::ssize(shape) - std::ssize(*input.declared));
    if (shape.size() == input.declared->size())
      for (auto [declared, extent] : llvm::zip(*input.declared, shape))
        extents -= declared && declared->isConstant() && declared != extent;
  }
  return {int64_t(progress), ranks, extents};
}

/// Whether `change` gives up an extent that the model fixes, and that it has.
static bool overrulesModel(const Change &change, const ImportLog &log) {
  return llvm::any_of(log.inputs, [&](const Input &input) {
    auto changed = change.inputShapes.find(input.name);
    if (changed == change.inputShapes.end() || !input.declared)
      return false;
    Shape given = getShape(input.type);
    ArrayRef<InputExtent> wanted = changed->second.extents;
    if (given.size() != input.declared->size())
      return false;
    return given.size() != wanted.size() ||
           llvm::any_of(
               llvm::zip(*input.declared, given, wanted), [](auto all) {
                 auto &[declared, old, extent] = all;
                 return old.isConstant() && declared == old && extent != old;
               });
  });
}

namespace {
/// What all the searches for one model share.
struct Clinic {
  Importer importer;
  /// Those of the first import.
  ArrayRef<Finding> warnings;
  int trials = 0;
};

struct Cure {
  /// One for each step.
  std::vector<std::string> advice;
  Change change;
  std::vector<Edit> edits;
};

class Doctor {
public:
  Doctor(Clinic &clinic, ArrayRef<Finding> errors, const ImportOptions &options,
         const ImportLog &log, size_t progress)
      : clinic(clinic), errors(errors), options(options), log(log),
        progress(progress) {}

  std::vector<Cure> run();

private:
  /// Null once the trials are used up.
  std::unique_ptr<Trial> attempt(const Change &change);
  bool cures(const Trial *trial) const;
  /// Keeps the change as a remedy if it cures the model, or else as the lead if
  /// it gets further than any before it.
  bool offer(const Change &change, const Twine &message);
  bool offer(Repair &repair, function_ref<std::string()> describe);
  /// Looks for what cures the model together with the lead. An image as a
  /// library loads it may have the wrong rank, layout, size and type at once.
  bool followLead();

  /// What a flag must say to leave `input` as it is.
  InputShape getCurrent(const Input &input) const;
  Change reshape(const Input &input, ArrayRef<InputExtent> extents) const;
  SmallVector<const TraceStep *> getSteps() const;
  /// Those that the traces lead to, or all if they lead to none.
  SmallVector<const Input *> getSuspects() const;

  bool trySliceBounds();
  bool tryLayouts(ArrayRef<const Input *> alike);
  bool tryLayouts();
  bool tryRanks();
  bool tryDeclaredShapes();
  bool trySizes();
  bool tryOtherSide();
  bool trySizes(ArrayRef<OpenAxis> axes);
  void tryFreeBatch(int64_t oldBatch, int64_t newBatch);
  bool tryElementTypes();
  bool tryBinding(StringRef message, Change change);
  bool tryModes();
  bool tryUnrankedSwitch();

  Clinic &clinic;
  ArrayRef<Finding> errors;
  const ImportOptions &options;
  const ImportLog &log;
  size_t progress;
  std::vector<Cure> remedies;
  Cure lead;
  std::unique_ptr<Trial> leadTrial;
};
} // namespace

std::unique_ptr<Trial> Doctor::attempt(const Change &change) {
  if (++clinic.trials > kMaxTrials)
    return nullptr;
  return std::make_unique<Trial>(clinic.importer, combine(options, change));
}

/// A change that merely empties a tensor, or leaves the failure to a run, is no
/// cure.
bool Doctor::cures(const Trial *trial) const {
  const Finding &subject = errors.front();
  return trial && trial->getModule() &&
         llvm::all_of(trial->warnings, [&](const Finding &warning) {
           if (warning.code == subject.code && warning.node == subject.node)
             return false;
           return (warning.code != Code::EmptyResult &&
                   warning.code != Code::FailingPath) ||
                  llvm::any_of(clinic.warnings, [&](const Finding &known) {
                    return known.place == warning.place;
                  });
         });
}

bool Doctor::offer(const Change &change, const Twine &message) {
  std::unique_ptr<Trial> trial = attempt(change);
  if (cures(trial.get())) {
    remedies.push_back({{message.str()}, change});
    return true;
  }
  if (!trial || trial->errors.empty())
    return false;
  auto reached = rate(trial->log, trial->progress);
  auto best = leadTrial ? rate(leadTrial->log, leadTrial->progress)
                        : rate(log, progress);
  // One node may refuse a rank, a shape and a type in turn.
  if (reached > best || (reached == best && !leadTrial &&
                         trial->errors.front().code != errors.front().code)) {
    lead = {{message.str()}, change};
    leadTrial = std::move(trial);
  }
  return false;
}

bool Doctor::offer(Repair &repair, function_ref<std::string()> describe) {
  Change change;
  change.repair = &repair;
  if (!cures(attempt(change).get()) || repair.made.empty())
    return false;
  remedies.push_back({{describe()}, {}, repair.made});
  return true;
}

bool Doctor::followLead() {
  std::unique_ptr<Trial> trial = std::move(leadTrial);
  if (!trial)
    return false;
  ImportOptions changed = combine(options, lead.change);
  Doctor next(clinic, trial->errors, changed, trial->log, trial->progress);
  for (Cure &cure : next.run()) {
    if (cure.advice.front() != lead.advice.front())
      cure.advice.insert(cure.advice.begin(), lead.advice.front());
    cure.change = combine(lead.change, cure.change);
    remedies.push_back(std::move(cure));
  }
  return !remedies.empty();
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

//===----------------------------------------------------------------------===//
// Types and values
//===----------------------------------------------------------------------===//

bool Doctor::tryElementTypes() {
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
  return !remedies.empty();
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
      if (offer(change, (errors.front().isWarning()
                             ? "it runs as at inference if "
                             : "the rest of the model works if ") +
                            quote(input.name) + " is " + value))
        return true;
    }
  }
  Change change;
  change.inference = true;
  return !options.inference &&
         offer(change, errors.front().isWarning()
                           ? "run it as at inference"
                           : "the model works for inference");
}

/// TensorFlow's `is_training` often has no shape. Only a boolean can be false.
bool Doctor::tryUnrankedSwitch() {
  const Finding &error = errors.front();
  if ((error.kind != "Placeholder" && error.kind != "input") ||
      options.bindings.contains(error.node))
    return false;
  Change change;
  change.bindings[error.node] = "false";
  return offer(change, quote(error.node) + " is a switch, which can be fixed");
}

std::vector<Cure> Doctor::run() {
  switch (errors.front().code) {
  case Code::ShapeMismatch:
    (void)(trySliceBounds() || tryLayouts() || followLead() || trySizes() ||
           tryOtherSide() || tryDeclaredShapes() || tryModes());
    break;
  case Code::RankMismatch:
    (void)(tryRanks() || followLead() || tryDeclaredShapes() || tryModes());
    break;
  case Code::TypeMismatch:
    (void)(tryElementTypes() || followLead());
    break;
  case Code::NotConstant:
    tryBinding(errors.front().message, {});
    break;
  case Code::Unsupported:
  case Code::UnsupportedOp:
  case Code::TrainingMode:
    tryModes();
    break;
  case Code::BadFlag:
    tryUnrankedSwitch();
    break;
  case Code::EmptyResult:
    trySliceBounds();
    break;
  default:
    break;
  }
  return std::move(remedies);
}

static Remedy describe(const Cure &cure, const ImportLog &log) {
  Remedy remedy{llvm::join(cure.advice, "; also, "), spellFlags(cure.change),
                cure.edits};
  if (overrulesModel(cure.change, log))
    remedy.message.insert(0, "if the nodes and weights are right, the model "
                             "declares a wrong shape; ");
  if (!remedy.flags.empty())
    remedy.message +=
        ": " + llvm::join(llvm::map_range(remedy.flags, showFlag), " ");
  return remedy;
}

void addRemedies(std::vector<Finding> &errors, ArrayRef<Finding> warnings,
                 const ImportOptions &options, const ImportLog &log,
                 size_t progress, Importer importer) {
  if (errors.empty())
    return;
  Clinic clinic{importer, warnings};
  std::vector<Cure> cures =
      Doctor(clinic, errors, options, log, progress).run();
  Finding &first = errors.front();
  for (const Cure &cure : cures)
    first.remedies.push_back(describe(cure, log));
  // A list of unsupported ops is of use even if a flag can avoid them.
  if (cures.empty() || first.code == Code::UnsupportedOp)
    return;
  if (cures.front().advice.size() == 1)
    errors.erase(errors.begin() + 1, errors.end());
  // With the cause known, the attributes on the way are beside the point.
  if (!overrulesModel(cures.front().change, log))
    std::erase_if(first.notes, [](auto &note) { return note.trace.empty(); });
}

void addRemedies(std::vector<Finding> &warnings, const ImportOptions &options,
                 const ImportLog &log, Importer importer) {
  // A valid model should not wait long for this.
  constexpr int kMaxAdvised = 3;
  Clinic clinic{importer, warnings};
  int advised = 0;
  for (Finding &warning : warnings) {
    bool isCurable = warning.code == Code::TrainingMode ||
                     (warning.code == Code::EmptyResult &&
                      StringRef(warning.kind).contains("Slice"));
    if (isCurable && advised++ < kMaxAdvised)
      for (const Cure &cure :
           Doctor(clinic, warning, options, log, log.tensors.size()).run())
        warning.remedies.push_back(describe(cure, log));
  }
}

} // namespace plumb

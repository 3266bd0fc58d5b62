// Runs the trials for each kind of finding, and tries other types and values.

#include "plumb/Explain/Remedies.h"

#include "Doctor.h"
#include "plumb/Explain/Flags.h"
#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace plumb::remedy {

/// Each trial reads the model again.
constexpr int kMaxTrials = 32;
/// The largest input that a value is made up for.
constexpr int64_t kMaxBoundElements = 16;

//===----------------------------------------------------------------------===//
// Trials
//===----------------------------------------------------------------------===//

ImportOptions combine(ImportOptions options, const Change &change) {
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

bool overrulesModel(const Change &change, const ImportLog &log) {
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

} // namespace plumb::remedy

using namespace plumb;
using namespace plumb::remedy;

void plumb::addRemedies(std::vector<Finding> &errors,
                        ArrayRef<Finding> warnings,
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

void plumb::addRemedies(std::vector<Finding> &warnings,
                        const ImportOptions &options, const ImportLog &log,
                        Importer importer) {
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

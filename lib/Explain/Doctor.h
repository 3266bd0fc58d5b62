// The search for remedies. Each `try` function offers the changes of one kind
// that are worth a trial, and returns whether one has cured the model.

#ifndef PLUMB_LIB_EXPLAIN_DOCTOR_H
#define PLUMB_LIB_EXPLAIN_DOCTOR_H

#include "SizeSearch.h"
#include "Trial.h"

namespace plumb::remedy {

using Input = ImportLog::Input;
/// Flags to add, as import options.
using Change = ImportOptions;

ImportOptions combine(ImportOptions options, const Change &change);
/// Whether `change` gives up an extent that the model fixes, and that it has.
bool overrulesModel(const Change &change, const ImportLog &log);

/// What all the searches for one model share.
struct Clinic {
  Importer importer;
  /// Those of the first import.
  llvm::ArrayRef<Finding> warnings;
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
  Doctor(Clinic &clinic, llvm::ArrayRef<Finding> errors,
         const ImportOptions &options, const ImportLog &log, size_t progress)
      : clinic(clinic), errors(errors), options(options), log(log),
        progress(progress) {}

  std::vector<Cure> run();

private:
  /// Null once the trials are used up.
  std::unique_ptr<Trial> attempt(const Change &change);
  bool cures(const Trial *trial) const;
  /// Keeps the change as a remedy if it cures the model, or else as the lead if
  /// it gets further than any before it.
  bool offer(const Change &change, const llvm::Twine &message);
  bool offer(Repair &repair, llvm::function_ref<std::string()> describe);
  /// Looks for what cures the model together with the lead. An image as a
  /// library loads it may have the wrong rank, layout, size and type at once.
  bool followLead();

  /// What a flag must say to leave `input` as it is.
  InputShape getCurrent(const Input &input) const;
  Change reshape(const Input &input, llvm::ArrayRef<InputExtent> extents) const;
  llvm::SmallVector<const TraceStep *> getSteps() const;
  /// Those that the traces lead to, or all if they lead to none.
  llvm::SmallVector<const Input *> getSuspects() const;

  bool trySliceBounds();
  bool tryLayouts(llvm::ArrayRef<const Input *> alike);
  bool tryLayouts();
  bool tryRanks();
  bool tryDeclaredShapes();
  bool trySizes();
  bool tryOtherSide();
  bool trySizes(llvm::ArrayRef<OpenAxis> axes);
  void tryFreeBatch(int64_t oldBatch, int64_t newBatch);
  bool tryElementTypes();
  bool tryBinding(llvm::StringRef message, Change change);
  bool tryModes();
  bool tryUnrankedSwitch();

  Clinic &clinic;
  llvm::ArrayRef<Finding> errors;
  const ImportOptions &options;
  const ImportLog &log;
  size_t progress;
  std::vector<Cure> remedies;
  Cure lead;
  std::unique_ptr<Trial> leadTrial;
};

} // namespace plumb::remedy

#endif // PLUMB_LIB_EXPLAIN_DOCTOR_H

// One more import of a model, with other flags or an edit.

#ifndef PLUMB_LIB_EXPLAIN_TRIAL_H
#define PLUMB_LIB_EXPLAIN_TRIAL_H

#include "plumb/Explain/Remedies.h"

namespace plumb {

/// Has a context of its own, since a context never frees the weights.
class Trial {
public:
  Trial(Importer importer, ImportOptions options);

  /// Null if the import has failed.
  mlir::ModuleOp getModule() const { return module.get(); }

  std::vector<Finding> errors, warnings;
  ImportLog log;
  /// How many tensors the log had at the first error.
  size_t progress = 0;

private:
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

} // namespace plumb

#endif // PLUMB_LIB_EXPLAIN_TRIAL_H

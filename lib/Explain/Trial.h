// One more import of a model, with other flags or an edit.

#ifndef PLUMB_LIB_EXPLAIN_TRIAL_H
#define PLUMB_LIB_EXPLAIN_TRIAL_H

#include "plumb/Dialect/Plumb/IR/Rule.h"
#include "plumb/Explain/Remedies.h"

namespace plumb {

/// Has a context of its own, since a context never frees the weights.
class Trial {
public:
  Trial(Importer importer, const ImportOptions &options);

  bool hasPassed() const { return bool(module); }
  /// What a run would check of the inputs' extents, outside branches and loops.
  std::vector<Condition> getConditions() const;

  std::vector<Finding> errors, warnings;

private:
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

} // namespace plumb

#endif // PLUMB_LIB_EXPLAIN_TRIAL_H

// Looks for changes that cure a model's errors. A remedy is offered only after
// the model has been imported again with it, and has passed.

#ifndef PLUMB_EXPLAIN_REMEDIES_H
#define PLUMB_EXPLAIN_REMEDIES_H

#include "plumb/Explain/Finding.h"

#include "mlir/IR/BuiltinOps.h"

namespace plumb {

using Importer = llvm::function_ref<mlir::OwningOpRef<mlir::ModuleOp>(
    mlir::MLIRContext *, const ImportOptions &)>;

/// Adds remedies to the first of `errors`, which an import with `options` gave,
/// along with `warnings` and `log`. A remedy cures them all. If it is a single
/// change they had one cause, and the others are dropped. `progress` is how
/// many tensors the log had at the first error.
void addRemedies(std::vector<Finding> &errors, llvm::ArrayRef<Finding> warnings,
                 const ImportOptions &options, const ImportLog &log,
                 size_t progress, Importer importer);

/// The same for the warnings of an import that has succeeded.
void addRemedies(std::vector<Finding> &warnings, const ImportOptions &options,
                 const ImportLog &log, Importer importer);

} // namespace plumb

#endif // PLUMB_EXPLAIN_REMEDIES_H

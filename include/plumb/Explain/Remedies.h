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
/// along with `warnings` and `log`. If one change cures them all they had one
/// cause, and the others are dropped.
void addRemedies(std::vector<Finding> &errors, llvm::ArrayRef<Finding> warnings,
                 const ImportOptions &options, const ImportLog &log,
                 Importer importer);

} // namespace plumb

#endif // PLUMB_EXPLAIN_REMEDIES_H

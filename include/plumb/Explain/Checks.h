// Explains what a valid model leaves for each run to check.

#ifndef PLUMB_EXPLAIN_CHECKS_H
#define PLUMB_EXPLAIN_CHECKS_H

#include "mlir/IR/BuiltinOps.h"

namespace plumb {

/// What every run requires of the inputs' open extents, each with a node that
/// needs it: "'join' (Concat): height must be a multiple of 32".
std::vector<std::string> describeRequirements(mlir::ModuleOp module);

/// Makes each open requirement a `plumb.require`, whose message has the notes
/// that an error would have. They are made before any pass has moved an axis.
void explainChecks(mlir::ModuleOp module);

} // namespace plumb

#endif // PLUMB_EXPLAIN_CHECKS_H

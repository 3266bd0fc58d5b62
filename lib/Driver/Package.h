// Collects what an artifact holds beside its code.

#ifndef PLUMB_LIB_DRIVER_PACKAGE_H
#define PLUMB_LIB_DRIVER_PACKAGE_H

#include "plumb/Driver/Pipeline.h"

namespace plumb {

/// `element` may have lost its sign.
runtime::ElementType getRuntimeType(mlir::Type element, bool isUnsigned);

/// The metadata and the weights of a scheduled module.
mlir::FailureOr<CompiledModel> describeModel(mlir::ModuleOp module,
                                             const Target &target);

} // namespace plumb

#endif // PLUMB_LIB_DRIVER_PACKAGE_H

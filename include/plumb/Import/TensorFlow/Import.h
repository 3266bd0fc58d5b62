// Imports TensorFlow models into the `plumb` dialect.
//
// The result has one `func.func @main`, with `plumb.name` on each argument and
// result. It is null after errors, which are reported as MLIR diagnostics at
// the location of their node.

#ifndef PLUMB_IMPORT_TENSORFLOW_IMPORT_H
#define PLUMB_IMPORT_TENSORFLOW_IMPORT_H

#include "plumb/Import/Options.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace plumb {

/// Whether `path` is a GraphDef, a checkpoint, a SavedModel, a TF.js graph
/// model or a folder. Where its contents do not tell, its name does.
bool isTensorFlowPath(llvm::StringRef path);

/// Imports any of those. Weights stay mapped for as long as `context` lives.
mlir::OwningOpRef<mlir::ModuleOp>
importTensorFlow(llvm::StringRef path, mlir::MLIRContext *context,
                 const ImportOptions &options);

/// Imports a GraphDef in protobuf's text format.
mlir::OwningOpRef<mlir::ModuleOp>
importTensorFlowText(llvm::StringRef text, mlir::MLIRContext *context,
                     const ImportOptions &options);

/// The op types that can be imported, sorted.
std::vector<llvm::StringRef> getSupportedTensorFlowOps();

} // namespace plumb

#endif // PLUMB_IMPORT_TENSORFLOW_IMPORT_H

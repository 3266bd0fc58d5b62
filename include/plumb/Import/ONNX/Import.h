// Imports ONNX models into the `plumb` dialect.
//
// The result has one `func.func @main`, with `plumb.name` on each argument and
// result. It is null after errors, which are reported as MLIR diagnostics at
// the location of their node.

#ifndef PLUMB_IMPORT_ONNX_IMPORT_H
#define PLUMB_IMPORT_ONNX_IMPORT_H

#include "plumb/Import/Options.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace plumb {

/// A file whose name ends so is in ONNX's text syntax.
inline constexpr llvm::StringLiteral kONNXTextExtension = ".onnxtxt";

/// On the first of the arguments or results that stand for a "sequence", an
/// "optional" or an "optional_sequence", this says which.
inline constexpr llvm::StringLiteral kContainerAttr = "plumb.container";

/// Imports a file. External data stays mapped for as long as `context` lives.
mlir::OwningOpRef<mlir::ModuleOp> importONNX(llvm::StringRef path,
                                             mlir::MLIRContext *context,
                                             const ImportOptions &options);

/// A model in memory.
struct ONNXBytes {
  llvm::StringRef bytes;
  bool isText = false;
  /// The file that the bytes are from. Without it, there may be no external
  /// data.
  std::optional<std::string> path;
};

mlir::OwningOpRef<mlir::ModuleOp> importONNX(const ONNXBytes &source,
                                             mlir::MLIRContext *context,
                                             const ImportOptions &options);

/// The op types of ONNX's default domain that have a handler, sorted. One that
/// ONNX defines by a function needs none.
std::vector<llvm::StringRef> getSupportedONNXOps();

} // namespace plumb

#endif // PLUMB_IMPORT_ONNX_IMPORT_H

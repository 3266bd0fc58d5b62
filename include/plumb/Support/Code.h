// The kinds of errors and warnings. Their names are stable, and docs/errors.md
// has an example of each.

#ifndef PLUMB_SUPPORT_CODE_H
#define PLUMB_SUPPORT_CODE_H

#include "mlir/IR/Diagnostics.h"

namespace plumb {

enum class Code : uint8_t {
  ShapeMismatch,
  RankMismatch,
  TypeMismatch,
  /// A node or a graph breaks its format's rules, whatever its operands are.
  InvalidModel,
  NotConstant,
  UnsupportedOp,
  /// The model is valid, but uses an op in a way that Plumb cannot compile.
  Unsupported,
  UnknownName,
  /// An import flag is missing, or does not suit the model.
  BadFlag,
  BadFile,
  Limit,
  Internal,
  // Warnings.
  EmptyResult,
  TrainingMode,
  FailingPath,
  Suspicious,
};

/// "shape-mismatch".
llvm::StringRef getName(Code code);

void setCode(mlir::Diagnostic &diagnostic, Code code);
/// Without a code, an error is `InvalidModel` and a warning `Suspicious`.
Code getCode(mlir::Diagnostic &diagnostic);

/// Starts an error, or a warning if `code` is that of one.
mlir::InFlightDiagnostic emit(mlir::Location loc, Code code);

} // namespace plumb

#endif // PLUMB_SUPPORT_CODE_H

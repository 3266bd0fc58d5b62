// Names the codes, and carries one in a diagnostic's metadata.

#include "plumb/Support/Code.h"

using namespace mlir;

namespace plumb {

StringRef getName(Code code) {
  static constexpr std::array kNames = {
      "shape-mismatch", "rank-mismatch",  "type-mismatch", "invalid-model",
      "not-constant",   "unsupported-op", "unsupported",   "unknown-name",
      "bad-flag",       "bad-file",       "limit",         "internal",
      "empty-result",   "training-mode",  "failing-path",  "suspicious"};
  static_assert(kNames.size() == size_t(Code::Suspicious) + 1);
  return kNames[size_t(code)];
}

void setCode(Diagnostic &diagnostic, Code code) {
  diagnostic.getMetadata().assign(1, DiagnosticArgument(unsigned(code)));
}

Code getCode(Diagnostic &diagnostic) {
  if (!diagnostic.getMetadata().empty())
    return Code(diagnostic.getMetadata().front().getAsUnsigned());
  return diagnostic.getSeverity() == DiagnosticSeverity::Error
             ? Code::InvalidModel
             : Code::Suspicious;
}

InFlightDiagnostic emit(Location loc, Code code) {
  InFlightDiagnostic diagnostic =
      code < Code::EmptyResult ? emitError(loc) : emitWarning(loc);
  setCode(*diagnostic.getUnderlyingDiagnostic(), code);
  return diagnostic;
}

} // namespace plumb

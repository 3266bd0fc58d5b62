// Imports and verifies a model, and checks how the importer ended.

#include "Models.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

bool plumb::fuzz::importerAccepts(Importer importer, const std::string &path) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  std::string errors;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      errors += diagnostic.str() + "\n";
  });
  OwningOpRef<ModuleOp> module = importer(path, &context, {});
  if (!module) {
    expect(!errors.empty(), "a refusal gives its reason");
    return false;
  }
  bool isValid = succeeded(verify(*module));
  expect(isValid && errors.empty(), "an imported model is valid: " + errors);
  return true;
}

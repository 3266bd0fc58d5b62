// Imports a model again, and keeps what it reports.

#include "Trial.h"

using namespace mlir;

namespace plumb {

Trial::Trial(Importer importer, ImportOptions options) {
  options.log = &log;
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    Finding finding(diagnostic);
    if (errors.empty())
      progress = log.tensors.size();
    (finding.isWarning() ? warnings : errors).push_back(std::move(finding));
  });
  module = importer(&context, options);
}

} // namespace plumb

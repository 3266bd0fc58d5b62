// The form that `--format=json` prints, and that Python reads. docs/errors.md
// describes it.

#ifndef PLUMB_DRIVER_JSON_H
#define PLUMB_DRIVER_JSON_H

#include "plumb/Driver/Compiler.h"

namespace plumb {

/// All that one command has to say.
struct Outcome {
  std::vector<Finding> errors, warnings;
  std::variant<std::monostate, CheckReport, std::vector<InnerTensor>,
               runtime::Metadata>
      result;
};

std::string toJSON(const Outcome &outcome);
/// An array.
std::string toJSON(llvm::ArrayRef<Finding> findings);

} // namespace plumb

#endif // PLUMB_DRIVER_JSON_H

// Reports the names in flags that a model does not have.

#ifndef PLUMB_IMPORT_NAMES_H
#define PLUMB_IMPORT_NAMES_H

#include "plumb/Import/Options.h"

#include "mlir/IR/Location.h"
#include "llvm/ADT/StringMap.h"

namespace plumb {

struct ModelNames {
  /// All that a flag may give, and those of them that are declared inputs.
  std::vector<llvm::StringRef> tensors, inputs;
  /// The first result of each node that has a name of its own.
  llvm::StringMap<llvm::StringRef> nodes;

  /// Reports each name in `options` that is not `isKnown`, with what was
  /// probably meant, and then throws.
  void check(mlir::Location loc, const ImportOptions &options,
             llvm::function_ref<bool(llvm::StringRef)> isKnown) const;
};

} // namespace plumb

#endif // PLUMB_IMPORT_NAMES_H

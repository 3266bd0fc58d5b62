// What the fuzz targets of the importers share.

#ifndef PLUMB_TEST_FUZZ_MODELS_H
#define PLUMB_TEST_FUZZ_MODELS_H

#include "Harness.h"

#include "plumb/Import/Options.h"

#include "google/protobuf/message.h"
#include "mlir/IR/BuiltinOps.h"

namespace plumb::fuzz {

using Importer = mlir::OwningOpRef<mlir::ModuleOp> (*)(llvm::StringRef path,
                                                       mlir::MLIRContext *,
                                                       const ImportOptions &);

/// Whether the model at `path` is imported. If so it must verify, and if not
/// there must be an error.
bool importerAccepts(Importer importer, const std::string &path);

// Each target defines the rest, for the mutator.

struct Schema {
  /// Null for plain bytes.
  const google::protobuf::Message *prototype = nullptr;
  bool isJSON = false;
};

/// Of the input's part with this index; see `splitParts`.
Schema getSchema(size_t part);

std::vector<llvm::StringRef> getOpTypes();

} // namespace plumb::fuzz

#endif // PLUMB_TEST_FUZZ_MODELS_H

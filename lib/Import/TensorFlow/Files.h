// Finds and parses a model's files, whatever their format.

#ifndef PLUMB_LIB_IMPORT_TENSORFLOW_FILES_H
#define PLUMB_LIB_IMPORT_TENSORFLOW_FILES_H

#include "PlumbTensorFlow.pb.h"

#include "plumb/Import/Files.h"

namespace plumb::tf_import {

struct ModelFiles {
  /// Constants refer to its bytes, and keep it alive.
  std::shared_ptr<proto::MetaGraphDef> meta =
      std::make_shared<proto::MetaGraphDef>();
  /// The prefix of the files with the variables; empty for a frozen graph.
  std::string checkpoint;
};

ModelFiles readModel(TensorBuilder &builder, llvm::StringRef path);
ModelFiles readTextGraph(TensorBuilder &builder, llvm::StringRef text);
/// Reads a TF.js graph model, and puts its weights into its `Const` nodes.
ModelFiles readWebModel(TensorBuilder &builder, llvm::StringRef path);

inline constexpr llvm::StringLiteral kDefaultSignature = "serving_default";

} // namespace plumb::tf_import

#endif // PLUMB_LIB_IMPORT_TENSORFLOW_FILES_H

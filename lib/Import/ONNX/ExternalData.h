// The files beside a model that hold its tensors' data.

#ifndef PLUMB_LIB_IMPORT_ONNX_EXTERNALDATA_H
#define PLUMB_LIB_IMPORT_ONNX_EXTERNALDATA_H

#include "plumb/Import/TensorBuilder.h"

#include "onnx/onnx_pb.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MemoryBuffer.h"

namespace plumb::onnx_import {

/// Bytes of a mapped file, which stay valid as long as `file` is held.
struct MappedBytes {
  llvm::StringRef bytes;
  std::shared_ptr<llvm::MemoryBuffer> file;
};

class ExternalData {
public:
  /// A model that comes from no file can have no external data.
  ExternalData(TensorBuilder &builder, std::optional<std::string> modelPath)
      : builder(builder), modelPath(std::move(modelPath)) {}

  /// The data that `proto` refers to: `size` bytes, unless it states a length.
  MappedBytes map(const onnx::TensorProto &proto, uint64_t size);

private:
  std::shared_ptr<llvm::MemoryBuffer> mapFile(llvm::StringRef location);

  TensorBuilder &builder;
  std::optional<std::string> modelPath;
  llvm::StringMap<std::shared_ptr<llvm::MemoryBuffer>> files;
};

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_EXTERNALDATA_H

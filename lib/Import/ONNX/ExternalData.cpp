// Finds a tensor's bytes in its external file.

#include "ExternalData.h"

#include "plumb/Import/Files.h"
#include "plumb/Support/Source.h"

using namespace mlir;

namespace plumb::onnx_import {

std::shared_ptr<llvm::MemoryBuffer> ExternalData::mapFile(StringRef location) {
  builder.require(modelPath.has_value(), Code::BadFile,
                  "the data is in the file {0}, so the model must be imported "
                  "from its own file",
                  quote(location));
  std::shared_ptr<llvm::MemoryBuffer> &file = files[location];
  if (!file)
    file = mapWeightsBeside(builder, *modelPath, location, "the external data");
  return file;
}

MappedBytes ExternalData::map(const onnx::TensorProto &proto, uint64_t size) {
  StringRef location;
  uint64_t offset = 0, length = size;
  for (const onnx::StringStringEntryProto &entry : proto.external_data()) {
    StringRef key = entry.key(), value = entry.value();
    if (key == "location")
      location = value;
    else if (key == "offset" || key == "length")
      builder.require(
          !value.getAsInteger(10, key == "offset" ? offset : length),
          Code::BadFile, "the {0} of external data must be a size, but is {1}",
          key, quote(value));
  }
  std::shared_ptr<llvm::MemoryBuffer> file = mapFile(location);
  uint64_t total = file->getBufferSize();
  if (offset > total || length > total - offset)
    failAsCutShort(builder, location, total, "this tensor");
  return {file->getBuffer().substr(offset, length), file};
}

} // namespace plumb::onnx_import

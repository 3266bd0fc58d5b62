// Maps external data, and keeps a model from reading files that are not its
// own.

#include "ExternalData.h"

#include "plumb/Import/Files.h"
#include "plumb/Support/Source.h"

#include <filesystem>

using namespace mlir;
namespace fs = std::filesystem;

namespace plumb::onnx_import {

/// Both paths are canonical. An empty `folder` holds nothing.
static bool holds(const fs::path &folder, const fs::path &file) {
  return !folder.empty() &&
         std::ranges::mismatch(folder, file).in1 == folder.end();
}

std::string ExternalData::resolve(StringRef location) const {
  builder.require(modelPath.has_value(), Code::BadFile,
                  "the data is in the file {0}, so the model must be imported "
                  "from its own file",
                  quote(location));
  fs::path relative = fs::path(location.str()).lexically_normal();
  builder.require(!relative.empty() && !location.contains('\0') &&
                      relative.is_relative() && *relative.begin() != "..",
                  Code::BadFile,
                  "external data must lie in the model's folder, but is {0}",
                  quote(location));
  std::error_code error;
  fs::path model = fs::absolute(*modelPath, error);
  fs::path named = model.parent_path() / relative;
  fs::path file = fs::canonical(named, error);
  builder.require(fs::is_regular_file(file, error), Code::BadFile,
                  "the data is in {0}, but there is no such file; a model's "
                  "files must be copied together",
                  quote(named.native()));
  // A model that is a link has a second folder, as in Hugging Face's cache.
  builder.require(
      holds(fs::canonical(model.parent_path(), error), file) ||
          holds(fs::canonical(model, error).parent_path(), file),
      Code::BadFile,
      "external data must lie in the model's folder, but {0} leads to {1}",
      quote(location), quote(file.native()));
  return file;
}

std::shared_ptr<llvm::MemoryBuffer> ExternalData::mapFile(StringRef location) {
  std::shared_ptr<llvm::MemoryBuffer> &file = files[location];
  if (file)
    return file;
  return file = mapWeights(builder, resolve(location), "the external data");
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

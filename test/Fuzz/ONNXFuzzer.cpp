// An input is a model, binary or text, and then the external data file "data".

#include "Models.h"

#include "plumb/Import/ONNX/Import.h"

#include "onnx/onnx_pb.h"

using namespace plumb;

bool fuzz::fuzzOne(std::string_view input) {
  std::vector<std::string_view> parts = splitParts(input, 2);
  writeScratch("data", parts[1]);
  const char *name = input.starts_with('<') ? "model.onnxtxt" : "model.onnx";
  return importerAccepts(importONNX, writeScratch(name, parts[0]));
}

fuzz::Schema fuzz::getSchema(size_t part) {
  return {part == 0 ? &onnx::ModelProto::default_instance() : nullptr};
}

std::vector<llvm::StringRef> fuzz::getOpTypes() {
  return getSupportedONNXOps();
}

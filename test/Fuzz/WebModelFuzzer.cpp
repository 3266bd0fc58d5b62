// An input is the model.json of TF.js, and then the shards "a.bin" and "b.bin".

#include "Models.h"
#include "PlumbTensorFlow.pb.h"

#include "plumb/Import/TensorFlow/Import.h"

using namespace plumb;
namespace proto = tf_import::proto;

bool fuzz::fuzzOne(std::string_view input) {
  std::vector<std::string_view> parts = splitParts(input, 3);
  writeScratch("a.bin", parts[1]);
  writeScratch("b.bin", parts[2]);
  return importerAccepts(importTensorFlow,
                         writeScratch("model.json", parts[0]));
}

fuzz::Schema fuzz::getSchema(size_t part) {
  return {part == 0 ? &proto::WebModel::default_instance() : nullptr,
          /*isJSON=*/true};
}

std::vector<llvm::StringRef> fuzz::getOpTypes() {
  return getSupportedTensorFlowOps();
}

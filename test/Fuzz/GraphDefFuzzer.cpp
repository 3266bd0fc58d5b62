// An input is a GraphDef, binary or text.

#include "Models.h"
#include "PlumbTensorFlow.pb.h"

#include "plumb/Import/TensorFlow/Import.h"

using namespace plumb;
namespace proto = tf_import::proto;

bool fuzz::fuzzOne(std::string_view input) {
  return importerAccepts(importTensorFlow, writeScratch("model.pb", input));
}

fuzz::Schema fuzz::getSchema(size_t) {
  return {&proto::GraphDef::default_instance()};
}

std::vector<llvm::StringRef> fuzz::getOpTypes() {
  return getSupportedTensorFlowOps();
}

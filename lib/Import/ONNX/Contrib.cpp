// Handlers of the fused float ops that onnxruntime's optimisers write, other
// than attention and normalisations.

#include "Schemas.h"

using namespace mlir;

namespace plumb::onnx_import {

static Tensor addBias(Node &node) {
  Tensor x = node.input(), bias = node.optionalInput(1);
  return bias ? x + alongAxis(bias, x, -1) : x;
}

static Tensor quickGelu(Node &node) {
  return node.input() * sigmoid(node.input() * node.getFloat("alpha"));
}

void addContribHandlers(HandlerTable &table) {
  auto exact = [](Node &node) { return gelu(addBias(node)); };
  declare(table, "com.microsoft::Gelu", {"X:float"}, exact);
  declare(table, "com.microsoft::BiasGelu", {"A:float B:float"}, exact);
  declare(table, "com.microsoft::FastGelu", {"X:float bias?:float"},
          [](Node &node) { return geluByTanh(addBias(node)); });
  declare(table, "com.microsoft::QuickGelu", {"X:float", "alpha:float=1.702"},
          quickGelu);
}

} // namespace plumb::onnx_import

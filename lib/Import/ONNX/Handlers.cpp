// The table of all handlers, and the ops that only give a graph its structure.

#include "Node.h"

#include "plumb/Import/ONNX/Import.h"

using namespace mlir;

namespace plumb::onnx_import {

static Tensor constant(Node &node) {
  for (StringRef name :
       {"value", "value_float", "value_floats", "value_int", "value_ints",
        "value_string", "value_strings", "sparse_value"})
    if (node.has(name))
      return node.find(name);
  node.builder.fail({}, "no attribute gives the value");
}

static Tensors branch(Node &node) {
  return node.importGraph(node.getNumber("cond") != 0 ? "then_branch"
                                                      : "else_branch");
}

const HandlerTable &getHandlers() {
  static const HandlerTable handlers = [] {
    HandlerTable table;
    table["Constant"] = constant;
    table["Identity"] = [](Node &node) { return node.input(); };
    table["If"] = branch;
    // ONNX defines these by bodies that need only supported ops.
    for (StringRef op :
         {"AffineGrid", "BlackmanWindow", "CausalConvWithState",
          "CenterCropPad", "HammingWindow", "HannWindow",
          "MeanVarianceNormalization", "NegativeLogLikelihoodLoss",
          "RotaryEmbedding", "Shrink", "SoftmaxCrossEntropyLoss"})
      table[op] = &Node::expand;
    addAttentionHandlers(table);
    addContribAttentionHandlers(table);
    addContribHandlers(table);
    addElementwiseHandlers(table);
    addMovementHandlers(table);
    addNormalizationHandlers(table);
    addRecurrentHandlers(table);
    addReductionHandlers(table);
    addSpatialHandlers(table);
    return table;
  }();
  return handlers;
}

} // namespace plumb::onnx_import

std::vector<StringRef> plumb::getSupportedONNXOps() {
  auto names = onnx_import::getHandlers().keys();
  std::vector<StringRef> sorted(names.begin(), names.end());
  std::erase_if(sorted, [](StringRef key) { return key.contains("::"); });
  llvm::sort(sorted);
  return sorted;
}

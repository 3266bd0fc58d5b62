// The table of all handlers that take only tensors, and that of Constant.

#include "FlowNode.h"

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

const HandlerTable &getHandlers() {
  static const HandlerTable handlers = [] {
    HandlerTable table;
    table["Constant"] = constant;
    addAttentionHandlers(table);
    addClassicalHandlers(table);
    addElementwiseHandlers(table);
    addMovementHandlers(table);
    addNormalizationHandlers(table);
    addPackedBlockHandlers(table);
    addRandomHandlers(table);
    addRecurrentHandlers(table);
    addQuantizationHandlers(table);
    addReductionHandlers(table);
    addResizeHandlers(table);
    addSamplingHandlers(table);
    addSerialHandlers(table);
    addSignalHandlers(table);
    addSpatialHandlers(table);
    addTrainingHandlers(table);
    // Some of these reuse a handler from above.
    addContribAttentionHandlers(table);
    addContribHandlers(table);
    return table;
  }();
  return handlers;
}

} // namespace plumb::onnx_import

std::vector<StringRef> plumb::getSupportedONNXOps() {
  auto names = onnx_import::getHandlers().keys();
  std::vector<StringRef> sorted(names.begin(), names.end());
  llvm::append_range(sorted, onnx_import::getFlowHandlers().keys());
  llvm::sort(sorted);
  return sorted;
}

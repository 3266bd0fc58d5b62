// Reads the inputs of a node that takes more than tensors.

#include "FlowNode.h"

using namespace mlir;

namespace plumb::onnx_import {

FlowNode::FlowNode(Scope &scope, onnx::NodeProto &proto,
                   const onnx::OpSchema &schema, Data data)
    : Node(scope, proto, schema,
           llvm::map_to_vector<4>(
               data, [](const Datum &each) { return each.tensor; })),
      data(std::move(data)) {}

const Datum &FlowNode::getDatum(size_t index) const {
  builder.require(index < data.size() && data[index], {},
                  "input {0} is missing", index);
  return data[index];
}

Tensor FlowNode::findTensor(size_t index) const {
  return index < data.size() && data[index] ? getTensor(index) : Tensor();
}

Tensor FlowNode::getTensor(size_t index) const {
  return getDatum(index).toTensor("input " + Twine(index));
}

Sequence FlowNode::getSequence(size_t index) const {
  return getDatum(index).toSequence("input " + Twine(index));
}

onnx::GraphProto &FlowNode::getGraph(StringRef name) const {
  return *findOwn(name)->mutable_g();
}

const FlowHandlerTable &getFlowHandlers() {
  static const FlowHandlerTable handlers = [] {
    FlowHandlerTable table;
    addContainerHandlers(table);
    addControlHandlers(table);
    return table;
  }();
  return handlers;
}

} // namespace plumb::onnx_import

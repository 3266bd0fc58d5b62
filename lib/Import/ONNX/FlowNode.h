// A node whose values may be sequences or optionals, and its handlers.

#ifndef PLUMB_LIB_IMPORT_ONNX_FLOWNODE_H
#define PLUMB_LIB_IMPORT_ONNX_FLOWNODE_H

#include "Node.h"
#include "Scope.h"

namespace plumb::onnx_import {

class FlowNode : public Node {
public:
  FlowNode(Scope &scope, onnx::NodeProto &proto, const onnx::OpSchema &schema,
           Data data);

  /// Null if it is absent.
  Tensor findTensor(size_t index) const;
  Tensor getTensor(size_t index) const;
  Sequence getSequence(size_t index) const;
  const Datum &getDatum(size_t index) const;
  onnx::GraphProto &getGraph(llvm::StringRef name) const;

  using Node::findOwn;
  using Node::proto;
  using Node::scope;
  const Data data;
};

/// Gives what `rest` makes of the node's outputs. Only if that is null does it
/// give the outputs themselves.
using FlowHandler = std::function<Data(FlowNode &, Rest rest)>;
using FlowHandlerTable = llvm::StringMap<FlowHandler>;

/// The handler of an op that has one path.
inline FlowHandler onOnePath(std::function<Data(FlowNode &)> handler) {
  return [handler = std::move(handler)](FlowNode &node, Rest rest) {
    return proceed(rest, handler(node));
  };
}

const FlowHandlerTable &getFlowHandlers();
void addContainerHandlers(FlowHandlerTable &table);
void addControlHandlers(FlowHandlerTable &table);

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_FLOWNODE_H

// The structure of an ONNX graph: what its nodes read, and in which order.

#ifndef PLUMB_LIB_IMPORT_ONNX_GRAPH_H
#define PLUMB_LIB_IMPORT_ONNX_GRAPH_H

#include "plumb/Import/TensorBuilder.h"
#include "plumb/Support/Source.h"

#include "onnx/onnx_pb.h"
#include "llvm/ADT/StringSet.h"

namespace plumb::onnx_import {

using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using OpsetList = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

bool isDefaultDomain(llvm::StringRef domain);
/// The version of the default domain, if it is listed.
std::optional<int64_t> findOpset(const OpsetList &opsets);

/// The type of the tensors in `type`, which may be a sequence or an optional.
const onnx::TypeProto::Tensor &getTensorProto(const onnx::TypeProto &type);

/// A node without a name goes by its first output's.
SourceNode getSourceNode(const onnx::NodeProto &node);

/// The part of a graph that some tensors depend on.
struct Schedule {
  /// Each after those that it reads from, and otherwise in the graph's order.
  std::vector<onnx::NodeProto *> nodes;
  /// The tensors that are wanted, or that those nodes read.
  llvm::StringSet<> needed;
};

/// Works back from `wanted`, and stops at the tensors that are `given`.
Schedule schedule(TensorBuilder &builder, NodeList &nodes,
                  llvm::ArrayRef<std::string> wanted,
                  const llvm::StringSet<> &given);

/// The element type that the tensor `name` must have, as a
/// `TensorProto::DataType`. It serves where a graph is cut at an inner tensor.
int searchElementType(const onnx::GraphProto &graph, int opset,
                      llvm::StringRef name);

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_GRAPH_H

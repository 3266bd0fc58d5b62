// Imports the nodes of one graph, branch or function body.

#ifndef PLUMB_LIB_IMPORT_ONNX_SCOPE_H
#define PLUMB_LIB_IMPORT_ONNX_SCOPE_H

#include "Graph.h"
#include "TensorData.h"

#include "plumb/Import/ModelBuilder.h"

namespace plumb::onnx_import {

/// What all scopes of a model share.
struct ModelState {
  ModelState(const onnx::ModelProto &proto, ModelBuilder &builder,
             std::optional<std::string> path);

  /// The model's own function that `call` names, or null.
  const onnx::FunctionProto *findFunction(const onnx::NodeProto &call) const;

  ModelBuilder &builder;
  TensorReader reader;
  /// By domain, name and overload.
  std::map<std::array<std::string, 3>, const onnx::FunctionProto *> functions;
  /// The version of each domain that the model lists.
  llvm::StringMap<int> versions;
  /// How many nodes function calls have added.
  int64_t expandedNodes = 0;
};

class Scope {
public:
  Scope(ModelState &model, const OpsetList &opsets, int64_t fallbackOpset);

  /// Picks the nodes that `wanted` needs, short of those tensors that will be
  /// `given`. Reports all that are unsupported.
  void plan(NodeList &nodes, llvm::ArrayRef<std::string> wanted,
            const llvm::StringSet<> &given);
  bool needs(llvm::StringRef name) const { return work.needed.contains(name); }
  /// A null tensor stands for an optional input that is absent.
  void define(llvm::StringRef name, Tensor tensor) { values[name] = tensor; }
  void addInitializers(onnx::GraphProto &graph);
  /// Imports the planned nodes, and returns the tensors that were wanted.
  Tensors run();

  /// The outputs of `node`, from a graph that sees this scope's tensors.
  Tensors importBranch(const onnx::NodeProto &node, onnx::GraphProto &graph);
  /// The outputs of `call`. The nodes of a function that `isBuiltIn` to ONNX
  /// mean nothing to a user, so they take the location of the call.
  Tensors importCall(const onnx::NodeProto &call, onnx::FunctionProto function,
                     llvm::ArrayRef<Tensor> inputs, bool isBuiltIn);

  ModelState &model;
  /// The version of the default domain.
  const int opset;

private:
  mlir::Location locate(const onnx::NodeProto &node) const;
  void reportUnsupported();
  Tensor lookup(llvm::StringRef name);
  void importNode(onnx::NodeProto &node);
  Tensors importOutputs(onnx::NodeProto &node, Tensors inputs);
  /// Plans `inner` for the outputs of `node`, which `names` are there.
  void planInner(Scope &inner, const onnx::NodeProto &node, NodeList &nodes,
                 std::vector<std::string> names,
                 const llvm::StringSet<> &given);

  /// The scope whose tensors a branch can read.
  Scope *parent = nullptr;
  int depth = 0;
  /// Goes before the names of a function's nodes, to tell its calls apart.
  std::string prefix;
  std::optional<mlir::Location> fixedLoc;

  Schedule work;
  std::vector<std::string> wanted;
  llvm::StringMap<Tensor> values;
  /// The results of nodes that have failed, and all that follow from them.
  llvm::StringSet<> failed;
  /// Each becomes a constant when it is first read. A sparse one is null.
  llvm::StringMap<onnx::TensorProto *> initializers;
};

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_SCOPE_H

// Imports the nodes of one graph, or of the body of a node or a function.

#ifndef PLUMB_LIB_IMPORT_ONNX_SCOPE_H
#define PLUMB_LIB_IMPORT_ONNX_SCOPE_H

#include "Flow.h"
#include "Graph.h"
#include "TensorData.h"

#include "plumb/Import/ModelBuilder.h"

#include <variant>

namespace plumb::onnx_import {

class Scope;

/// What all scopes of a model share.
struct ModelState {
  ModelState(const onnx::ModelProto &proto, ModelBuilder &builder,
             std::optional<std::string> path);

  /// The model's own function that `call` names, or null.
  const onnx::FunctionProto *findFunction(const onnx::NodeProto &call) const;

  ModelBuilder &builder;
  TensorReader reader;
  Flow flow;
  /// The model function's block, from which every region can use a constant.
  mlir::Block *entry;
  /// The scope of the model's graph.
  const Scope *root = nullptr;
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
  /// `given`. Notes all that are unsupported.
  void plan(NodeList &nodes, llvm::ArrayRef<std::string> wanted,
            llvm::StringSet<> given);
  bool needs(llvm::StringRef name) const { return work.needed.contains(name); }
  /// A null value stands for an optional input that is absent.
  void define(llvm::StringRef name, Datum datum) {
    values[name] = std::move(datum);
  }
  void addInitializers(onnx::GraphProto &graph);
  /// Imports the planned nodes from `first` on, and gives what `rest` makes of
  /// the values that were wanted.
  Data run(Rest rest, size_t first = 0);

  /// Reading takes the data out of `proto`, so a node that is imported again
  /// gets the constant that was made the first time.
  Tensor readConstant(onnx::TensorProto &proto, llvm::StringRef name);
  /// The dense tensor, which has zeros where `proto` has nothing.
  Tensor readConstant(onnx::SparseTensorProto &proto, llvm::StringRef name);

  // Each of these gives what `rest` makes of the outputs.

  /// Runs a graph that sees this scope's values, for its values of `names`.
  Data importGraph(onnx::GraphProto &graph, const Data &arguments,
                   llvm::ArrayRef<std::string> names, Rest rest);
  /// The same for a graph whose outputs are those of `node`.
  Data importBranch(const onnx::NodeProto &node, onnx::GraphProto &graph,
                    Rest rest);
  /// The nodes of a function that `isBuiltIn` to ONNX mean nothing to a user,
  /// so they take the location of the call.
  Data importCall(const onnx::NodeProto &call, onnx::FunctionProto function,
                  const Data &inputs, bool isBuiltIn, Rest rest);

  ModelState &model;
  /// The version of the default domain.
  const int opset;

private:
  mlir::Location locate(const onnx::NodeProto &node) const;
  /// Null if that version of the node's domain lacks the op.
  const onnx::OpSchema *findSchema(const onnx::NodeProto &node) const;
  int getVersion(const onnx::NodeProto &node) const;
  bool isSupported(const onnx::NodeProto &node) const;
  void noteUnsupported();
  Datum lookup(llvm::StringRef name);
  Data importNode(onnx::NodeProto &node, Rest rest);
  Data importOp(onnx::NodeProto &node, Data inputs, Rest rest);
  /// Defines the node's outputs, or marks them as failed.
  void attemptNode(onnx::NodeProto &node);
  void defineOutputs(const onnx::NodeProto &node, Data outputs);
  /// `names`, but empty for the outputs of `node` that nothing needs.
  std::vector<std::string> keepNeeded(const onnx::NodeProto &node,
                                      std::vector<std::string> names) const;
  void planInner(Scope &inner, NodeList &nodes,
                 llvm::ArrayRef<std::string> names) const;

  /// The scope whose values a node's graph can read.
  Scope *parent = nullptr;
  int depth = 0;
  /// Goes before the names of a function's nodes, to tell its calls apart.
  std::string prefix;
  std::optional<mlir::Location> fixedLoc;

  Schedule work;
  std::vector<std::string> wanted;
  /// The values that no node here computes, even if one could.
  llvm::StringSet<> given;
  llvm::StringMap<Datum> values;
  /// The results of nodes that have failed, and all that follow from them.
  llvm::StringSet<> failed;
  /// Each becomes a constant when it is first read.
  llvm::StringMap<std::variant<onnx::TensorProto *, onnx::SparseTensorProto *>>
      initializers;
  /// Kept by the scope without a parent, which lives as long as the protos.
  llvm::DenseMap<const onnx::TensorProto *, Tensor> constants;
};

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_SCOPE_H

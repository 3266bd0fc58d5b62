// From a TensorFlow model's files to a function that computes its outputs.

#include "plumb/Import/TensorFlow/Import.h"

#include "Interface.h"
#include "Node.h"

#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::tf_import;

/// Notes the unsupported ops in the branches and loops that the import never
/// entered, so that one run lists them all.
static void noteUnreachedFunctions(ModelState &model) {
  llvm::SetVector<const GraphNode *> inner;
  auto enter = [&](StringRef function) {
    if (model.library.contains(function))
      for (Port result : model.getFunction(function).results)
        inner.insert(result.node);
  };
  auto enterAll = [&](const GraphNode &node) {
    for (StringRef name : {"then_branch", "else_branch", "cond", "body"})
      if (const proto::AttrValue *value = node.findAttribute(name))
        enter(value->func().name());
    if (const proto::AttrValue *value = node.findAttribute("branches"))
      for (const auto &branch : value->list().func())
        enter(branch.name());
  };
  for (const GraphNode *node : model.unreached)
    enterAll(*node);
  for (size_t next = 0; next < inner.size(); ++next) {
    const GraphNode *node = inner[next];
    if (!node || node->is({kFedOp, kMissingOp}))
      continue;
    enterAll(*node);
    for (Port input : node->inputs)
      inner.insert(input.node);
    if (!getHandlers().contains(node->op) && !model.unreached.contains(node))
      model.builder.noteUnsupported({node->name, node->op.str(), "", true});
  }
}

static Tensors importOutputs(Scope &scope, ArrayRef<Port> outputs) {
  for (Port port : outputs)
    scope.structure.use(port);
  Data data;
  for (Port port : outputs)
    data.push_back(scope.evaluate(port));
  if (scope.model.builder.hasUnsupported())
    noteUnreachedFunctions(scope.model);
  scope.model.builder.requireNoFaults();
  TensorBuilder &builder = scope.model.builder;
  Tensors results;
  for (auto [port, datum] : llvm::zip(outputs, data)) {
    builder.loc = scope.getLocation(*port.node);
    results.push_back(scope.model.toTensor(datum));
    builder.require(bool(results.back()), Code::Unsupported,
                    "this node has no output {0} that Plumb computes",
                    port.index);
  }
  return results;
}

static OwningOpRef<ModuleOp>
importModel(MLIRContext *context, ImportOptions options,
            function_ref<ModelFiles(TensorBuilder &)> read) try {
  ModelBuilder builder(context, options);
  llvm::scope_exit report([&] { builder.reportUnsupported(); });
  ModelState model(builder, read(builder));
  builder.require(!model.graph.nodes.empty(), Code::BadFile,
                  "this is no TensorFlow graph: it has no nodes");
  Interface interface = cutInterface(model, options);
  if (options.inference)
    rewriteForInference(model.graph);
  else
    findTrainingNodes(model.graph, model.training);

  Scope scope(model, model.graph);
  Tensors inputs = builder.addInputs(llvm::map_to_vector(
      interface.inputs, [](auto &input) { return input.declared; }));
  for (auto [input, tensor] : llvm::zip(interface.inputs, inputs))
    scope.define(*input.node, {tensor});
  Tensors results = importOutputs(scope, interface.outputs);
  for (auto [input, tensor] : llvm::zip(interface.inputs, inputs))
    if (!scope.wasNeeded(*input.node) &&
        !options.inputShapes.contains(input.declared.name))
      builder.dropInput(tensor);
  return builder.finish(interface.outputNames, results);
} catch (const ImportFailure &) {
  return {};
}

OwningOpRef<ModuleOp> plumb::importTensorFlow(StringRef path,
                                              MLIRContext *context,
                                              const ImportOptions &options) {
  return importModel(context, options, [&](TensorBuilder &builder) {
    return readModel(builder, path);
  });
}

OwningOpRef<ModuleOp>
plumb::importTensorFlowText(StringRef text, MLIRContext *context,
                            const ImportOptions &options) {
  return importModel(context, options, [&](TensorBuilder &builder) {
    return readTextGraph(builder, text);
  });
}

// From a TensorFlow model's files to a function that computes its outputs.

#include "plumb/Import/TensorFlow/Import.h"

#include "Inference.h"
#include "Interface.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::tf_import;

static Tensors importOutputs(Scope &scope, ArrayRef<Port> outputs) {
  for (Port port : outputs)
    scope.structure.use(port);
  Data data;
  for (Port port : outputs)
    data.push_back(scope.evaluate(port));
  if (!scope.model.unsupported.empty())
    throw ImportFailure();
  scope.model.builder.requireNoFaults();
  TensorBuilder &builder = scope.model.builder;
  Tensors results;
  for (auto [port, datum] : llvm::zip(outputs, data)) {
    builder.loc = scope.getLocation(*port.node);
    results.push_back(scope.model.toTensor(datum));
    builder.require(bool(results.back()), {},
                    "this node has no output {0} that Plumb computes",
                    port.index);
  }
  return results;
}

static OwningOpRef<ModuleOp>
importModel(MLIRContext *context, ImportOptions options,
            function_ref<ModelFiles(TensorBuilder &)> read) try {
  ModelBuilder builder(context, options);
  ModelState model(builder, read(builder));
  builder.require(!model.graph.nodes.empty(), {},
                  "this is no TensorFlow graph: it has no nodes");
  Interface interface = cutInterface(model, options);
  if (options.inference)
    rewriteForInference(model.graph);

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

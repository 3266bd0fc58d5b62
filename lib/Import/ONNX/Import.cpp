// Settles which tensors are an ONNX model's inputs and outputs, and imports it.

#include "plumb/Import/ONNX/Import.h"

#include "Parse.h"
#include "Scope.h"
#include "Signature.h"

#include "plumb/Import/Names.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::onnx_import;

using Names = llvm::SetVector<StringRef>;

static InputExtent readExtent(const onnx::TensorShapeProto::Dimension &dim) {
  if (dim.has_dim_value() && dim.dim_value() >= 0)
    return dim.dim_value();
  // Exporters write these for any open extent, so they tie none to another.
  if (llvm::is_contained({"", "?", "*", "-1", "None"},
                         StringRef(dim.dim_param())))
    return std::nullopt;
  return Extent::symbol(dim.dim_param());
}

static Input readInput(MLIRContext *context, const onnx::ValueInfoProto &info) {
  const onnx::TypeProto::Tensor &type = getTensorProto(info.type());
  Input input{{info.name(), findElementType(context, type.elem_type())}};
  input.isOptional = info.type().has_optional_type();
  input.isSequence =
      info.type().has_sequence_type() ||
      info.type().optional_type().elem_type().has_sequence_type();
  if (type.has_shape()) {
    input.shape.emplace();
    for (const onnx::TensorShapeProto::Dimension &dim : type.shape().dim())
      input.shape->push_back(readExtent(dim));
  }
  return input;
}

static Names getWeightNames(const onnx::GraphProto &graph) {
  Names names;
  for (const onnx::TensorProto &initializer : graph.initializer())
    names.insert(initializer.name());
  for (const onnx::SparseTensorProto &sparse : graph.sparse_initializer())
    names.insert(sparse.values().name());
  return names;
}

static void checkNames(ModelBuilder &builder, const onnx::GraphProto &graph) {
  ModelNames names;
  Names tensors = getWeightNames(graph);
  for (const onnx::ValueInfoProto &input : graph.input())
    if (tensors.insert(input.name()))
      names.inputs.push_back(input.name());
  for (const onnx::NodeProto &node : graph.node()) {
    tensors.insert_range(node.output());
    if (!node.name().empty() && !node.output().empty())
      names.nodes[node.name()] = node.output(0);
  }
  tensors.remove("");
  names.tensors = tensors.getArrayRef();
  names.check(builder.loc, builder.options,
              [&](StringRef name) { return tensors.contains(name); });
}

/// The declared inputs, and then the other tensors that the options replace.
static std::vector<Input> getInputs(ModelBuilder &builder,
                                    const onnx::GraphProto &graph, int opset) {
  const ImportOptions &options = builder.options;
  Names replaced, weights = getWeightNames(graph), seen;
  replaced.insert_range(llvm::make_first_range(options.inputShapes));
  replaced.insert_range(llvm::make_first_range(options.bindings));

  std::vector<Input> inputs;
  for (const onnx::ValueInfoProto &info : graph.input()) {
    builder.require(seen.insert(info.name()), {},
                    "the input {0} is declared twice", quote(info.name()));
    if (!weights.contains(info.name()) || replaced.contains(info.name()))
      inputs.push_back(readInput(builder.getContext(), info));
  }
  for (StringRef name : replaced)
    if (!seen.contains(name))
      inputs.push_back(
          {{name.str(),
            findElementType(builder.getContext(),
                            searchElementType(graph, opset, name))}});
  return inputs;
}

/// A signature has one rank for each output. If the paths to one differ in it,
/// only those that give the declared rank can run.
static Data importOutputs(Scope &scope, const onnx::GraphProto &graph,
                          ArrayRef<std::string> names) {
  TensorBuilder &builder = scope.model.builder;
  llvm::StringMap<int> ranks;
  for (const onnx::ValueInfoProto &output : graph.output())
    if (output.type().tensor_type().has_shape())
      ranks[output.name()] = output.type().tensor_type().shape().dim_size();
  auto requireRanks = [&](Data outputs) {
    for (auto [name, output] : llvm::zip(names, outputs))
      if (output.tensor && ranks.contains(name))
        output.tensor.requireRank(ranks.at(name), "the output " + quote(name));
    return outputs;
  };
  try {
    try {
      return scope.run(nullptr);
    } catch (const Divergence &) {
      return scope.run(requireRanks);
    }
  } catch (const Divergence &divergence) {
    divergence.fail(builder);
  }
}

static OwningOpRef<ModuleOp> importModel(ModelBuilder &builder,
                                         onnx::ModelProto &proto,
                                         std::optional<std::string> path) {
  const ImportOptions &options = builder.options;
  onnx::GraphProto &graph = *proto.mutable_graph();
  checkNames(builder, graph);
  std::vector<std::string> outputs = options.outputs;
  if (outputs.empty())
    for (const onnx::ValueInfoProto &output : graph.output())
      outputs.push_back(output.name());
  builder.require(!outputs.empty() && !llvm::is_contained(outputs, ""),
                  Code::BadFlag,
                  "the graph names no outputs; choose some with --outputs");

  ModelState model(proto, builder, std::move(path));
  // A model that lists only other domains has no node that the opset affects.
  Scope scope(model, proto.opset_import(), /*fallbackOpset=*/6);
  std::vector<Input> inputs = getInputs(builder, graph, scope.opset);
  llvm::StringSet<> given;
  for (const Input &input : inputs)
    given.insert(input.name);
  scope.plan(*graph.mutable_node(), outputs, given);
  // The whole model keeps all of its inputs, so that callers can rely on them.
  for (const onnx::ValueInfoProto &input : graph.input())
    given.erase(input.name());
  if (!options.outputs.empty() || !given.empty())
    llvm::erase_if(
        inputs, [&](const Input &input) { return !scope.needs(input.name); });

  Signature signature(builder);
  Data arguments = signature.addInputs(inputs);
  for (auto [input, datum] : llvm::zip(inputs, arguments))
    scope.define(input.name, datum);
  scope.addInitializers(graph);
  builder.loc = builder.ops.getUnknownLoc();
  return signature.finish(outputs, importOutputs(scope, graph, outputs));
}

static OwningOpRef<ModuleOp>
parseAndImport(MLIRContext *context, const ImportOptions &options,
               std::optional<std::string> path,
               function_ref<onnx::ModelProto(TensorBuilder &)> parse) {
  try {
    ModelBuilder builder(context, options);
    llvm::scope_exit report([&] { builder.reportUnsupported(); });
    onnx::ModelProto proto = parse(builder);
    return importModel(builder, proto, std::move(path));
  } catch (const ImportFailure &) {
    return {};
  }
}

OwningOpRef<ModuleOp> plumb::importONNX(StringRef path, MLIRContext *context,
                                        const ImportOptions &options) {
  return parseAndImport(
      context, options, path.str(),
      [&](TensorBuilder &builder) { return parseFile(builder, path); });
}

OwningOpRef<ModuleOp> plumb::importONNX(const ONNXBytes &source,
                                        MLIRContext *context,
                                        const ImportOptions &options) {
  return parseAndImport(
      context, options, source.path, [&](TensorBuilder &builder) {
        return parseBytes(builder, {source.path.value_or(""), source.bytes},
                          source.isText);
      });
}

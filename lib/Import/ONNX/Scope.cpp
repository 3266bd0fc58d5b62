// Hands each node to its handler, and inlines branches and function calls.

#include "Scope.h"

#include "Schemas.h"

#include "onnx/shape_inference/attribute_binder.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using onnx::NodeProto;

namespace plumb::onnx_import {

constexpr int64_t kFirstOpset = 6, kLastOpset = 27;
/// How deeply calls and branches may nest.
constexpr int kMaxDepth = 64;
/// Functions that call each other can double a model's size at every level.
constexpr int64_t kMaxExpandedNodes = 1 << 18;

ModelState::ModelState(const onnx::ModelProto &proto, ModelBuilder &builder,
                       std::optional<std::string> path)
    : builder(builder), reader(builder, std::move(path)) {
  for (const onnx::OperatorSetIdProto &opset : proto.opset_import())
    versions[opset.domain()] =
        int(std::clamp<int64_t>(opset.version(), 0, INT_MAX));
  for (const onnx::FunctionProto &function : proto.functions())
    functions[{function.domain(), function.name(), function.overload()}] =
        &function;
}

const onnx::FunctionProto *
ModelState::findFunction(const NodeProto &call) const {
  auto found = functions.find({call.domain(), call.op_type(), call.overload()});
  return found == functions.end() ? nullptr : found->second;
}

static int checkOpset(TensorBuilder &builder, int64_t opset) {
  builder.require(opset >= 1 && opset <= kLastOpset, {},
                  "opset {0} is unsupported: Plumb reads opsets {1} to {2}",
                  opset, kFirstOpset, kLastOpset);
  return int(opset);
}

Scope::Scope(ModelState &model, const OpsetList &opsets, int64_t fallbackOpset)
    : model(model),
      opset(checkOpset(model.builder,
                       findOpset(opsets).value_or(fallbackOpset))) {}

Location Scope::locate(const NodeProto &node) const {
  SourceNode source = getSourceNode(node);
  return fixedLoc.value_or(getSourceLocation(
      model.builder.getContext(), {prefix + source.name.str(), source.kind}));
}

//===----------------------------------------------------------------------===//
// Planning
//===----------------------------------------------------------------------===//

void Scope::reportUnsupported() {
  // The nodes of each op type, with those in the functions that are called.
  llvm::MapVector<std::pair<StringRef, StringRef>,
                  SmallVector<const NodeProto *>>
      unsupported;
  std::vector<const NodeProto *> nodes(work.nodes.begin(), work.nodes.end());
  llvm::DenseSet<const onnx::FunctionProto *> called;
  for (size_t next = 0; next < nodes.size(); ++next) {
    const NodeProto &node = *nodes[next];
    const onnx::FunctionProto *function = model.findFunction(node);
    // An inner scope's callees were seen with the outermost one, or are seen
    // when they are called.
    if (function && depth == 0 && called.insert(function).second)
      llvm::append_range(nodes, llvm::make_pointer_range(function->node()));
    if (!function && !getHandlers().contains(getHandlerKey(node)))
      unsupported[{node.domain(), node.op_type()}].push_back(&node);
  }
  for (const auto &[type, users] : unsupported) {
    InFlightDiagnostic error = emit(locate(*users.front()), Code::UnsupportedOp)
                               << "the op " << quote(type.second);
    if (!isDefaultDomain(type.first))
      error << " of the domain " << quote(type.first);
    error << " is unsupported";
    if (users.size() > 1)
      error << " (" << users.size() << " nodes use it)";
  }
  if (!unsupported.empty())
    throw ImportFailure();
}

void Scope::plan(NodeList &nodes, ArrayRef<std::string> names,
                 const llvm::StringSet<> &given) {
  wanted = names;
  work = schedule(model.builder, nodes, wanted, given);
  work.needed.erase("");
  reportUnsupported();
}

void Scope::addInitializers(onnx::GraphProto &graph) {
  for (onnx::TensorProto &initializer : *graph.mutable_initializer())
    initializers[initializer.name()] = &initializer;
  for (const onnx::SparseTensorProto &sparse : graph.sparse_initializer())
    initializers[sparse.values().name()] = nullptr;
}

//===----------------------------------------------------------------------===//
// Nodes
//===----------------------------------------------------------------------===//

Tensor Scope::lookup(StringRef name) {
  if (name.empty())
    return {};
  if (auto value = values.find(name); value != values.end())
    return value->second;
  TensorBuilder &builder = model.builder;
  if (auto weight = initializers.find(name); weight != initializers.end()) {
    llvm::SaveAndRestore place(
        builder.loc, getSourceLocation(builder.getContext(), {name, "weight"}));
    builder.require(weight->second != nullptr, {},
                    "sparse initializers are unsupported");
    return values[name] = model.builder.publish(
               name, model.reader.read(*weight->second, name));
  }
  if (failed.contains(name))
    throw ImportFailure();
  if (!parent)
    builder.fail({}, "{0} is needed, but is no input, weight or node's output",
                 quote(name));
  return parent->lookup(name);
}

Tensors Scope::importOutputs(NodeProto &node, Tensors inputs) {
  if (const onnx::FunctionProto *function = model.findFunction(node))
    return importCall(node, *function, inputs, /*isBuiltIn=*/false);
  // Only a function may use a domain that the model does not list.
  auto listed = model.versions.find(node.domain());
  int version = isDefaultDomain(node.domain())   ? opset
                : listed == model.versions.end() ? INT_MAX
                                                 : listed->second;
  const onnx::OpSchema *schema = findSchema(node, version);
  model.builder.require(schema != nullptr, {}, "opset {0} has no such op",
                        version);
  model.builder.require(
      !isDefaultDomain(node.domain()) || opset >= kFirstOpset ||
          schema == findSchema(node, kFirstOpset),
      {}, "this op is supported from opset {0}, but the model has opset {1}",
      kFirstOpset, opset);
  try {
    Node view(*this, node, *schema, std::move(inputs));
    return getHandlers().at(getHandlerKey(node))(view).tensors;
  } catch (const std::exception &error) {
    model.builder.fail({}, "ONNX's schema rejects the node: {0}",
                       quote(error.what()));
  }
}

void Scope::importNode(NodeProto &node) {
  llvm::SaveAndRestore place(model.builder.loc, locate(node));
  Tensors outputs;
  auto hasFailed = [&](StringRef name) { return failed.contains(name); };
  if (llvm::any_of(node.input(), hasFailed) || !model.builder.attempt([&] {
        Tensors inputs;
        for (const std::string &name : node.input())
          inputs.push_back(model.builder.read(lookup(name)));
        outputs = importOutputs(node, inputs);
        model.builder.noteEmptyResults(inputs, outputs);
      })) {
    for (const std::string &name : node.output())
      if (needs(name) && !values.contains(name)) {
        model.builder.publish(prefix + name, {});
        failed.insert(name);
      }
    return;
  }
  outputs.resize(node.output_size());
  for (auto [index, name, tensor] : llvm::enumerate(node.output(), outputs)) {
    // A tensor at which the graph is cut has its value already.
    if (!needs(name) || values.contains(name))
      continue;
    model.builder.require(bool(tensor), {}, "output {0}, {1}, is unsupported",
                          index, quote(name));
    define(name, model.builder.publish(prefix + name, tensor));
  }
}

Tensors Scope::run() {
  for (NodeProto *node : work.nodes)
    importNode(*node);
  Tensors results;
  for (const std::string &name : wanted)
    results.push_back(lookup(name));
  return results;
}

//===----------------------------------------------------------------------===//
// Branches and calls
//===----------------------------------------------------------------------===//

void Scope::planInner(Scope &inner, const NodeProto &node, NodeList &nodes,
                      std::vector<std::string> names,
                      const llvm::StringSet<> &given) {
  inner.depth = depth + 1;
  model.builder.require(inner.depth <= kMaxDepth, {},
                        "calls and branches may nest {0} deep, but go deeper",
                        kMaxDepth);
  model.builder.require(node.output_size() <= std::ssize(names), {},
                        "there are {0} outputs, but the body gives {1}",
                        node.output_size(), names.size());
  names.resize(node.output_size());
  for (auto [name, outer] : llvm::zip(names, node.output()))
    if (!needs(outer))
      name.clear();
  inner.plan(nodes, names, given);
}

Tensors Scope::importBranch(const NodeProto &node, onnx::GraphProto &graph) {
  Scope inner(model, {}, opset);
  inner.parent = this;
  inner.prefix = prefix;
  inner.fixedLoc = fixedLoc;
  std::vector<std::string> names;
  for (const onnx::ValueInfoProto &output : graph.output())
    names.push_back(output.name());
  planInner(inner, node, *graph.mutable_node(), std::move(names), {});
  inner.addInitializers(graph);
  return inner.run();
}

static void bindAttributes(const NodeProto &call,
                           onnx::FunctionProto &function) {
  onnx::internal::AttributeMap attributes;
  for (const auto *list : {&function.attribute_proto(), &call.attribute()})
    for (const onnx::AttributeProto &attribute : *list)
      attributes[attribute.name()] = &attribute;
  onnx::internal::AttributeBinder(attributes).VisitFunction(&function);
}

Tensors Scope::importCall(const NodeProto &call, onnx::FunctionProto function,
                          ArrayRef<Tensor> inputs, bool isBuiltIn) {
  model.expandedNodes += function.node_size();
  model.builder.require(model.expandedNodes <= kMaxExpandedNodes, {},
                        "functions may expand to {0} nodes, but give more",
                        kMaxExpandedNodes);
  model.builder.require(std::ssize(inputs) <= function.input_size(), {},
                        "there are {0} inputs, but the function takes {1}",
                        inputs.size(), function.input_size());
  bindAttributes(call, function);

  Scope inner(model, function.opset_import(), opset);
  inner.prefix = prefix + getSourceNode(call).name.str() + "/";
  if (isBuiltIn)
    inner.fixedLoc = model.builder.loc;
  llvm::StringSet<> given;
  for (auto [index, name] : llvm::enumerate(function.input())) {
    given.insert(name);
    inner.define(name, index < inputs.size() ? inputs[index] : Tensor());
  }
  planInner(inner, call, *function.mutable_node(),
            {function.output().begin(), function.output().end()}, given);
  return inner.run();
}

} // namespace plumb::onnx_import

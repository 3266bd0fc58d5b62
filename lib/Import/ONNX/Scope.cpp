// Hands each node to its handler, and inlines the graphs and functions it runs.

#include "Scope.h"

#include "FlowNode.h"
#include "Schemas.h"

#include "plumb/Import/Inlining.h"

#include "onnx/shape_inference/attribute_binder.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using onnx::NodeProto;

namespace plumb::onnx_import {

constexpr int64_t kFirstOpset = 6, kLastOpset = 29;

ModelState::ModelState(const onnx::ModelProto &proto, ModelBuilder &builder,
                       std::optional<std::string> path)
    : builder(builder), reader(builder, std::move(path)), flow(builder),
      entry(builder.ops.getInsertionBlock()) {
  for (const onnx::OperatorSetIdProto &opset : proto.opset_import())
    versions[opset.domain()] =
        int(std::clamp<int64_t>(opset.version(), 0, INT_MAX));
  for (const onnx::FunctionProto &function : proto.functions())
    functions[{function.domain(), function.name(), function.overload()}] =
        &function;
  requireInlinable(builder, proto.graph().node(), [&](const NodeProto &node) {
    SmallVector<const NodeList *> bodies;
    if (const onnx::FunctionProto *function = findFunction(node))
      bodies.push_back(&function->node());
    for (const onnx::AttributeProto &attribute : node.attribute())
      if (attribute.has_g())
        bodies.push_back(&attribute.g().node());
    return bodies;
  });
}

const onnx::FunctionProto *
ModelState::findFunction(const NodeProto &call) const {
  auto found = functions.find({call.domain(), call.op_type(), call.overload()});
  return found == functions.end() ? nullptr : found->second;
}

static int checkOpset(TensorBuilder &builder, int64_t opset) {
  builder.require(opset >= 1 && opset <= kLastOpset, Code::Unsupported,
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

int Scope::getVersion(const NodeProto &node) const {
  if (isDefaultDomain(node.domain()))
    return opset;
  // Only a function may use a domain that the model does not list.
  auto listed = model.versions.find(node.domain());
  return listed == model.versions.end() ? INT_MAX : listed->second;
}

const onnx::OpSchema *Scope::findSchema(const NodeProto &node) const {
  return onnx_import::findSchema(node, getVersion(node));
}

bool Scope::isSupported(const NodeProto &node) const {
  std::string key = getHandlerKey(node);
  if (model.findFunction(node) || getHandlers().contains(key) ||
      getFlowHandlers().contains(key))
    return true;
  const onnx::OpSchema *schema = findSchema(node);
  return schema &&
         (schema->HasFunction() || schema->HasContextDependentFunction());
}

/// Adds the nodes of the graphs and functions that `nodes` run.
static void addInnerNodes(const ModelState &model,
                          llvm::SetVector<const NodeProto *> &nodes) {
  llvm::DenseSet<const onnx::FunctionProto *> called;
  for (size_t next = 0; next < nodes.size(); ++next) {
    const NodeProto &node = *nodes[next];
    const onnx::FunctionProto *function = model.findFunction(node);
    if (function && called.insert(function).second)
      nodes.insert_range(llvm::make_pointer_range(function->node()));
    for (const onnx::AttributeProto &attribute : node.attribute())
      nodes.insert_range(llvm::make_pointer_range(attribute.g().node()));
  }
}

void Scope::noteUnsupported() {
  auto isLacking = [&](const NodeProto *node) { return !isSupported(*node); };
  if (llvm::none_of(work.nodes, isLacking))
    return;
  // The import fails, so those of a branch that it might have skipped count
  // too.
  const Scope &root = *model.root;
  llvm::SetVector<const NodeProto *> nodes(llvm::from_range, root.work.nodes);
  addInnerNodes(model, nodes);
  llvm::StringSet<> computed, noted;
  auto note = [&](const NodeProto &node, StringRef name, bool isInner) {
    auto before = llvm::find_if(
        node.input(), [&](StringRef each) { return computed.contains(each); });
    bool isLast = node.output().empty() ||
                  llvm::is_contained(root.wanted, node.output(0));
    noted.insert(getHandlerKey(node));
    model.builder.noteUnsupported(
        {name.str(), node.op_type(),
         isDefaultDomain(node.domain()) ? "" : node.domain(), isInner,
         before == node.input().end() ? "" : *before,
         isLast ? "" : node.output(0)});
  };
  for (auto [index, node] : llvm::enumerate(nodes))
    if (!root.isSupported(*node))
      note(*node, getSourceNode(*node).name, index >= root.work.nodes.size());
    else if (node->op_type() != "Constant")
      computed.insert_range(node->output());
  // The body of one of ONNX's own functions is no part of the model.
  for (const NodeProto *node : llvm::make_filter_range(work.nodes, isLacking))
    if (!noted.contains(getHandlerKey(*node)))
      note(*node, getSourceNodes(locate(*node)).front().name, /*isInner=*/true);
}

void Scope::plan(NodeList &nodes, ArrayRef<std::string> names,
                 llvm::StringSet<> inputs) {
  if (depth == 0)
    model.root = this;
  given = std::move(inputs);
  wanted = names;
  work = schedule(model.builder, nodes, wanted, given);
  work.needed.erase("");
  noteUnsupported();
}

void Scope::addInitializers(onnx::GraphProto &graph) {
  for (onnx::TensorProto &initializer : *graph.mutable_initializer())
    initializers[initializer.name()] = &initializer;
  for (onnx::SparseTensorProto &sparse : *graph.mutable_sparse_initializer())
    initializers[sparse.values().name()] = &sparse;
}

//===----------------------------------------------------------------------===//
// Nodes
//===----------------------------------------------------------------------===//

Tensor Scope::readConstant(onnx::TensorProto &proto, StringRef name) {
  if (parent)
    return parent->readConstant(proto, name);
  Tensor &constant = constants[&proto];
  if (!constant) {
    OpBuilder::InsertionGuard guard(model.builder.ops);
    model.builder.ops.setInsertionPointToEnd(model.entry);
    constant = model.reader.read(proto, name);
  }
  return constant;
}

Tensor Scope::readConstant(onnx::SparseTensorProto &proto, StringRef name) {
  Tensor values = readConstant(*proto.mutable_values(), name);
  Tensor indices = readConstant(*proto.mutable_indices(), name);
  return makeDense(values, indices,
                   Shape(proto.dims().begin(), proto.dims().end()));
}

Datum Scope::lookup(StringRef name) {
  if (name.empty())
    return {};
  if (auto value = values.find(name); value != values.end())
    return value->second;
  ModelBuilder &builder = model.builder;
  if (auto weight = initializers.find(name); weight != initializers.end()) {
    llvm::SaveAndRestore place(
        builder.loc, getSourceLocation(builder.getContext(), {name, "weight"}));
    auto read = [&](auto *proto) { return readConstant(*proto, name); };
    Tensor constant = builder.publish(name, std::visit(read, weight->second));
    return builder.flow.depth > 0 ? constant : values[name] = constant;
  }
  if (failed.contains(name))
    throw ImportFailure();
  if (!parent)
    builder.fail({}, "{0} is needed, but is no input, weight or node's output",
                 quote(name));
  return parent->lookup(name);
}

Data Scope::importOp(NodeProto &node, Data inputs, Rest rest) {
  const onnx::OpSchema *schema = findSchema(node);
  if (!schema) {
    if (isDefaultDomain(node.domain()))
      for (int later = opset; later <= kLastOpset; ++later)
        model.builder.require(!onnx_import::findSchema(node, later), {},
                              "opset {0} has no such op; export the model for "
                              "opset {1} or later",
                              opset, later);
    model.builder.fail({}, "opset {0} has no such op", getVersion(node));
  }
  model.builder.require(
      !isDefaultDomain(node.domain()) || opset >= kFirstOpset ||
          schema == onnx_import::findSchema(node, kFirstOpset),
      Code::Unsupported,
      "this op is supported from opset {0}, but the model has opset {1}",
      kFirstOpset, opset);
  std::string key = getHandlerKey(node);
  if (getFlowHandlers().contains(key)) {
    FlowNode view(*this, node, *schema, std::move(inputs));
    return getFlowHandlers().at(key)(view, rest);
  }
  Tensors operands;
  for (auto [index, input] : llvm::enumerate(inputs))
    operands.push_back(input.toTensor("input " + Twine(index)));
  Node view(*this, node, *schema, operands);
  Tensors results = getHandlers().contains(key)
                        ? getHandlers().at(key)(view).tensors
                        : view.expand();
  model.builder.noteEmptyResults(operands, results);
  return proceed(rest, Data(ArrayRef(results)));
}

Data Scope::importNode(NodeProto &node, Rest rest) {
  llvm::SaveAndRestore place(model.builder.loc, locate(node));
  Data inputs;
  for (const std::string &name : node.input()) {
    Datum &input = inputs.emplace_back(lookup(name));
    input.tensor = model.builder.read(input.tensor);
  }
  if (const onnx::FunctionProto *function = model.findFunction(node))
    return importCall(node, *function, inputs, /*isBuiltIn=*/false, rest);
  try {
    return importOp(node, std::move(inputs), rest);
  } catch (const std::exception &error) {
    model.builder.fail({}, "ONNX's schema rejects the node: {0}",
                       quote(error.what()));
  }
}

void Scope::attemptNode(NodeProto &node) {
  llvm::SaveAndRestore place(model.builder.loc, locate(node));
  Data outputs;
  auto hasFailed = [&](StringRef name) { return failed.contains(name); };
  if (llvm::none_of(node.input(), hasFailed) && isSupported(node) &&
      model.builder.attempt([&] { outputs = importNode(node, nullptr); }))
    return defineOutputs(node, std::move(outputs));
  for (const std::string &name : node.output())
    if (needs(name) && !given.contains(name)) {
      model.builder.publish(prefix + name, {});
      failed.insert(name);
      // What follows a branch may be imported once for each path.
      values.erase(name);
    }
}

void Scope::defineOutputs(const NodeProto &node, Data outputs) {
  llvm::SaveAndRestore place(model.builder.loc, locate(node));
  outputs.resize(node.output_size());
  for (auto [index, name, datum] : llvm::enumerate(node.output(), outputs)) {
    // A tensor at which the graph is cut has its value already.
    if (!needs(name) || given.contains(name))
      continue;
    model.builder.require(bool(datum), Code::Unsupported,
                          "output {0}, {1}, is unsupported", index,
                          quote(name));
    if (datum.tensor)
      datum.tensor = model.builder.publish(prefix + name, datum.tensor);
    failed.erase(name);
    define(name, std::move(datum));
  }
}

Data Scope::run(Rest rest, size_t first) {
  for (size_t next = first; next < work.nodes.size(); ++next) {
    NodeProto &node = *work.nodes[next];
    if (depth == 0 && first == 0)
      model.flow.retries = 0;
    try {
      attemptNode(node);
      continue;
    } catch (const Divergence &divergence) {
      llvm::SaveAndRestore place(model.builder.loc, divergence.loc);
      model.flow.countRetry();
    }
    return importNode(node, [&](Data outputs) {
      defineOutputs(node, std::move(outputs));
      return run(rest, next + 1);
    });
  }
  Data results;
  for (const std::string &name : wanted)
    results.push_back(lookup(name));
  return proceed(rest, std::move(results));
}

//===----------------------------------------------------------------------===//
// Graphs and calls
//===----------------------------------------------------------------------===//

std::vector<std::string>
Scope::keepNeeded(const NodeProto &node, std::vector<std::string> names) const {
  model.builder.require(node.output_size() <= std::ssize(names), {},
                        "there are {0} outputs, but the body gives {1}",
                        node.output_size(), names.size());
  names.resize(node.output_size());
  for (auto [name, outer] : llvm::zip(names, node.output()))
    if (!needs(outer))
      name.clear();
  return names;
}

void Scope::planInner(Scope &inner, NodeList &nodes,
                      ArrayRef<std::string> names) const {
  inner.depth = depth + 1;
  model.builder.require(inner.depth <= kMaxCallDepth, Code::Limit,
                        "calls and branches may nest {0} deep, but go deeper",
                        kMaxCallDepth);
  inner.plan(nodes, names, {llvm::from_range, inner.values.keys()});
}

Data Scope::importGraph(onnx::GraphProto &graph, const Data &arguments,
                        ArrayRef<std::string> names, Rest rest) {
  Scope inner(model, {}, opset);
  inner.parent = this;
  inner.prefix = prefix;
  inner.fixedLoc = fixedLoc;
  inner.addInitializers(graph);
  // Old models list a graph's initializers after its inputs.
  size_t count = graph.input_size();
  while (count > arguments.size() &&
         inner.initializers.contains(graph.input(int(count) - 1).name()))
    --count;
  model.builder.require(count == arguments.size(), {},
                        "the body must take {0} inputs, but takes {1}",
                        arguments.size(), count);
  for (auto [input, argument] : llvm::zip(graph.input(), arguments))
    inner.define(input.name(), argument);
  planInner(inner, *graph.mutable_node(), names);
  return inner.run(rest);
}

Data Scope::importBranch(const NodeProto &node, onnx::GraphProto &graph,
                         Rest rest) {
  std::vector<std::string> names;
  for (const onnx::ValueInfoProto &output : graph.output())
    names.push_back(output.name());
  return importGraph(graph, {}, keepNeeded(node, std::move(names)), rest);
}

static void bindAttributes(const NodeProto &call,
                           onnx::FunctionProto &function) {
  onnx::internal::AttributeMap attributes;
  for (const auto *list : {&function.attribute_proto(), &call.attribute()})
    for (const onnx::AttributeProto &attribute : *list)
      attributes[attribute.name()] = &attribute;
  onnx::internal::AttributeBinder(attributes).VisitFunction(function);
}

Data Scope::importCall(const NodeProto &call, onnx::FunctionProto function,
                       const Data &inputs, bool isBuiltIn, Rest rest) {
  model.expandedNodes += function.node_size();
  requireNodeCount(model.builder, model.expandedNodes);
  model.builder.require(std::ssize(inputs) <= function.input_size(), {},
                        "there are {0} inputs, but the function takes {1}",
                        inputs.size(), function.input_size());
  bindAttributes(call, function);

  Scope inner(model, function.opset_import(), opset);
  inner.prefix = prefix + getSourceNode(call).name.str() + "/";
  if (isBuiltIn)
    inner.fixedLoc = model.builder.loc;
  for (auto [index, name] : llvm::enumerate(function.input()))
    inner.define(name, index < inputs.size() ? inputs[index] : Datum());
  planInner(
      inner, *function.mutable_node(),
      keepNeeded(call, {function.output().begin(), function.output().end()}));
  return inner.run(rest);
}

} // namespace plumb::onnx_import

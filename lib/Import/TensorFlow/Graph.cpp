// Resolves the names on a graph's edges, and inlines its function calls.

#include "Graph.h"

#include "plumb/Import/Inlining.h"
#include "plumb/Support/Source.h"

using namespace mlir;

namespace plumb::tf_import {

using NodeList = google::protobuf::RepeatedPtrField<proto::NodeDef>;

const proto::AttrValue *GraphNode::findAttribute(StringRef key) const {
  auto found = def->attr().find(key.str());
  return found == def->attr().end() ? nullptr : &found->second;
}

/// A function body says `node:output:index`. This is where that output starts,
/// which is 0 for an op that has only one, be it a list.
static unsigned getOutputPosition(StringRef op, StringRef output) {
  // Each entry serves all the versions of its op.
  static const std::pair<StringRef, SmallVector<StringRef>> outputs[] = {
      {"BlockLSTM", {"i", "cs", "f", "o", "ci", "co", "h"}},
      {"BroadcastGradientArgs", {"r0", "r1"}},
      {"CombinedNonMaxSuppression",
       {"nmsed_boxes", "nmsed_scores", "nmsed_classes", "valid_detections"}},
      {"FusedBatchNorm",
       {"y", "batch_mean", "batch_variance", "reserve_space_1",
        "reserve_space_2", "reserve_space_3"}},
      {"GRUBlockCell", {"r", "u", "c", "h"}},
      {"ListDiff", {"out", "idx"}},
      {"LSTMBlockCell", {"i", "cs", "f", "o", "ci", "co", "h"}},
      {"MaxPoolWithArgmax", {"output", "argmax"}},
      {"Merge", {"output", "value_index"}},
      {"NonMaxSuppressionV4", {"selected_indices", "valid_outputs"}},
      {"NonMaxSuppressionV5",
       {"selected_indices", "selected_scores", "valid_outputs"}},
      {"Quantize", {"output", "output_min", "output_max"}},
      {"SoftmaxCrossEntropyWithLogits", {"loss", "backprop"}},
      {"SparseSoftmaxCrossEntropyWithLogits", {"loss", "backprop"}},
      {"StatelessRandomGetKeyCounter", {"key", "counter", "alg"}},
      {"Switch", {"output_false", "output_true"}},
      {"TensorArrayConcat", {"value", "lengths"}},
      {"TensorArrayV3", {"handle", "flow"}},
      {"TensorListConcat", {"tensor", "lengths"}},
      {"TensorListPopBack", {"output_handle", "tensor"}},
      {"TopK", {"values", "indices"}},
      {"Unique", {"y", "idx", "count"}}};
  for (const auto &[family, names] : outputs)
    if (op.starts_with(family))
      if (const auto *found = llvm::find(names, output); found != names.end())
        return found - names.begin();
  return 0;
}

class Graph::Linker {
public:
  Linker(Graph &graph, TensorBuilder &builder, const FunctionLibrary &library)
      : graph(graph), builder(builder), library(library) {}

  /// The nodes of one GraphDef or of one call, by their own names.
  struct Body {
    std::string prefix;
    int depth = 0;
    llvm::StringMap<GraphNode *> names;
  };

  GraphNode &declare(Body &body, StringRef name, StringRef op) {
    GraphNode &node = graph.add(body.prefix + name.str(), op);
    builder.require(body.names.try_emplace(name, &node).second, {},
                    "two nodes are named {0}", quote(node.name));
    graph.names.try_emplace(node.name, &node);
    return node;
  }

  void addNodes(Body &body, const NodeList &defs) {
    requireNodeCount(builder, std::ssize(graph.nodes) + defs.size());
    SmallVector<GraphNode *> added;
    for (const proto::NodeDef &def : defs) {
      added.push_back(&declare(body, def.name(), def.op()));
      added.back()->def = &def;
    }
    for (GraphNode *node : added)
      for (StringRef edge : node->def->input()) {
        if (edge.consume_front("^"))
          node->controls.push_back(resolve(body, edge).node);
        else
          node->inputs.push_back(resolve(body, edge));
      }
    for (GraphNode *node : added)
      if (const proto::FunctionDef *callee = findCallee(*node))
        inlineCall(*node, *callee, body.depth + 1);
  }

  /// Adds a function whose arguments `body` has already.
  void addFunction(Body &body, const proto::FunctionDef &function,
                   SmallVectorImpl<Port> &results,
                   SmallVectorImpl<GraphNode *> &effects) {
    addNodes(body, function.node_def());
    for (const auto &output : function.signature().output_arg()) {
      auto found = function.ret().find(output.name());
      results.push_back(resolve(
          body, found == function.ret().end() ? output.name() : found->second));
    }
    // A protobuf map has no fixed order.
    for (const auto &[key, name] : std::map<std::string, std::string>(
             function.control_ret().begin(), function.control_ret().end()))
      effects.push_back(resolve(body, name).node);
  }

private:
  Port resolve(Body &body, StringRef edge) {
    auto [name, rest] = edge.split(':');
    auto [output, number] =
        rest.contains(':') ? rest.split(':') : std::pair(StringRef(), rest);
    GraphNode *node = body.names.lookup(name);
    unsigned index = 0;
    if (!node || (!number.empty() && number.getAsInteger(10, index)))
      return {&graph.add(body.prefix + edge.str(), kMissingOp)};
    return {node, getOutputPosition(node->op, output) + index};
  }

  const proto::FunctionDef *findCallee(const GraphNode &node) const {
    if (!node.is({"PartitionedCall", "StatefulPartitionedCall"}))
      return library.lookup(node.op);
    const proto::AttrValue *callee = node.findAttribute("f");
    return callee ? library.lookup(callee->func().name()) : nullptr;
  }

  /// A call that cannot be inlined stays, and fails only if it is needed.
  void inlineCall(GraphNode &call, const proto::FunctionDef &callee,
                  int depth) {
    const auto &parameters = callee.signature().input_arg();
    if (depth > kMaxCallDepth || std::ssize(call.inputs) != parameters.size() ||
        !active.insert(&callee).second)
      return;
    Body body{call.name + "/", depth};
    for (auto [parameter, port] : llvm::zip(parameters, call.inputs)) {
      GraphNode &argument = declare(body, parameter.name(), "Identity");
      argument.inputs = {port};
      argument.controls = call.controls;
    }
    SmallVector<Port> results;
    addFunction(body, callee, results, call.controls);
    active.erase(&callee);
    call.op = "NoOp";
    call.inputs.clear();
    for (Port result : results) {
      call.returns.push_back({&graph.add(call.name, "Identity", result)});
      call.returns.back().node->controls = {&call};
    }
  }

  Graph &graph;
  TensorBuilder &builder;
  const FunctionLibrary &library;
  llvm::DenseSet<const proto::FunctionDef *> active;
};

static Port enterCall(Port port) {
  return port.index < port.node->returns.size() ? port.node->returns[port.index]
                                                : port;
}

/// Of the functions that `node` calls, branches to or repeats.
static SmallVector<const NodeList *> getBodies(const proto::NodeDef &node,
                                               const FunctionLibrary &library) {
  SmallVector<const NodeList *> bodies;
  auto add = [&](StringRef name) {
    if (const proto::FunctionDef *function = library.lookup(name))
      bodies.push_back(&function->node_def());
  };
  add(node.op());
  for (const auto &[key, value] : node.attr()) {
    if (value.has_func())
      add(value.func().name());
    for (const auto &branch : value.list().func())
      add(branch.name());
  }
  return bodies;
}

Graph::Graph(TensorBuilder &builder, const FunctionLibrary &library,
             const proto::GraphDef &graph) {
  requireInlinable(builder, graph.node(), [&](const proto::NodeDef &node) {
    return getBodies(node, library);
  });
  Linker::Body body;
  Linker(*this, builder, library).addNodes(body, graph.node());
  redirect(enterCall);
}

Graph::Graph(TensorBuilder &builder, const FunctionLibrary &library,
             const proto::FunctionDef &function) {
  Linker linker(*this, builder, library);
  Linker::Body body;
  for (const auto &parameter : function.signature().input_arg())
    arguments.push_back({&linker.declare(body, parameter.name(), kFedOp)});
  linker.addFunction(body, function, results, effects);
  redirect(enterCall);
}

Port Graph::find(StringRef name) const {
  auto [nodeName, number] = name.split(':');
  Port port{names.lookup(nodeName)};
  if (!port || (name.contains(':') && number.getAsInteger(10, port.index)))
    return {};
  return enterCall(port);
}

GraphNode &Graph::add(std::string name, StringRef op, ArrayRef<Port> inputs) {
  return nodes.emplace_back(GraphNode{std::move(name), op,
                                      &proto::NodeDef::default_instance(),
                                      SmallVector<Port, 2>(inputs)});
}

void Graph::redirect(function_ref<Port(Port)> replace) {
  for (GraphNode &node : nodes)
    for (Port &input : node.inputs)
      input = replace(input);
  for (Port &result : results)
    result = replace(result);
}

Port skipIdentities(Port port) {
  // The bound ends a cycle.
  constexpr int kMaxSteps = 1000;
  for (int step = 0; step < kMaxSteps && port && port.node->op == "Identity";
       ++step)
    port = port.node->input(0);
  return port;
}

} // namespace plumb::tf_import

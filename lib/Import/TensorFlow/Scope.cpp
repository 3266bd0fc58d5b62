// The order in which nodes are imported, and which of them are dead.

#include "Scope.h"

#include "ControlFlow.h"

#include "plumb/Import/Inlining.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace plumb::tf_import {

//===----------------------------------------------------------------------===//
// ModelState
//===----------------------------------------------------------------------===//

static FunctionLibrary getLibrary(const proto::GraphDef &graph) {
  FunctionLibrary library;
  for (const proto::FunctionDef &function : graph.library().function())
    library[function.signature().name()] = &function;
  return library;
}

ModelState::ModelState(ModelBuilder &builder, ModelFiles source)
    : builder(builder), files(std::move(source)),
      library(getLibrary(files.meta->graph_def())),
      graph(builder, library, files.meta->graph_def()),
      variables(builder, graph, files.checkpoint),
      entry(builder.ops.getInsertionBlock()) {
  expandWideSwitches(graph);
  linkTensorArrays(graph);
}

const Graph &ModelState::getFunction(StringRef name) {
  builder.require(library.contains(name), {},
                  "the graph's library lacks the function {0}", quote(name));
  std::unique_ptr<Graph> &body = functions[name];
  if (!body) {
    body = std::make_unique<Graph>(builder, library, *library.lookup(name));
    if (builder.options.inference)
      rewriteForInference(*body);
    else
      findTrainingNodes(*body, training);
  }
  return *body;
}

Tensor ModelState::toTensor(const Datum &datum) {
  auto locate = [&](const GraphNode &node) {
    return getSourceLocation(builder.getContext(), {node.name, node.op});
  };
  if (const auto *tensor = std::get_if<Tensor>(&datum))
    return *tensor;
  if (const auto *variable = std::get_if<Variable>(&datum)) {
    Tensor &value = variableValues[variable->node];
    if (!value) {
      // From there, every region can use it.
      OpBuilder::InsertionGuard guard(builder.ops);
      builder.ops.setInsertionPointToStart(entry);
      llvm::SaveAndRestore at(builder.loc, locate(*variable->node));
      value = builder.publish(variable->node->name,
                              variables.read(*variable->node));
    }
    return value;
  }
  if (const auto *unusable = std::get_if<Unusable>(&datum)) {
    builder.loc = locate(*unusable->origin);
    builder.fail(StringRef(unusable->reason).contains("--input-shape")
                     ? Code::BadFlag
                     : Code::Unsupported,
                 "{0}", unusable->reason);
  }
  if (std::holds_alternative<Failed>(datum))
    throw ImportFailure();
  builder.fail({}, "{0}",
               std::holds_alternative<Dead>(datum)
                   ? "this lies in a branch that is not taken"
                   : "this is a list where a tensor is required");
}

Tensor ModelState::toComputedTensor(const Datum &datum) {
  Tensor tensor = toTensor(datum);
  builder.require(bool(tensor), Code::Unsupported,
                  "this takes an output of a node that Plumb does not compute");
  return tensor;
}

Structure &ModelState::getStructure(const Graph &body) {
  return structures.try_emplace(&body, builder, library).first->second;
}

SmallVector<size_t> ModelState::useResults(StringRef function,
                                           ArrayRef<size_t> results) {
  const Graph &body = getFunction(function);
  Structure &structure = getStructure(body);
  for (GraphNode *effect : body.effects)
    structure.useIfCheck(*effect);
  for (size_t index : results) {
    builder.require(index < body.results.size(), {},
                    "the function {0} has no result {1}", quote(function),
                    index);
    structure.use(body.results[index]);
  }
  return llvm::filter_to_vector(
      llvm::seq(body.arguments.size()),
      [&](size_t index) { return structure.isUsed(body.arguments[index]); });
}

//===----------------------------------------------------------------------===//
// Scope
//===----------------------------------------------------------------------===//

std::optional<int64_t> getKnownInteger(const Datum &datum) {
  const auto *tensor = std::get_if<Tensor>(&datum);
  if (!tensor || !*tensor || product(tensor->shape()) != 1)
    return std::nullopt;
  auto value = dyn_cast_if_present<IntegerAttr>(getSplatValue(*tensor));
  if (!value)
    return std::nullopt;
  return isUnsigned(value.getType()) ? int64_t(value.getValue().getZExtValue())
                                     : value.getValue().getSExtValue();
}

Location Scope::getLocation(const GraphNode &node) const {
  return getSourceLocation(model.builder.getContext(),
                           {prefix + node.name, node.op});
}

void Scope::define(const GraphNode &node, Data data) {
  outputs[&node] = std::move(data);
}

std::optional<Datum> Scope::lookup(Port port) const {
  if (auto found = outputs.find(port.node); found != outputs.end())
    return port.index < found->second.size() ? found->second[port.index]
                                             : Tensor();
  if (auto found = skipped.find(port.node); found != skipped.end())
    return found->second;
  return outer ? outer->lookup(port) : std::nullopt;
}

void Scope::markNeeded(const GraphNode &node) {
  if (outer)
    outer->markNeeded(node);
  else
    needed.insert(&node);
}

std::optional<bool> Scope::decide(Port predicate) const {
  if (!predicate)
    return std::nullopt;
  for (const Scope *each = this; each; each = each->outer)
    if (each->assumed.first == predicate)
      return each->assumed.second;
  std::optional<int64_t> known =
      getKnownInteger(lookup(predicate).value_or(Dead()));
  return known ? std::optional(*known != 0) : std::nullopt;
}

Path Scope::findPath(ArrayRef<Guard> guards) {
  for (const Guard &guard : guards) {
    std::optional<bool> side = decide(guard.predicate);
    if (!side)
      return {lookup(guard.predicate) ? Path::KnownAtRunTime
                                      : Path::Unevaluated,
              guard.predicate};
    if (*side != guard.side)
      return {Path::NotTaken};
  }
  return {Path::Taken};
}

Ports Scope::advance(GraphNode &node) {
  Path path = findPath(structure.getGuards(node));
  if (path.state == Path::Unevaluated)
    return {path.predicate};
  if (path.state == Path::NotTaken) {
    skipped[&node] = Dead();
    return {};
  }
  Ports needs;
  if (isControlFlow(node)) {
    model.builder.loc = getLocation(node);
    // A Merge may wait for a check in one of its own branches.
    needs =
        llvm::filter_to_vector<4>(structure.getChecks(node), [&](Port check) {
          return findPath(structure.getGuards(check)).state == Path::Taken;
        });
    llvm::append_range(needs, getControlNeeds(*this, node));
  } else {
    needs = structure.getNeeds(node);
  }
  for (Port need : needs)
    markNeeded(*need.node);
  auto isMissing = [&](Port need) { return !lookup(need); };
  if (llvm::any_of(needs, isMissing))
    return llvm::filter_to_vector<4>(llvm::reverse(needs), isMissing);
  import(node, needs);
  return {};
}

static Tensors getTensors(ArrayRef<Datum> data) {
  Tensors tensors;
  for (const Datum &datum : data)
    if (const auto *tensor = std::get_if<Tensor>(&datum))
      tensors.push_back(*tensor);
  return tensors;
}

void Scope::noteUnsupported(const GraphNode &node) const {
  ModelBuilder &builder = model.builder;
  builder.require(!model.library.contains(node.op), Code::UnsupportedOp, "{0}",
                  kUninlinedCall);
  UnsupportedNode noted{prefix + node.name, node.op.str()};
  // An inlined call's nodes are not known to flags.
  noted.isInner =
      builder.flow.depth > 0 || model.graph.find(noted.name).node != &node;
  noted.after = node.name;
  for (Port input : llvm::reverse(node.inputs))
    if (Port origin = skipIdentities(input);
        origin && !origin.node->inputs.empty() &&
        !model.unreached.contains(input.node))
      noted.before = input.node->name +
                     (input.index ? ":" + std::to_string(input.index) : "");
  builder.noteUnsupported(std::move(noted));
}

void Scope::import(const GraphNode &node, ArrayRef<Port> needs) {
  TensorBuilder &builder = model.builder;
  builder.loc = getLocation(node);
  builder.require(node.op != kMissingOp, {},
                  "the graph uses this tensor, but has no such node");
  auto handler = getHandlers().find(node.op);
  bool supported = handler != getHandlers().end();
  if (!supported && !model.isProbing)
    noteUnsupported(node);
  auto hasFailed = [&](Port input) {
    return std::holds_alternative<Failed>(*lookup(input));
  };
  Data results;
  if (!supported || llvm::any_of(needs, hasFailed) ||
      !model.builder.attempt([&] {
        Node view(*this, node);
        results = handler->second(view).data;
      })) {
    model.builder.publish(prefix + node.name, {});
    model.unreached.insert(&node);
    skipped[&node] = Failed();
    return;
  }
  builder.loc = getLocation(node);
  if (auto found = model.training.find(&node); found != model.training.end())
    warnOfTraining(builder, found->second);
  for (auto [index, datum] : llvm::enumerate(results))
    if (auto *tensor = std::get_if<Tensor>(&datum); tensor && *tensor)
      *tensor = model.builder.publish(
          prefix + node.name + (index ? ":" + std::to_string(index) : ""),
          *tensor);
  // What a constant in a branch waits for is no operand.
  model.builder.noteEmptyResults(
      getTensors(
          llvm::map_to_vector(node.inputs.empty() ? ArrayRef<Port>() : needs,
                              [&](Port input) { return *lookup(input); })),
      getTensors(results));
  define(node, std::move(results));
}

Datum Scope::evaluate(Port wanted) {
  TensorBuilder &builder = model.builder;
  llvm::SaveAndRestore at(builder.loc);
  markNeeded(*wanted.node);
  if (std::optional<Datum> known = lookup(wanted))
    return *known;
  structure.use(wanted);
  // The graph may be deeper than the call stack.
  SmallVector<std::pair<GraphNode *, Ports>> stack = {{wanted.node, {}}};
  llvm::DenseSet<const GraphNode *> waiting = {wanted.node};
  while (!stack.empty()) {
    auto &[node, needs] = stack.back();
    if (needs.empty() && !lookup({node}))
      needs = advance(*node);
    if (needs.empty()) {
      waiting.erase(stack.pop_back_val().first);
      continue;
    }
    Port need = needs.pop_back_val();
    if (waiting.insert(need.node).second) {
      stack.emplace_back(need.node, Ports());
      continue;
    }
    // Unless two Merges were wrongly taken for one cond, the cycle is real.
    builder.loc = getLocation(*need.node);
    std::string through = quote(prefix + node->name);
    bool wasGrouped = false;
    for (; stack.back().first != need.node; stack.pop_back()) {
      wasGrouped |= structure.dissolveGroup(*stack.back().first);
      waiting.erase(stack.back().first);
    }
    builder.require(structure.dissolveGroup(*need.node) || wasGrouped, {},
                    "this node depends on itself, through {0}; cut the cycle "
                    "with --input-shape",
                    through);
    stack.back().second.clear();
  }
  return *lookup(wanted);
}

Data Scope::call(const GraphNode &caller, StringRef function,
                 ArrayRef<Datum> arguments, ArrayRef<size_t> results) {
  llvm::SaveAndRestore depth(model.depth, model.depth + 1);
  model.builder.require(int(model.depth) <= kMaxCallDepth, Code::Limit,
                        "functions are nested more than {0} deep",
                        kMaxCallDepth);
  const Graph &body = model.getFunction(function);
  model.builder.require(arguments.size() == body.arguments.size(), {},
                        "the function {0} takes {1} arguments, but gets {2}",
                        quote(function), body.arguments.size(),
                        arguments.size());
  Scope inner(model, body, prefix + caller.name + "/");
  for (auto [port, datum] : llvm::zip(body.arguments, arguments))
    inner.define(*port.node, {datum});
  model.useResults(function, results);
  for (GraphNode *effect : body.effects)
    if (!model.isProbing && inner.structure.useIfCheck(*effect))
      inner.evaluate({effect});
  return llvm::map_to_vector<1>(results, [&](size_t index) {
    return inner.evaluate(body.results[index]);
  });
}

} // namespace plumb::tf_import

// Finds the branches and loops that each node lies in, and what is used.

#include "Structure.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace plumb::tf_import {

/// Every node may hold a list of this length.
constexpr size_t kMaxGuards = 256;

//===----------------------------------------------------------------------===//
// Patterns of nodes
//===----------------------------------------------------------------------===//

bool isEnter(const GraphNode &node) { return node.is({"Enter", "RefEnter"}); }
bool isExit(const GraphNode &node) { return node.is({"Exit", "RefExit"}); }

Port getBackEdge(const GraphNode &node) {
  if (node.isMerge())
    for (Port input : node.inputs)
      if (input.node->is({"NextIteration", "RefNextIteration"}))
        return input;
  return {};
}

GraphNode *getLoopCondition(const GraphNode &node) {
  Port predicate = node.isSwitch() ? skipIdentities(node.input(1)) : Port();
  return predicate && predicate.node->op == "LoopCond" ? predicate.node
                                                       : nullptr;
}

const GraphNode *getExitSwitch(const GraphNode &exit) {
  Port source = skipIdentities(exit.input(0));
  return source && getLoopCondition(*source.node) ? source.node : nullptr;
}

Port getForwarded(Port port) {
  const GraphNode &node = *port.node;
  bool forwards = node.op == "Identity" || node.isSwitch() || isEnter(node);
  return forwards ? node.input(0) : Port();
}

Port skipForwarding(Port port) {
  // The bound ends a cycle.
  constexpr int kMaxSteps = 1000;
  for (int step = 0; step < kMaxSteps && getForwarded(port); ++step)
    port = getForwarded(port);
  return port;
}

//===----------------------------------------------------------------------===//
// Places
//===----------------------------------------------------------------------===//

/// All edges into `node`, but the one that closes a loop.
static Ports getForwardEdges(const GraphNode &node) {
  Ports edges(node.inputs.begin(), node.inputs.end());
  llvm::erase(edges, getBackEdge(node));
  for (GraphNode *control : node.controls)
    edges.push_back({control, kControlPort});
  return edges;
}

Guards Structure::getGuards(Port port) const {
  const GraphNode &node = *port.node;
  Guards guards = getGuards(node);
  if (!node.isSwitch() || port.index > 1 || getLoopCondition(node))
    return guards;
  Guard own{skipIdentities(node.input(1)), port.index == 1, getDepth(node)};
  if (own.predicate && !llvm::is_contained(guards, own))
    guards.push_back(own);
  return guards;
}

Guards Structure::computeGuards(const GraphNode &node, unsigned depth) const {
  Guards guards;
  if (node.isMerge() && !getBackEdge(node) && !node.inputs.empty()) {
    guards = getGuards(node.inputs.front());
    for (Port input : node.inputs)
      llvm::erase_if(guards, [others = getGuards(input)](const Guard &guard) {
        return !llvm::is_contained(others, guard);
      });
    return guards;
  }
  for (Port edge : getForwardEdges(node))
    for (const Guard &guard : getGuards(edge))
      if (guard.depth <= depth && !llvm::is_contained(guards, guard))
        guards.push_back(guard);
  builder.require(guards.size() <= kMaxGuards, Code::Limit,
                  "branches may nest {0} deep, but nest deeper", kMaxGuards);
  return guards;
}

static SmallVector<StringRef> getFunctions(const proto::NodeDef &node) {
  SmallVector<StringRef> names = {node.op()};
  for (const auto &[key, value] : node.attr()) {
    if (value.has_func())
      names.push_back(value.func().name());
    for (const proto::FunctionRef &function : value.list().func())
      names.push_back(function.name());
  }
  return names;
}

bool Structure::holdsCheck(StringRef function) {
  auto [entry, isNew] = checkingFunctions.try_emplace(function, false);
  llvm::SetVector<StringRef> reached;
  if (isNew)
    reached.insert(function);
  for (size_t next = 0; next < reached.size(); ++next)
    if (const proto::FunctionDef *body = library.lookup(reached[next]))
      for (const proto::NodeDef &node : body->node_def())
        reached.insert_range(getFunctions(node));
  return entry->second |=
         reached.contains("Assert") || reached.contains("CheckNumerics");
}

bool Structure::computeIsCheck(const GraphNode &node) {
  if (node.is({"Case", "If", "While"}))
    return llvm::any_of(getFunctions(*node.def),
                        [&](StringRef name) { return holdsCheck(name); });
  if (node.is({"Identity", "NoOp"}) || (node.isMerge() && !getBackEdge(node)))
    return llvm::any_of(getForwardEdges(node), [&](Port edge) {
      return getPlace(*edge.node).isCheck;
    });
  return node.is({"Assert", "CheckNumerics"});
}

Structure::Place Structure::computePlace(const GraphNode &node) {
  Ports edges = getForwardEdges(node);
  unsigned depth = 0;
  for (Port edge : edges)
    depth = std::max(depth, getDepth(*edge.node));
  depth = depth + isEnter(node) - (isExit(node) && depth > 0);

  Guards guards = computeGuards(node, depth);
  const Guards *shared = guards.empty() ? &guardLists.front() : nullptr;
  for (Port edge : edges)
    if (const Guards *other = getPlace(*edge.node).guards; *other == guards)
      shared = other;
  return {shared ? shared : &guardLists.emplace_back(std::move(guards)), depth,
          computeIsCheck(node)};
}

void Structure::place(GraphNode &root) {
  // A cycle meets the blank place. It is reported if it is ever imported.
  SmallVector<std::pair<const GraphNode *, Ports>> stack;
  auto enter = [&](const GraphNode &node) {
    if (places.try_emplace(&node, Place{&guardLists.front()}).second)
      stack.emplace_back(&node, getForwardEdges(node));
  };
  enter(root);
  while (!stack.empty()) {
    auto &[node, edges] = stack.back();
    if (!edges.empty()) {
      enter(*edges.pop_back_val().node);
      continue;
    }
    Place found = computePlace(*node);
    places.find(node)->second = found;
    stack.pop_back();
  }
}

//===----------------------------------------------------------------------===//
// Uses
//===----------------------------------------------------------------------===//

Ports Structure::getChecks(const GraphNode &node) const {
  Ports checks;
  for (GraphNode *control : node.controls)
    if (getPlace(*control).isCheck)
      checks.push_back({control, control->isMerge() ? 0 : kControlPort});
  return checks;
}

Ports Structure::getNeeds(const GraphNode &node) const {
  Ports needs = getChecks(node);
  // Its control edges may be all that ties a node to a predicate.
  if (!node.controls.empty())
    for (const Guard &guard : getGuards(node))
      needs.push_back(guard.predicate);
  // An Assert's other inputs are what it would print.
  llvm::append_range(
      needs, ArrayRef(node.inputs).take_front(node.op == "Assert" ? 1 : ~0U));
  return needs;
}

void Structure::use(Port port) {
  Ports work = {port};
  while (!work.empty()) {
    auto [node, index] = work.pop_back_val();
    used.insert({node, index});
    if (!usedNodes.insert(node).second)
      continue;
    place(*node);
    if (std::optional<GroupKey> key = getGroupKey(*node))
      groups[*key].push_back(node);
    llvm::append_range(work, getNeeds(*node));
  }
}

bool Structure::useIfCheck(GraphNode &node) {
  place(node);
  if (!getPlace(node).isCheck)
    return false;
  use({&node, node.isMerge() ? 0 : kControlPort});
  return true;
}

//===----------------------------------------------------------------------===//
// Groups
//===----------------------------------------------------------------------===//

std::optional<Structure::GroupKey>
Structure::getGroupKey(const GraphNode &node) const {
  if (const GraphNode *source = isExit(node) ? getExitSwitch(node) : nullptr)
    return GroupKey(getLoopCondition(*source), "");
  if (!node.isMerge() || getBackEdge(node) || node.inputs.empty())
    return std::nullopt;
  Guards guards = getGuards(node.inputs.front());
  if (guards.empty())
    return std::nullopt;
  // Many conds may share a predicate, but each has its own name scope. That is
  // only a hint: see `dissolveGroup`.
  StringRef name = node.name;
  return GroupKey(guards.back().predicate.node,
                  name.take_front(name.rfind('/') + 1));
}

SmallVector<GraphNode *> Structure::getGroup(GraphNode &node) const {
  std::optional<GroupKey> key = getGroupKey(node);
  auto found = key ? groups.find(*key) : groups.end();
  if (found == groups.end() || !llvm::is_contained(found->second, &node))
    return {&node};
  return found->second;
}

bool Structure::dissolveGroup(const GraphNode &node) {
  std::optional<GroupKey> key = getGroupKey(node);
  return node.isMerge() && key && groups.erase(*key);
}

} // namespace plumb::tf_import

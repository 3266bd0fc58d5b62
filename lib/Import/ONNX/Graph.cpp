// Prunes and sorts a graph's nodes, without recursing along its paths.

#include "Graph.h"

using namespace mlir;
using onnx::NodeProto;

namespace plumb::onnx_import {

bool isDefaultDomain(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

std::optional<int64_t> findOpset(const OpsetList &opsets) {
  for (const onnx::OperatorSetIdProto &opset : opsets)
    if (isDefaultDomain(opset.domain()))
      return opset.version();
  return std::nullopt;
}

const onnx::TypeProto::Tensor &getTensorProto(const onnx::TypeProto &type) {
  const onnx::TypeProto &value =
      type.has_optional_type() ? type.optional_type().elem_type() : type;
  return (value.has_sequence_type() ? value.sequence_type().elem_type() : value)
      .tensor_type();
}

SourceNode getSourceNode(const NodeProto &node) {
  bool named = !node.name().empty() || node.output().empty();
  return {named ? node.name() : node.output(0), node.op_type()};
}

static SmallVector<StringRef> getReads(const NodeProto &node);

/// Adds the tensors that `graph` takes from the graphs around it.
static void addCaptures(const onnx::GraphProto &graph,
                        SmallVector<StringRef> &captures) {
  llvm::DenseSet<StringRef> own;
  SmallVector<StringRef> reads;
  for (const onnx::ValueInfoProto &input : graph.input())
    own.insert(input.name());
  for (const onnx::TensorProto &initializer : graph.initializer())
    own.insert(initializer.name());
  for (const NodeProto &node : graph.node()) {
    own.insert_range(node.output());
    reads.append(getReads(node));
  }
  for (const onnx::ValueInfoProto &output : graph.output())
    reads.push_back(output.name());
  llvm::copy_if(reads, std::back_inserter(captures),
                [&](StringRef name) { return !own.contains(name); });
}

static SmallVector<StringRef> getReads(const NodeProto &node) {
  SmallVector<StringRef> reads(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto &attribute : node.attribute())
    if (attribute.has_g())
      addCaptures(attribute.g(), reads);
  llvm::erase(reads, "");
  return reads;
}

namespace {
class Scheduler {
public:
  Scheduler(TensorBuilder &builder, NodeList &nodes,
            const llvm::StringSet<> &given);
  Schedule run(ArrayRef<std::string> wanted);

private:
  enum class State : uint8_t { Unneeded, Needed, Open, Placed };
  struct Entry {
    NodeProto *node;
    State state = State::Unneeded;
    /// The producers that it waits for.
    SmallVector<Entry *, 2> sources;
  };

  Entry *need(StringRef name);
  void place(Entry &root);
  [[noreturn]] void fail(const Entry &at, const char *format, StringRef text) {
    builder.loc =
        getSourceLocation(builder.getContext(), getSourceNode(*at.node));
    builder.fail({}, format, text);
  }

  TensorBuilder &builder;
  std::vector<Entry> entries;
  llvm::DenseMap<StringRef, SmallVector<Entry *, 1>> producers;
  Schedule result;
};
} // namespace

Scheduler::Scheduler(TensorBuilder &builder, NodeList &nodes,
                     const llvm::StringSet<> &given)
    : builder(builder) {
  for (NodeProto &node : nodes)
    entries.push_back({&node});
  for (Entry &entry : entries)
    for (const std::string &name : entry.node->output())
      if (!name.empty() && !given.contains(name))
        producers[name].push_back(&entry);
}

/// Marks a tensor as needed, and returns its producer, if that is a node here.
Scheduler::Entry *Scheduler::need(StringRef name) {
  result.needed.insert(name);
  auto found = producers.find(name);
  if (found == producers.end())
    return nullptr;
  if (found->second.size() > 1)
    fail(*found->second[1], "{0} is produced more than once", quote(name));
  return found->second.front();
}

void Scheduler::place(Entry &root) {
  SmallVector<std::pair<Entry *, size_t>> path = {{&root, 0}};
  while (!path.empty()) {
    auto &[entry, next] = path.back();
    entry->state = State::Open;
    if (next == entry->sources.size()) {
      entry->state = State::Placed;
      result.nodes.push_back(entry->node);
      path.pop_back();
      continue;
    }
    Entry *source = entry->sources[next++];
    if (source->state == State::Open)
      fail(*source, "the graph has a cycle: this node feeds {0}, and needs it",
           getSourceNode(*entry->node).str());
    if (source->state == State::Needed)
      path.push_back({source, 0});
  }
}

Schedule Scheduler::run(ArrayRef<std::string> wanted) {
  SmallVector<Entry *> pending;
  for (const std::string &name : wanted)
    if (Entry *producer = need(name))
      pending.push_back(producer);
  while (!pending.empty()) {
    Entry *entry = pending.pop_back_val();
    if (std::exchange(entry->state, State::Needed) == State::Needed)
      continue;
    for (StringRef name : getReads(*entry->node))
      if (Entry *producer = need(name))
        entry->sources.push_back(producer);
    pending.append(entry->sources);
  }
  for (Entry &entry : entries)
    if (entry.state == State::Needed)
      place(entry);
  return std::move(result);
}

Schedule schedule(TensorBuilder &builder, NodeList &nodes,
                  ArrayRef<std::string> wanted,
                  const llvm::StringSet<> &given) {
  return Scheduler(builder, nodes, given).run(wanted);
}

} // namespace plumb::onnx_import

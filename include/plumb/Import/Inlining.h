// Limits on calls. Functions that call each other can double a model's size at
// every level, so the nodes are counted before any call is inlined.

#ifndef PLUMB_IMPORT_INLINING_H
#define PLUMB_IMPORT_INLINING_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

inline constexpr int kMaxCallDepth = 64;
inline constexpr int64_t kMaxInlinedNodes = 2'000'000;

inline void requireNodeCount(TensorBuilder &builder, int64_t count) {
  builder.require(count <= kMaxInlinedNodes, Code::Limit,
                  "with its calls inlined, a graph may have {0} nodes, but "
                  "this one has more",
                  kMaxInlinedNodes);
}

/// Refuses the list of nodes `graph` if it would grow too large. `getBodies`
/// gives pointers to the lists that a node runs. A call that is recursive or
/// too deep counts as one node: it fails later, and only if it is needed.
template <typename Nodes, typename GetBodies>
void requireInlinable(TensorBuilder &builder, const Nodes &graph,
                      GetBodies getBodies) {
  llvm::DenseMap<const Nodes *, int64_t> counts;
  auto count = [&](auto &self, const Nodes &nodes, int depth) -> int64_t {
    if (depth > kMaxCallDepth || !counts.try_emplace(&nodes, 0).second)
      return counts.lookup(&nodes);
    int64_t total = 0;
    for (const auto &node : nodes) {
      for (const Nodes *body : getBodies(node))
        total += self(self, *body, depth + 1);
      requireNodeCount(builder, ++total);
    }
    return counts[&nodes] = total;
  };
  count(count, graph, 0);
}

} // namespace plumb

#endif // PLUMB_IMPORT_INLINING_H

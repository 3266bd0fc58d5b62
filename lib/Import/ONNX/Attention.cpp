// The handler of ONNX's Attention. ONNX's own body for it would scale both
// factors, and add a bias of zeros where there is no mask.

#include "Attention.h"

#include "plumb/Import/Reduction.h"

using namespace mlir;

namespace plumb::onnx_import {

Tensor splitHeads(Tensor x, const Extent &heads) {
  x.requireRank(3, "each of Q, K and V");
  return transpose(reshapeAxes(x, 2, 1, {heads, floorDiv(x.extent(2), heads)}),
                   {0, 2, 1, 3});
}

Tensor joinHeads(Tensor x) {
  return reshapeAxes(transpose(x, {0, 2, 1, 3}), 2, 2,
                     x.extent(1) * x.extent(3));
}

Tensor appendToPast(Tensor past, Tensor fresh) {
  return past ? concat({past, fresh}, 2) : fresh;
}

/// Repeats each head of `x` for the group of query heads that shares it.
static Tensor shareHeads(Tensor x, Tensor query) {
  Extent own = x.extent(1), wanted = query.extent(1);
  x.builder().require(Condition::equal(mod(wanted, own), 0),
                      {extentOf(query, 1), extentOf(x, 1)},
                      "{0} query heads cannot share {1} heads evenly", wanted,
                      own);
  Tensor repeated = tile(unsqueeze(x, 2), {1, 1, floorDiv(wanted, own), 1, 1});
  return reshapeAxes(repeated, 1, 2, wanted);
}

Tensor computeScores(Tensor query, Tensor key, std::optional<double> scale) {
  TensorBuilder &builder = query.builder();
  // Scaling the queries, and not their products, keeps `f16` from overflowing.
  Tensor factor = scale ? builder.scalar(builder.ops.getF64Type(), *scale)
                        : 1 / sqrt(cast(builder.extent(query.extent(3)),
                                        widen(query).element()));
  Tensor scaled = query * cast(factor, query.element());
  return matmul(scaled, transpose(shareHeads(key, query), {0, 1, 3, 2}));
}

Tensor capScores(Node &node, Tensor scores) {
  float cap = node.getFloat("softcap", 0);
  return cap > 0 ? tanh(scores / cap) * cap : scores;
}

Tensor maskFuture(Tensor scores, Tensor pastLength) {
  Tensor ahead =
      diagonalOffsets(scores.builder(), scores.extent(-2), scores.extent(-1));
  return select(ahead <= pastLength, scores, kMasked);
}

Tensor weighValues(Tensor weights, Tensor value) {
  Tensor own = cast(weights, value.element());
  return cast(matmul(own, shareHeads(value, weights)), weights.element());
}

static Tensor readHeads(Node &node, size_t index, StringRef attribute) {
  Tensor x = node.input(index);
  if (node.input(0).rank() == 3)
    return splitHeads(x, node.getInt(attribute));
  x.requireRank(4, "each of Q, K and V");
  node.builder.require(Condition::equal(node.has(attribute)
                                            ? node.getInt(attribute)
                                            : x.extent(1),
                                        x.extent(1)),
                       extentOf(x, 1), "{0} differs from the input's {1} heads",
                       quote(attribute), x.extent(1));
  return x;
}

/// What the mask input adds to `scores`, or null.
static Tensor readBias(Node &node, Tensor scores) {
  TensorBuilder &builder = node.builder;
  Tensor mask = node.optionalInput(3);
  if (!mask)
    return {};
  mask = mask.element().isInteger(1)
             ? select(mask, builder.scalar(scores.element(), 0), kMasked)
             : cast(mask, scores.element());
  // From opset 24, the keys that a short mask does not reach are masked.
  if (node.version >= 24)
    mask = padAxis(mask, -1, 0, max(scores.extent(-1) - mask.extent(-1), 0),
                   builder.scalar(mask.element(), kMasked));
  broadcastTo(mask, scores.shape());
  return mask;
}

/// How far a query sees to one side, if there is a bound.
static std::optional<int64_t> readReach(Node &node, StringRef name) {
  int64_t reach = node.getInt(name, -1);
  node.builder.require(reach >= -1, {}, "{0} must be -1 or more, but is {1}",
                       quote(name), reach);
  return reach < 0 ? std::nullopt
                   : std::optional(std::min(reach, kMaxElements));
}

namespace {
/// All that keeps a query from a key.
class Masks {
public:
  Masks(Node &node, Tensor scores) : bias(readBias(node, scores)) {
    TensorBuilder &builder = node.builder;
    Extent queries = scores.extent(2), keys = scores.extent(3);
    Tensor past = node.optionalInput(4), lengths = node.optionalInput(6);
    if (lengths) {
      lengths = reshape(lengths, {scores.extent(0), 1, 1, 1});
      conditions.push_back(builder.iota(keys) < lengths);
    }
    // Where the first query stands among the keys.
    Tensor start = lengths && !past ? lengths - builder.extent(queries)
                                    : builder.extent(past ? past.extent(2) : 0);
    Tensor ahead = diagonalOffsets(builder, queries, keys);
    std::optional<int64_t> left = readReach(node, "left_window_size");
    std::optional<int64_t> right = readReach(node, "right_window_size");
    if (node.getFlag("is_causal"))
      right = 0;
    if (left)
      conditions.push_back(ahead >= start - *left);
    if (right)
      conditions.push_back(ahead <= start + *right);
    if (bias || lengths || left) {
      Tensor zeros = broadcastTo(builder.scalar(scores.element(), 0), keys);
      isBlind = equal(reduce(ReduceKind::Max, apply(zeros), -1), kMasked);
    }
  }

  Tensor apply(Tensor scores) const {
    if (bias)
      scores = scores + bias;
    for (Tensor condition : conditions)
      scores = select(condition, scores, kMasked);
    return scores;
  }

  /// `rows`, with zeros for each query that sees no key.
  Tensor clearBlind(Tensor rows) const {
    return isBlind ? select(isBlind, 0, rows) : rows;
  }

private:
  Tensor bias, isBlind;
  Tensors conditions;
};
} // namespace

static Results attention(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor pastKey = node.optionalInput(4), pastValue = node.optionalInput(5);
  Tensor query = readHeads(node, 0, "q_num_heads");
  Tensor key = appendToPast(pastKey, readHeads(node, 1, "kv_num_heads"));
  Tensor value = appendToPast(pastValue, readHeads(node, 2, "kv_num_heads"));

  Tensor scores = computeScores(
      query, key,
      node.has("scale") ? std::optional<double>(node.getFloat("scale"))
                        : std::nullopt);
  Tensor capped = capScores(node, scores);
  Masks masks(node, capped);
  Tensor masked = masks.apply(capped);
  Type precision = node.getType("softmax_precision", query.element());
  Tensor weights = cast(softmax(cast(masked, precision), -1), query.element());

  Tensor y = masks.clearBlind(weighValues(weights, value));
  if (node.input(0).rank() == 3)
    y = joinHeads(y);

  Tensors stages = {scores, capped, masked, masks.clearBlind(weights)};
  int64_t stage = node.getInt("qk_matmul_output_mode");
  builder.require(stage >= 0 && stage < std::ssize(stages), Code::Unsupported,
                  "qk_matmul_output_mode={0} is unsupported", stage);
  return {y, key, value, stages[stage]};
}

void addAttentionHandlers(HandlerTable &table) {
  table["Attention"] = attention;
}

} // namespace plumb::onnx_import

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

static Tensor applyMasks(Node &node, Tensor scores, Extent pastLength) {
  TensorBuilder &builder = node.builder;
  Extent keys = scores.extent(-1);
  if (Tensor mask = node.optionalInput(3)) {
    mask = mask.element().isInteger(1)
               ? select(mask, builder.scalar(scores.element(), 0), kMasked)
               : cast(mask, scores.element());
    // From opset 24, the keys that a short mask does not reach are masked.
    if (node.version >= 24)
      mask = padAxis(mask, -1, 0, max(keys - mask.extent(-1), 0),
                     builder.scalar(mask.element(), kMasked));
    scores = scores + broadcastTo(mask, scores.shape());
  }
  if (node.getFlag("is_causal"))
    scores = maskFuture(scores, builder.extent(pastLength));
  if (Tensor lengths = node.optionalInput(6)) {
    lengths = reshape(lengths, {scores.extent(0), 1, 1, 1});
    scores = select(builder.iota(keys) < lengths, scores, kMasked);
  }
  return scores;
}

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
  Tensor masked = applyMasks(node, capped, pastKey ? pastKey.extent(2) : 0);
  Type precision = node.getType("softmax_precision", query.element());
  Tensor weights = cast(softmax(cast(masked, precision), -1), query.element());

  Tensor y = weighValues(weights, value);
  if (node.input(0).rank() == 3)
    y = joinHeads(y);

  Tensors stages = {scores, capped, masked, weights};
  int64_t stage = node.getInt("qk_matmul_output_mode");
  builder.require(stage >= 0 && stage < std::ssize(stages), Code::Unsupported,
                  "qk_matmul_output_mode={0} is unsupported", stage);
  return {y, key, value, stages[stage]};
}

void addAttentionHandlers(HandlerTable &table) {
  table["Attention"] = attention;
}

} // namespace plumb::onnx_import

// Handlers of onnxruntime's attention ops, as its CPU kernels compute them.

#include "Attention.h"
#include "Schemas.h"

#include "plumb/Import/Quantization.h"
#include "plumb/Import/Reduction.h"

using namespace mlir;

namespace plumb::onnx_import {

static int64_t getCount(Node &node, StringRef name) {
  int64_t count = node.getInt(name);
  node.builder.require(count > 0, {}, "{0} must be positive, but is {1}",
                       quote(name), count);
  return count;
}

/// Refuses inputs that are given, and flags that are set.
static void refuseAny(Node &node, ArrayRef<StringRef> names) {
  for (StringRef name : names)
    node.builder.require(node.has(name) ? !node.getFlag(name)
                                        : !node.find(name),
                         Code::Unsupported, "{0} is unsupported", quote(name));
}

static std::optional<double> getScale(Node &node) {
  float scale = node.getFloat("scale", 0);
  return scale == 0 ? std::nullopt : std::optional<double>(scale);
}

static Tensor toIndices(Tensor x) {
  return cast(x, x.builder().ops.getI64Type());
}

//===----------------------------------------------------------------------===//
// Rotary embeddings
//===----------------------------------------------------------------------===//

/// Turns pairs of the first elements of each head, by the angles that the
/// node's caches hold for `positions`, which are `[batch, sequence]`.
static Tensor rotate(Node &node, Tensor x, Tensor positions, bool interleaved) {
  check(positions >= 0, "a position is negative");
  Tensor cosines = node.get("cos_cache"), sines = node.get("sin_cache");
  for (Tensor *cache : {&cosines, &sines}) {
    cache->requireRank(2, "each cache of angles");
    *cache = unsqueeze(gather(*cache, positions, 0), 1);
  }
  Extent pairs = cosines.extent(3);
  int64_t side = interleaved ? 4 : 3;
  Tensor turned = reshapeAxes(narrow(x, 3, 0, pairs * 2), 3, 1,
                              interleaved ? Shape{pairs, 2} : Shape{2, pairs});
  Tensor real = narrow(turned, side, 0, 1),
         imaginary = narrow(turned, side, 1, 1);
  cosines = broadcastTo(unsqueeze(cosines, side), real.shape());
  sines = broadcastTo(unsqueeze(sines, side), real.shape());
  Tensor first = real * cosines, second = real * sines;
  first = first - imaginary * sines;
  second = second + imaginary * cosines;
  turned = reshapeAxes(concat({first, second}, side), 3, 2, pairs * 2);
  return concat({turned, narrow(x, 3, pairs * 2, x.extent(3) - pairs * 2)}, 3);
}

static Tensor rotaryEmbedding(Node &node) {
  refuseAny(node, {"is_packed_batching"});
  node.builder.require(getScale(node).value_or(1) == 1, Code::Unsupported,
                       "'scale' is unsupported");
  Tensor x = node.input(0), positions = toIndices(node.input(1));
  Extent width = node.get("cos_cache").extent(-1) * 2;
  if (int64_t stated = node.getInt("rotary_embedding_dim", 0))
    node.builder.require(Condition::equal(stated, width), {node.input(2)},
                         "'rotary_embedding_dim' is {0}, but the caches turn "
                         "{1} elements",
                         stated, width);
  bool isJoined = x.rank() != 4;
  if (isJoined)
    x = splitHeads(x, node.getFlag("rotary_embedding_dim")
                          ? getCount(node, "num_heads")
                          : floorDiv(x.extent(-1), width));
  if (positions.rank() < 2)
    positions =
        unsqueeze(toScalar(positions) + node.builder.iota(x.extent(2)), 0);
  positions.requireRank(2, "'position_ids'");
  Tensor y = rotate(node, x, positions, node.getFlag("interleaved"));
  return isJoined ? joinHeads(y) : y;
}

//===----------------------------------------------------------------------===//
// Attention and MultiHeadAttention
//===----------------------------------------------------------------------===//

/// Which keys each item keeps. `bounds` has where they end, and then perhaps
/// where they start.
static Tensor keepWithinBounds(Tensor bounds, Tensor scores) {
  TensorBuilder &builder = bounds.builder();
  Extent batch = scores.extent(0), count = bounds.extent(0);
  builder.require(Condition::equal(min(count - batch, batch * 2 - count), 0),
                  {bounds},
                  "a mask of bounds needs one or two for each of {0} items, "
                  "but has {1}",
                  batch, count);
  bounds = padAxis(toIndices(bounds), 0, 0, batch * 2 - count);
  bounds = reshape(bounds, {2, batch, 1, 1, 1});
  Tensor keys = builder.iota(scores.extent(3));
  Tensor isBeforeEnd = keys < squeeze(narrow(bounds, 0, 0, 1), 0);
  return isBeforeEnd & (keys >= squeeze(narrow(bounds, 0, 1, 1), 0));
}

static Tensor maskPadding(Node &node, Tensor scores, Tensor mask) {
  if (mask.rank() < 1 || mask.rank() > 3)
    node.builder.refuse(rankOf(mask), "a mask of rank {0} is unsupported",
                        mask.rank());
  Tensor kept =
      mask.rank() == 1
          ? keepWithinBounds(mask, scores)
          : unsqueeze(mask > 0, mask.rank() == 2 ? Axes{1, 2} : Axes{1});
  Tensor penalty = select(kept, node.builder.scalar(scores.element(), 0),
                          node.getFloat("mask_filter_value", -10000));
  return scores + broadcastTo(penalty, scores.shape());
}

namespace {
struct Heads {
  Tensor query, key, value;
};
} // namespace

/// `heads` has its past keys and values already. `mask` may be null.
static Tensor attend(Node &node, const Heads &heads, Tensor mask,
                     const Extent &pastLength) {
  Tensor scores = computeScores(heads.query, heads.key, getScale(node));
  if (Tensor bias = node.find("attention_bias"))
    scores = scores + broadcastTo(bias, scores.shape());
  if (mask)
    scores = maskPadding(node, scores, mask);
  if (node.getFlag("unidirectional")) {
    // A lone query sees every key.
    Tensor isLone = equal(node.builder.extent(scores.extent(2)), 1);
    scores =
        maskFuture(scores, select(isLone, node.builder.extent(scores.extent(3)),
                                  node.builder.extent(pastLength)));
  }
  return joinHeads(weighValues(softmax(scores, -1), heads.value));
}

static Results projectAndAttend(Node &node, Tensor x, Tensor weights) {
  refuseAny(node, {"do_rotary", "past_present_share_buffer"});
  Tensor bias = node.find("bias");
  weights.requireRank(2, "'weights'");
  Shape widths = node.findExtents("qkv_hidden_sizes")
                     .value_or(Shape(3, floorDiv(weights.extent(1), 3)));
  node.builder.require(widths.size() == 3, {},
                       "'qkv_hidden_sizes' must have 3 entries, but is {0}",
                       toString(widths));
  // Three products, unlike one, give each operand rows without gaps.
  Tensors parts = split(weights, 1, widths);
  Tensors biases = bias ? split(bias, 0, widths) : Tensors(3);
  for (auto [part, shift] : llvm::zip(parts, biases)) {
    part = matmul(x, part);
    part = splitHeads(shift ? part + alongAxis(shift, part, -1) : part,
                      getCount(node, "num_heads"));
  }
  Tensor past = node.find("past");
  if (past)
    for (auto [index, half] : llvm::enumerate(split(past, 0, {1, 1})))
      parts[index + 1] = appendToPast(squeeze(half, 0), parts[index + 1]);
  Tensor y = attend(node, {parts[0], parts[1], parts[2]},
                    node.find("mask_index"), past ? past.extent(3) : 0);
  if (node.countOutputs() == 1)
    return y;
  return {y, concat({unsqueeze(parts[1], 0), unsqueeze(parts[2], 0)}, 0)};
}

static Results attendToCodes(Node &node) {
  Tensor x = dequantize(node.input(0), {toScalar(node.get("input_scale")),
                                        node.find("input_zero_point")});
  Tensor weights = dequantize(node.input(1), {node.get("weight_scale"),
                                              node.find("weight_zero_point")});
  return projectAndAttend(node, x, weights);
}

/// The query, key and value of MultiHeadAttention, in any of their layouts.
static Tensors unpackHeads(Node &node) {
  Tensors parts;
  for (StringRef name : {"query", "key", "value"}) {
    Tensor x = node.find(name);
    if (x && x.rank() == 5)
      for (int64_t index : llvm::seq(std::min<int64_t>(x.fixedExtent(3), 4)))
        parts.push_back(
            transpose(squeeze(narrow(x, 3, index, 1), 3), {0, 2, 1, 3}));
    else if (x)
      parts.push_back(
          x.rank() == 4 ? x : splitHeads(x, getCount(node, "num_heads")));
  }
  node.builder.require(parts.size() == 3, {},
                       "the inputs must give one query, key and value");
  return parts;
}

static Results multiHeadAttention(Node &node) {
  refuseAny(node, {"past_sequence_length", "cache_indirection"});
  Tensors parts = unpackHeads(node);
  if (Tensor bias = node.find("bias")) {
    Shape widths;
    for (Tensor part : parts)
      widths.push_back(part.extent(1) * part.extent(3));
    Tensors biases = split(bias, 0, widths);
    // Keys and values that come as heads are from a cache, and have theirs.
    if (Tensor key = node.find("key"); key && key.rank() == 4)
      biases.truncate(1);
    for (auto [part, shift] : llvm::zip(parts, biases))
      part = part + reshape(shift, {part.extent(1), 1, part.extent(3)});
  }
  Tensor pastKey = node.find("past_key");
  Heads heads{parts[0], appendToPast(pastKey, parts[1]),
              appendToPast(node.find("past_value"), parts[2])};
  return {attend(node, heads, node.find("key_padding_mask"),
                 pastKey ? pastKey.extent(2) : 0),
          heads.key, heads.value};
}

//===----------------------------------------------------------------------===//
// GroupQueryAttention
//===----------------------------------------------------------------------===//

static Heads readGroupedHeads(Node &node) {
  int64_t queries = getCount(node, "num_heads");
  int64_t keys = getCount(node, "kv_num_heads");
  if (node.find("key"))
    return {splitHeads(node.get("query"), queries),
            splitHeads(node.get("key"), keys),
            splitHeads(node.get("value"), keys)};
  Tensor packed = splitHeads(node.get("query"), Extent(keys) * 2 + queries);
  Tensors parts = split(packed, 1, {queries, keys, keys});
  return {parts[0], parts[1], parts[2]};
}

/// A cache of `length` places. Each item has the first of its `past`, up to its
/// `starts`, then `fresh`, then zeros.
static Tensor updateCache(Tensor past, Tensor fresh, Tensor starts,
                          const Extent &length) {
  TensorBuilder &builder = fresh.builder();
  Tensor places = builder.iota(length);
  Tensor offsets = places - starts;
  Tensor sources = select(offsets < 0, places,
                          minimum(offsets, builder.extent(fresh.extent(2))) +
                              builder.extent(past ? past.extent(2) : 0));
  return gather(appendToPast(past, padAxis(fresh, 2, 0, 1)), sources, 2,
                /*batchRank=*/1);
}

/// A softmax in which each head may have one more score, that weighs no value.
static Tensor softmaxWithSink(Node &node, Tensor scores) {
  Tensor sink = node.find("head_sink");
  if (!sink && node.getInt("smooth_softmax", 0) != 1)
    return softmax(scores, -1);
  Tensor column = sum(narrow(scores, 3, 0, 0), 3);
  if (sink)
    column = alongAxis(sink, column, 1);
  return narrow(softmax(concat({scores, column}, 3), -1), 3, 0,
                scores.extent(3));
}

/// `starts` and `totals` are where each item's queries start and its keys end.
static Tensor maskGroupedScores(Node &node, Tensor scores, Tensor starts,
                                Tensor totals) {
  TensorBuilder &builder = node.builder;
  Extent keys = scores.extent(3);
  if (Tensor bias = node.find("attention_bias"))
    scores = scores + broadcastTo(padAxis(bias, -1, 0, keys - bias.extent(-1)),
                                  scores.shape());
  scores =
      select(builder.iota(keys) < unsqueeze(totals, {1, 2}), scores, kMasked);
  if (!node.getInt("causal"))
    return scores;
  starts = unsqueeze(starts, {1, 2});
  if (int64_t window = node.getInt("local_window_size", -1); window > 0)
    scores = select(diagonalOffsets(builder, scores.extent(2), keys) >
                        starts - builder.extent(window),
                    scores, kMasked);
  return maskFuture(scores, starts);
}

static Results groupQueryAttention(Node &node) {
  TensorBuilder &builder = node.builder;
  refuseAny(node, {"k_scale", "v_scale", "q_norm_weight", "k_norm_weight",
                   "query_seqlens", "sliding_window_cache"});
  for (StringRef name : {"k_quant_type", "v_quant_type"})
    node.choose<bool>(name, {{"NONE", true}});
  auto [query, key, value] = readGroupedHeads(node);
  Tensor pastKey = node.find("past_key");
  Extent room = pastKey ? pastKey.extent(2) : 0;
  Extent longest = measureExtent(node.get("total_sequence_length"),
                                 "'total_sequence_length'");
  Tensor totals =
      reshape(toIndices(node.get("seqlens_k")), {query.extent(0), 1}) + 1;
  // The items of a first prompt may be padded, and have no past.
  Tensor starts = maximum(totals - builder.extent(query.extent(2)), 0);
  Extent length = max(longest, room);
  Tensor fits = (totals > 0) & (totals <= builder.extent(length));
  check(fits & (starts <= builder.extent(room)),
        "'seqlens_k' is outside the lengths of the cache");

  if (node.getFlag("do_rotary")) {
    Tensor given = node.find("position_ids");
    Tensor positions =
        given ? toIndices(given) : starts + builder.iota(query.extent(2));
    positions.requireRank(2, "'position_ids'");
    for (Tensor *x : {&query, &key})
      *x = rotate(node, *x, positions, node.getFlag("rotary_interleaved"));
  }
  key = updateCache(pastKey, key, starts, length);
  value = updateCache(node.find("past_value"), value, starts, length);
  Tensor scores = capScores(node, computeScores(query, key, getScale(node)));
  Tensor weights =
      softmaxWithSink(node, maskGroupedScores(node, scores, starts, totals));
  return {joinHeads(weighValues(weights, value)), key, value};
}

void addContribAttentionHandlers(HandlerTable &table) {
  declare(table, "com.microsoft::RotaryEmbedding",
          {"input:float position_ids:int cos_cache:float sin_cache:float",
           "interleaved:int is_packed_batching:int num_heads:int "
           "rotary_embedding_dim:int scale:float"},
          rotaryEmbedding);
  declare(table, "com.microsoft::Attention",
          {"input:float weights:float bias?:float mask_index?:int past?:float "
           "attention_bias?:float past_sequence_length?:int",
           "num_heads:int unidirectional:int qkv_hidden_sizes:ints scale:float "
           "mask_filter_value:float do_rotary:int rotary_embedding_dim:int "
           "past_present_share_buffer:int",
           2},
          [](Node &n) { return projectAndAttend(n, n.input(0), n.input(1)); });
  declare(
      table, "com.microsoft::QAttention",
      {"input:int weight:int bias:float input_scale:float weight_scale:float "
       "mask_index?:int input_zero_point?:int weight_zero_point?:int "
       "past?:float",
       "num_heads:int unidirectional:int scale:float mask_filter_value:float "
       "do_rotary:int past_present_share_buffer:int",
       2},
      attendToCodes);
  declare(table, "com.microsoft::MultiHeadAttention",
          {"query:float key?:float value?:float bias?:float "
           "key_padding_mask?:int attention_bias?:float past_key?:float "
           "past_value?:float past_sequence_length? cache_indirection?",
           "num_heads:int unidirectional:int scale:float "
           "mask_filter_value:float",
           4},
          multiHeadAttention);
  declare(table, "com.microsoft::GroupQueryAttention",
          {"query:float key?:float value?:float past_key?:float "
           "past_value?:float seqlens_k:int total_sequence_length:int "
           "cos_cache?:float sin_cache?:float position_ids?:int "
           "attention_bias?:float head_sink?:float k_scale? v_scale? "
           "q_norm_weight? k_norm_weight? query_seqlens?",
           "num_heads:int kv_num_heads:int scale:float softcap:float "
           "causal:int=1 local_window_size:int do_rotary:int "
           "rotary_interleaved:int smooth_softmax:int qk_output:int "
           "sliding_window_cache:int k_quant_type:string v_quant_type:string",
           4},
          groupQueryAttention);
}

} // namespace plumb::onnx_import

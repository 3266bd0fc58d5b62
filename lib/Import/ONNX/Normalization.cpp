// Handlers of ONNX's normalisations, and of onnxruntime's fused ones.

#include "Schemas.h"

#include "plumb/Import/Broadcast.h"
#include "plumb/Import/Quantization.h"
#include "plumb/Import/Reduction.h"
#include "plumb/Import/Spatial.h"
#include "plumb/Import/Training.h"

using namespace mlir;

namespace plumb::onnx_import {

static bool isTraining(Node &node) {
  if (node.options.inference)
    return false;
  if (node.version < 7)
    return !node.getFlag("is_test");
  return node.version < 14 ? node.countOutputs() > 1
                           : node.getFlag("training_mode");
}

static Results batchNormalization(Node &node) {
  Tensor x = node.input(0), gamma = node.input(1), beta = node.input(2);
  Tensor oldMean = node.input(3), oldVariance = node.input(4);
  Shape shape = x.shape();
  // Without `spatial`, each position is a channel of its own.
  if (x.rank() == 1 || !node.getInt("spatial", 1)) {
    x = flatten(x, 1);
    for (Tensor *each : {&gamma, &beta, &oldMean, &oldVariance})
      *each = reshapeWithWildcard(*each, {-1});
  }
  auto normalize = [&](Tensor mean, Tensor variance) {
    return reshape(
        batchNorm(x, 1, gamma, beta, mean, variance, node.getFloat("epsilon")),
        shape);
  };
  if (!isTraining(node))
    return {normalize(oldMean, oldVariance), node.input(3), node.input(4)};

  warnOfTraining(node.builder, Training::BatchNorm);
  Axes others = x.axesFrom(0);
  llvm::erase(others, 1);
  Moments batch(x, others);
  Tensor mean = squeeze(batch.mean, others);
  Tensor variance = squeeze(batch.variance, others);
  double momentum = node.getFloat("momentum");
  auto update = [&](Tensor old, Tensor current) {
    Tensor kept = old * momentum;
    return kept + cast(current, old.element()) * (1 - momentum);
  };
  return {normalize(mean, variance), update(oldMean, mean),
          update(oldVariance, variance), cast(mean, oldMean.element()),
          cast(variance, oldMean.element())};
}

static Tensor scaleAndShiftChannels(Node &node, Tensor x) {
  Tensor scaled = x * alongAxis(node.input(1), x, 1);
  return scaled + alongAxis(node.input(2), x, 1);
}

static Tensor instanceNormalization(Node &node) {
  Tensor x = node.input();
  return scaleAndShiftChannels(
      node, Moments(x, x.axesFrom(2)).standardize(node.getFloat("epsilon")));
}

/// `x`, at least as precise as `stash_type` asks statistics to be.
static Tensor stash(Node &node, Tensor x) {
  Type asked = node.getType("stash_type", node.builder.ops.getF32Type());
  return asked.isF64() ? cast(x, asked) : widen(x);
}

static Tensor groupNormalization(Node &node) {
  Tensor x = node.input();
  int64_t groups = node.getInt("num_groups");
  Extent channels = x.extent(1);
  node.builder.require(groups > 0, {}, "'num_groups' must be positive");
  node.builder.require(
      Condition::equal(mod(channels, groups), 0), extentOf(x, 1),
      "{0} channels do not divide into {1} groups", channels, groups);
  Tensor y = reshapeAxes(x, 1, 1, {groups, floorDiv(channels, groups)});
  y = cast(Moments(stash(node, y), y.axesFrom(2))
               .standardize(node.getFloat("epsilon")),
           x.element());
  // Opset 18 has a scale for each group, and later ones for each channel.
  return node.version < 21 ? reshape(scaleAndShiftChannels(node, y), x.shape())
                           : scaleAndShiftChannels(node, reshape(y, x.shape()));
}

static Axes getTrailingAxes(Node &node) {
  return node.input().axesFrom(node.input().axis(node.getInt("axis")));
}

static Results layerNormalization(Node &node) {
  Tensor x = node.input();
  double epsilon = node.getFloat("epsilon");
  Moments moments(stash(node, x), getTrailingAxes(node));
  Tensor y = cast(moments.standardize(epsilon), x.element());
  y = y * broadcastLike(node.input(1), x);
  if (Tensor bias = node.optionalInput(2))
    y = y + broadcastLike(bias, x);
  Type saved = node.getType("stash_type");
  return {y, cast(moments.mean, saved),
          cast(1 / moments.deviation(epsilon), saved)};
}

static Tensor divideByRootMeanSquare(Node &node, Tensor x,
                                     ArrayRef<int64_t> axes) {
  return x * (1 / sqrt(mean(x * x, axes) + node.getFloat("epsilon")));
}

static Tensor rmsNormalization(Node &node) {
  Tensor x = stash(node, node.input()), scale = node.input(1);
  Tensor y = cast(divideByRootMeanSquare(node, x, getTrailingAxes(node)),
                  scale.element());
  return y * broadcastLike(scale, x);
}

static Tensor lpNormalization(Node &node) {
  Tensor x = widen(node.input());
  int64_t axis = node.getInt("axis"), p = node.getInt("p");
  node.builder.require(p == 1 || p == 2, {}, "'p' must be 1 or 2, but is {0}",
                       p);
  Tensor norm = p == 1 ? sum(abs(x), axis) : sqrt(sum(x * x, axis));
  return cast(x / select(equal(norm, 0), 1, norm), node.input().element());
}

static Tensor localResponseNormalization(Node &node) {
  Tensor x = widen(node.input());
  int64_t size = node.getInt("size");
  node.builder.require(size > 0, {}, "'size' must be positive");
  Tensor energy = movingAverage(x * x, 1, size);
  Tensor base = energy * node.getFloat("alpha") + node.getFloat("bias");
  return cast(x / power(base, node.getFloat("beta")), node.input().element());
}

/// An input as numbers, though it may be given as codes. Null if it is absent.
static Tensor findWeight(Node &node, const std::string &name) {
  Tensor weight = node.find(name);
  if (!weight || weight.isFloat())
    return weight;
  return dequantize(weight, {toScalar(node.get(name + "_scale")),
                             node.find(name + "_zero_point")});
}

/// Normalises the last axis, and applies the node's `gamma` and any `beta`.
static Tensor normalizeRows(Node &node, Tensor x, bool centers) {
  Tensor y =
      centers ? Moments(x, -1).standardize(node.getFloat("epsilon"))
              : cast(divideByRootMeanSquare(node, widen(x), -1), x.element());
  y = y * alongAxis(findWeight(node, "gamma"), y, -1);
  Tensor beta = findWeight(node, "beta");
  return beta ? y + alongAxis(beta, y, -1) : y;
}

static Handler skipNormalization(bool centers) {
  return [=](Node &node) -> Results {
    Tensor x = node.input();
    // The bias goes first, as it did before the ops were fused.
    if (Tensor bias = node.find("bias"))
      x = x + alongAxis(bias, x, -1);
    x = x + broadcastLike(node.get("skip"), x);
    return {normalizeRows(node, x, centers), {}, {}, x};
  };
}

static Results embedLayerNormalization(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor tokens = node.input();
  tokens.requireRank(2, "'input_ids'");
  auto lookUp = [&](const std::string &name, Tensor indices) {
    node.get(name).requireRank(2, quote(name));
    check(indices >= 0, "an index is negative");
    return gather(findWeight(node, name), indices, 0);
  };
  Tensor x = lookUp("word_embedding", tokens);
  Tensor positions = node.find("position_ids");
  x = x + broadcastTo(
              lookUp("position_embedding",
                     positions ? positions : builder.iota(tokens.extent(1))),
              x.shape());
  if (Tensor segments = node.find("segment_ids"))
    x = x + broadcastTo(lookUp("segment_embedding", segments), x.shape());

  Type count = builder.ops.getI32Type();
  Tensor mask = node.find("mask");
  Tensor kept =
      broadcastTo(mask ? cast(equal(mask, 1), count) : builder.scalar(count, 0),
                  tokens.shape());
  return {normalizeRows(node, x, /*centers=*/true), squeeze(sum(kept, 1), 1),
          x};
}

static void addFusedNormalizations(HandlerTable &table) {
  // onnxruntime puts these two in the default domain, of any opset.
  StringRef attributes = "axis:int=-1 epsilon:float=1e-5 stash_type:int=1";
  declare(table, "LayerNormalization",
          {"X:float Scale:float B?:float", attributes, 3}, layerNormalization);
  declare(table, "SimplifiedLayerNormalization",
          {"X:float scale:float", attributes, 2}, rmsNormalization);
  declare(table, "com.microsoft::SkipLayerNormalization",
          {"input:float skip:float gamma:float beta?:float bias?:float",
           "epsilon:float=1e-12", 4},
          skipNormalization(/*centers=*/true));
  declare(table, "com.microsoft::SkipSimplifiedLayerNormalization",
          {"input:float skip:float gamma:float bias?:float",
           "epsilon:float=1e-12", 4},
          skipNormalization(/*centers=*/false));
  declare(table, "com.microsoft::EmbedLayerNormalization",
          {"input_ids:int segment_ids?:int word_embedding:float "
           "position_embedding:float segment_embedding?:float gamma:float "
           "beta:float mask?:int position_ids?:int",
           "epsilon:float=1e-12 mask_index_type:int", 3},
          embedLayerNormalization);
  declare(table, "com.microsoft::QEmbedLayerNormalization",
          {"input_ids:int segment_ids?:int word_embedding:int "
           "position_embedding:int segment_embedding?:int gamma:int beta:int "
           "mask?:int word_embedding_scale:float "
           "position_embedding_scale:float segment_embedding_scale?:float "
           "gamma_scale:float beta_scale:float word_embedding_zero_point:int "
           "position_embedding_zero_point:int "
           "segment_embedding_zero_point?:int gamma_zero_point:int "
           "beta_zero_point:int",
           "epsilon:float=1e-12 mask_index_type:int", 2},
          embedLayerNormalization);
}

void addNormalizationHandlers(HandlerTable &table) {
  addFusedNormalizations(table);
  table["BatchNormalization"] = batchNormalization;
  table["GroupNormalization"] = groupNormalization;
  table["InstanceNormalization"] = instanceNormalization;
  table["LRN"] = localResponseNormalization;
  table["LpNormalization"] = lpNormalization;
  table["RMSNormalization"] = rmsNormalization;
}

} // namespace plumb::onnx_import

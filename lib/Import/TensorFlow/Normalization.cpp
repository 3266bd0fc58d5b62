// TensorFlow's batch and local response normalisation.

#include "Node.h"

#include "plumb/Import/Reduction.h"
#include "plumb/Import/Spatial.h"

using namespace mlir;

namespace plumb::tf_import {

static Tensors normalizeByBatch(Node &node, int64_t axis, float epsilon) {
  warnOfTraining(node.builder, Training::BatchNorm);
  Tensor x = node.input(0), gamma = node.input(1);
  Axes others = x.axesFrom(0);
  others.erase(others.begin() + x.axis(axis));
  Moments moments(x, others);
  Tensor mean = squeeze(moments.mean, others),
         variance = squeeze(moments.variance, others);
  Tensor scale = alongAxis(gamma / sqrt(variance + epsilon), x, axis);
  Tensor y = moments.centered * scale + alongAxis(node.input(2), x, axis);

  Extent count = 1;
  for (int64_t other : others)
    count *= x.extent(other);
  Tensor samples = cast(node.builder.extent(count), variance.element());
  Tensor unbiased = variance * (samples / maximum(samples - 1, 1));
  float rate = node.getFloat("exponential_avg_factor", 1);
  auto update = [&](size_t index, Tensor current) {
    return rate == 1 ? current
                     : node.input(index) * (1 - rate) + current * rate;
  };
  return {cast(y, x.element()), update(3, mean), update(4, unbiased), mean,
          variance};
}

static Tensors fusedBatchNorm(Node &node) {
  int64_t axis = hasChannelsFirst(node) ? 1 : -1;
  float epsilon = node.getFloat("epsilon", 1e-4F);
  bool training = node.getFlag("is_training", true);
  if (training && !node.builder.options.inference)
    return normalizeByBatch(node, axis, epsilon);
  Tensor mean = node.input(3), variance = node.input(4);
  if (training && (mean.extent(0) == 0 || variance.extent(0) == 0))
    node.builder.refuse(
        {}, "--inference needs this batch norm's moving statistics, but {0}",
        node.scope.model.files.checkpoint.empty()
            ? "freezing the graph in training mode threw them away; import its "
              "checkpoint instead"
            : "no update op in the graph maintains any");
  Tensor x = node.input(0);
  for (Tensor each : {mean, variance})
    node.builder.require(
        each.extent(0) != 0 || x.extent(axis) == 0,
        {extentOf(x, axis), extentOf(each, 0)},
        "without is_training, {0} channels need moving statistics, but there "
        "are 0; a graph that was frozen in training mode has none, so export "
        "it again for inference",
        x.extent(axis));
  return {
      batchNorm(x, axis, node.input(1), node.input(2), mean, variance, epsilon),
      mean, variance, mean, variance};
}

static Tensor globalBatchNorm(Node &node) {
  Tensor beta = node.input(3), gamma = node.input(4);
  if (!node.getFlag("scale_after_normalization"))
    gamma = broadcastTo(node.builder.scalar(beta.element(), 1), beta.shape());
  return batchNorm(node.input(0), -1, gamma, beta, node.input(1), node.input(2),
                   node.getFloat("variance_epsilon"));
}

static Tensor localResponseNormalization(Node &node) {
  Tensor x = node.input();
  int64_t radius = node.getInt("depth_radius", 5);
  node.builder.require(llvm::isUInt<31>(radius), {},
                       "depth_radius cannot be {0}", radius);
  int64_t size = 2 * radius + 1;
  Tensor energy = movingAverage(x * x, -1, size) *
                  (node.getFloat("alpha", 1) * double(size));
  return x /
         power(energy + node.getFloat("bias", 1), node.getFloat("beta", 0.5));
}

static Tensor adjustContrast(Node &node) {
  Tensor x = node.input(0), level = mean(x, {-3, -2});
  return (x - level) * cast(node.input(1), x.element()) + level;
}

void addNormalizationHandlers(HandlerTable &table) {
  addHandler(table, {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"},
             fusedBatchNorm);
  table["BatchNormWithGlobalNormalization"] = globalBatchNorm;
  table["LRN"] = localResponseNormalization;
  table["AdjustContrastv2"] = adjustContrast;
}

} // namespace plumb::tf_import

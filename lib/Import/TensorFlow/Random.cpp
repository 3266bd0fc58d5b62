// TensorFlow's random ops. A compiled model has no state, so a seeded op always
// gives what TensorFlow gives on its first run.

#include "Node.h"

#include "plumb/Import/Random.h"

using namespace mlir;

namespace plumb::tf_import {

static Tensor getElement(Tensor vector, int64_t index) {
  return toBits(toScalar(narrow(vector, 0, index, 1)));
}

static Generator scrambleSeed(Tensor seed) {
  return Generator::scramble(getElement(seed, 0), getElement(seed, 1));
}

constexpr int64_t kPhilox = 1, kAutomatic = 3;

static Tensor getAlgorithm(Node &node) {
  return node.builder.scalar(node.builder.ops.getI32Type(), kPhilox);
}

static Tensors getKeyAndCounter(Node &node) {
  Generator generator = scrambleSeed(node.input());
  Tensor counter = concat(
      {unsqueeze(generator.counterLow, 0), unsqueeze(generator.counterHigh, 0)},
      0);
  return {unsqueeze(generator.key, 0), counter, getAlgorithm(node)};
}

static Generator readGenerator(Node &node) {
  if (node.source.op.ends_with("V2")) {
    int64_t algorithm = node.integer(3, "the algorithm");
    if (algorithm != kPhilox && algorithm != kAutomatic)
      node.builder.refuse({}, "only the Philox algorithm is supported");
    return {getElement(node.input(1), 0), getElement(node.input(2), 0),
            getElement(node.input(2), 1)};
  }
  if (node.source.op.starts_with("Stateless"))
    return scrambleSeed(node.input(1));
  uint64_t seed = node.getInt("seed", 0), seed2 = node.getInt("seed2", 0);
  if (seed != 0 || seed2 != 0)
    return Generator::fromSeed(node.builder, seed, seed2);
  if (!node.scope.model.training.contains(&node.source))
    node.warn("this op has no seed, and gives new numbers on every run");
  return Generator::fromEntropy(node.builder);
}

static Tensor uniform(Node &node) {
  Shape shape = node.extents(0, "the shape");
  return drawUniform(readGenerator(node), shape,
                     node.getType("dtype", proto::DT_FLOAT));
}

static Tensor normal(Node &node) {
  Shape shape = node.extents(0, "the shape");
  return drawNormal(readGenerator(node), shape,
                    node.getType("dtype", proto::DT_FLOAT));
}

static Tensor uniformIntegers(Node &node) {
  node.input(2);
  Shape shape = node.extents(0, "the shape");
  return drawIntegers(readGenerator(node), shape,
                      node.input(node.countInputs() - 2),
                      node.input(node.countInputs() - 1));
}

void addRandomHandlers(HandlerTable &table) {
  addHandler(
      table,
      {"RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2"},
      uniform);
  addHandler(table,
             {"RandomStandardNormal", "StatelessRandomNormal",
              "StatelessRandomNormalV2"},
             normal);
  addHandler(table,
             {"RandomUniformInt", "StatelessRandomUniformInt",
              "StatelessRandomUniformIntV2"},
             uniformIntegers);
  addHandler(
      table,
      {"StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"},
      getKeyAndCounter);
  table["StatelessRandomGetAlg"] = getAlgorithm;
}

} // namespace plumb::tf_import

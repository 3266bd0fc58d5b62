// Handlers of ONNX's random ops, and of Dropout.

#include "Node.h"

#include "plumb/Import/Random.h"
#include "plumb/Import/Reduction.h"
#include "plumb/Import/Training.h"

#include <random>

using namespace mlir;

namespace plumb::onnx_import {

/// With a seed, every run draws the same numbers. Without, each draws new ones.
static Generator readGenerator(Node &node) {
  if (!node.has("seed"))
    return Generator::fromEntropy(node.builder);
  Tensor seed = cast(node.get("seed"), node.builder.ops.getF64Type());
  return Generator::fromSeed(
      node.builder, llvm::bit_cast<uint64_t>(seed.toDoubles("'seed'").front()));
}

/// The type in which numbers for `element` are drawn.
static Type getDrawnType(Node &node, Type element) {
  return element.isF64() ? element : node.builder.ops.getF32Type();
}

static Tensor drawLike(Node &node, Tensor x) {
  return drawUniform(readGenerator(node), x.shape(),
                     getDrawnType(node, x.element()));
}

using Distribution = Tensor (*)(Node &, ArrayRef<Extent>, Type);

static Tensor uniform(Node &node, ArrayRef<Extent> shape, Type element) {
  double low = node.getFloat("low"), high = node.getFloat("high");
  return drawUniform(readGenerator(node), shape, element) * (high - low) + low;
}

static Tensor normal(Node &node, ArrayRef<Extent> shape, Type element) {
  return drawNormal(readGenerator(node), shape, element) *
             node.getFloat("scale") +
         node.getFloat("mean");
}

static Handler withShape(Distribution draw) {
  return [=](Node &node) {
    return draw(node, node.getExtents("shape"), node.getType("dtype"));
  };
}

static Handler likeInput(Distribution draw) {
  return [=](Node &node) {
    Tensor x = node.input();
    return draw(node, x.shape(), node.getType("dtype", x.element()));
  };
}

static Tensor importBernoulli(Node &node) {
  Tensor chance = node.input();
  return cast(drawLike(node, chance) < widen(chance),
              node.getType("dtype", chance.element()));
}

/// A sample is the number of classes whose running total it has passed.
static Tensor importMultinomial(Node &node) {
  Tensor logits = widen(node.input());
  logits.requireRank(2, "the input");
  Extent classes = logits.extent(1);
  Tensor totals = accumulate(ReduceKind::Sum, softmax(logits, 1), 1,
                             /*exclusive=*/false, /*backward=*/false);
  totals =
      narrow(totals, 1, 0, classes - 1) / narrow(totals, 1, classes - 1, 1);
  Tensor draws = drawUniform(readGenerator(node),
                             {logits.extent(0), node.getInt("sample_size"), 1},
                             logits.element());
  Tensor passed = cast(unsqueeze(totals, 1) <= draws, node.getType("dtype"));
  return squeeze(sum(passed, 2), 2);
}

/// The first `count` words of Matsumoto and Nishimura's generator, MT19937.
static Tensor runTwister(TensorBuilder &builder, uint32_t seed,
                         const Extent &count) {
  using Twister = std::mt19937;
  // No word of a step depends on another of that step.
  constexpr int64_t kState = Twister::state_size, kAhead = Twister::shift_size,
                    kStep = kState - kAhead;
  constexpr uint32_t kTop = 1U << Twister::mask_bits;
  SmallVector<double> first;
  for (uint32_t word = seed; first.size() < kState;) {
    first.push_back(word);
    word = uint32_t(Twister::initialization_multiplier * (word ^ word >> 30) +
                    first.size());
  }
  auto step = [](const Extent &index, ArrayRef<Tensor> old) {
    auto from = [&](int64_t start) { return narrow(old[0], 0, start, kStep); };
    Tensor mixed = (from(0) & kTop) | (from(1) & (kTop - 1));
    Tensor next =
        from(kAhead) ^ (mixed / 2) ^ ((mixed & 1) * Twister::xor_mask);
    return Tensors{concat({narrow(old[0], 0, kStep, kAhead), next}, 0),
                   updateSlice(old[1], next, index * kStep)};
  };
  Type word = builder.ops.getIntegerType(32, /*isSigned=*/false);
  Extent steps = ceilDiv(count, kStep);
  Tensor room = broadcastTo(builder.scalar(word, 0), steps * kStep);
  Tensor y = buildFor(steps, {builder.vector(word, first), room}, step)[1];
  y = y ^ (y / (1 << Twister::tempering_u));
  y = y ^ ((y * (1 << Twister::tempering_s)) & Twister::tempering_b);
  y = y ^ ((y * (1 << Twister::tempering_t)) & Twister::tempering_c);
  return narrow(y ^ (y / (1 << Twister::tempering_l)), 0, 0, count);
}

/// With a seed, the draws are NumPy's, as in ONNX's reference evaluator: 53
/// bits from each two words.
static Tensor drawForDropout(Node &node, Tensor x) {
  if (!node.has("seed"))
    return drawLike(node, x);
  Extent count = product(x.shape());
  Tensor pairs = reshape(
      runTwister(node.builder, uint32_t(node.getInt("seed")), count * 2),
      {count, 2});
  auto read = [&](int64_t column, int dropped) {
    return cast(narrow(pairs, 1, column, 1) / (1 << dropped),
                node.builder.ops.getF64Type());
  };
  return reshape(read(0, 5) * 0x1p-27 + read(1, 6) * 0x1p-53, x.shape());
}

static Tensor isTraining(Node &node) {
  Tensor given = node.find("training_mode");
  if (given && !node.options.inference)
    return toScalar(given);
  return node.builder.scalar(node.builder.ops.getI1Type(),
                             node.version < 7 && !node.getFlag("is_test") &&
                                 !node.options.inference);
}

static Tensors importDropout(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor x = node.input();
  Type mask = node.version < 10 ? x.element() : builder.ops.getI1Type();
  auto keepAll = [&] {
    return Tensors{x, broadcastTo(builder.scalar(mask, 1), x.shape())};
  };
  auto dropSome = [&] {
    warnOfTraining(builder, Training::Dropout);
    Tensor wide = widen(x), given = node.find("ratio");
    Tensor ratio = given ? cast(toScalar(given), wide.element())
                         : builder.scalar(wide.element(), 0.5);
    check((ratio >= 0) & (ratio < 1), "'ratio' must be from 0 to below 1");
    Tensor draws = drawForDropout(node, x);
    Tensor kept = draws >= cast(ratio, draws.element());
    return Tensors{cast(select(kept, wide / (1 - ratio), 0), x.element()),
                   cast(kept, mask)};
  };
  return buildIf(isTraining(node), dropSome, keepAll);
}

void addRandomHandlers(HandlerTable &table) {
  table["Bernoulli"] = importBernoulli;
  table["Dropout"] = importDropout;
  table["Multinomial"] = importMultinomial;
  table["RandomNormal"] = withShape(normal);
  table["RandomNormalLike"] = likeInput(normal);
  table["RandomUniform"] = withShape(uniform);
  table["RandomUniformLike"] = likeInput(uniform);
}

} // namespace plumb::onnx_import

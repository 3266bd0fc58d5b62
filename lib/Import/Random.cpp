// The Philox generator, and the distributions that are made of its words.

#include "plumb/Import/Random.h"

#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace plumb {

/// Words of 32 bits are kept in `ui64`, where their products fit.
using Block = std::array<Tensor, 4>;
constexpr double kWordRange = 4294967296.0;

static Type getBitsType(TensorBuilder &builder) {
  return builder.ops.getIntegerType(64, /*isSigned=*/false);
}
Tensor toBits(Tensor x) { return cast(x, getBitsType(x.builder())); }
static Tensor makeBits(TensorBuilder &builder, uint64_t value) {
  return builder.constant(
      builder.makeType({}, getBitsType(builder)), "",
      {reinterpret_cast<const char *>(&value), sizeof(value)});
}
static Tensor lowWord(Tensor x) { return x & (kWordRange - 1); }
static Tensor highWord(Tensor x) { return x / kWordRange; }
static Tensor joinWords(Tensor low, Tensor high) {
  return high * kWordRange + low;
}

static Block philox(const Generator &generator) {
  constexpr int kRounds = 10;
  Block x = {lowWord(generator.counterLow), highWord(generator.counterLow),
             lowWord(generator.counterHigh), highWord(generator.counterHigh)};
  Tensor key0 = lowWord(generator.key), key1 = highWord(generator.key);
  for (int round = 0; round < kRounds; ++round) {
    Tensor a = x[0] * 0xD2511F53U, b = x[2] * 0xCD9E8D57U;
    x = {highWord(b) ^ x[1] ^ key0, lowWord(b), highWord(a) ^ x[3] ^ key1,
         lowWord(a)};
    key0 = lowWord(key0 + 0x9E3779B9U);
    key1 = lowWord(key1 + 0xBB67AE85U);
  }
  return x;
}

Generator Generator::fromSeed(TensorBuilder &builder, uint64_t seed,
                              uint64_t stream) {
  return {makeBits(builder, seed), makeBits(builder, 0),
          makeBits(builder, stream)};
}

Generator Generator::scramble(Tensor first, Tensor second) {
  TensorBuilder &builder = first.builder();
  Block mix = philox({makeBits(builder, 0x02461E293EC8F720), first, second});
  return {joinWords(mix[0], mix[1]), makeBits(builder, 0),
          joinWords(mix[2], mix[3])};
}

Generator Generator::fromEntropy(TensorBuilder &builder) {
  return {toBits(builder.createAll<EntropyOp>(1)[0]), makeBits(builder, 0),
          makeBits(builder, 0)};
}

/// `convert` makes samples of `element` from the words of each block.
static Tensor sample(Generator generator, ArrayRef<Extent> shape, Type element,
                     function_ref<Tensors(const Block &)> convert) {
  Extent count = product(shape);
  int64_t perBlock = element.getIntOrFloatBitWidth() == 64 ? 2 : 4;
  Extent blocks = ceilDiv(count, perBlock);
  Tensor index = unsqueeze(toBits(generator.key.builder().iota(blocks)), 1);
  generator.counterLow = generator.counterLow + index;
  generator.counterHigh =
      generator.counterHigh + toBits(generator.counterLow < index);
  Tensor samples = cast(concat(convert(philox(generator)), 1), element);
  return reshape(narrow(reshape(samples, blocks * perBlock), 0, 0, count),
                 shape);
}

/// Numbers from 0 to 1, whose fraction has the low bits of the words.
static Tensors toUnitInterval(const Block &words, Type element) {
  auto type = dyn_cast<FloatType>(element);
  words[0].builder().require(bool(type), {},
                             "dtype must be a float type, but is {0}",
                             getElementName(element));
  double range = std::ldexp(1, int(type.getFPMantissaWidth()) - 1);
  Tensors bits(words.begin(), words.end());
  if (element.isF64())
    bits = {joinWords(words[1], words[0]), joinWords(words[3], words[2])};
  for (Tensor &each : bits)
    each = cast(each & (range - 1), element) / range;
  return bits;
}

Tensor drawUniform(const Generator &generator, ArrayRef<Extent> shape,
                   Type element) {
  return sample(generator, shape, element, [&](const Block &words) {
    return toUnitInterval(words, element);
  });
}

// The Box-Muller transform.
Tensor drawNormal(const Generator &generator, ArrayRef<Extent> shape,
                  Type element) {
  return sample(generator, shape, element, [&](const Block &words) {
    Tensors x =
        toUnitInterval(words, element.isF16() || element.isBF16()
                                  ? Float32Type::get(element.getContext())
                                  : element);
    for (size_t i = 0; i < x.size(); i += 2) {
      Tensor radius = sqrt(log(maximum(x[i], 1e-7)) * -2);
      Tensor angle = x[i + 1] * (2 * std::numbers::pi);
      x[i] = sin(angle) * radius;
      x[i + 1] = cos(angle) * radius;
    }
    return x;
  });
}

Tensor drawIntegers(const Generator &generator, ArrayRef<Extent> shape,
                    Tensor low, Tensor high) {
  Tensor range = toBits(high) - toBits(low);
  return sample(generator, shape, low.element(), [&](const Block &words) {
    Tensors x(words.begin(), words.end());
    if (low.element().isInteger(64))
      x = {joinWords(words[0], words[1]), joinWords(words[2], words[3])};
    for (Tensor &each : x)
      each = each % range + toBits(low);
    return x;
  });
}

} // namespace plumb

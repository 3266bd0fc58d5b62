// Makes sample inputs, and times repeated runs.

#include "plumb/Runtime/Bench.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

using namespace plumb::runtime;
using Seconds = BenchOptions::Seconds;

/// The code of a narrow float that is positive and nearest to `value`.
static uint8_t findNearestCode(ElementType type, float value) {
  auto valueOf = [&](uint8_t code) {
    return TensorView{type, {}, &code}.valueAt(0);
  };
  uint8_t code = 1;
  while (valueOf(code) + valueOf(code + 1) < 2 * value)
    ++code;
  return code;
}

/// The bits of a random element.
static uint64_t sampleElement(ElementType type, std::mt19937 &random) {
  // Floats of 16 bits or more hold these values exactly, as normal numbers.
  float value = float(random() % 256 + 1) / 256;
  auto bits = std::bit_cast<uint32_t>(value);
  switch (type) {
  case ElementType::F16:
    return (bits >> 13) - ((127 - 15) << 10);
  case ElementType::BF16:
    return bits >> 16;
  case ElementType::F32:
    return bits;
  case ElementType::F64:
    return std::bit_cast<uint64_t>(double(value));
  default:
    return isFloat(type) ? findNearestCode(type, value) : value > 0.5f;
  }
}

std::vector<NamedTensor>
plumb::runtime::makeSampleInputs(const Signature &signature, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<NamedTensor> inputs;
  for (const TensorSpec &spec : signature.inputs) {
    std::vector<int64_t> shape;
    for (const Dim &dim : spec.dims) {
      const auto *fixed = std::get_if<int64_t>(&dim);
      shape.push_back(fixed ? *fixed : 1);
    }
    Tensor tensor = Tensor::allocate(spec.type, shape);
    size_t step = byteSize(spec.type);
    for (size_t offset = 0; offset < tensor.storage.size(); offset += step) {
      uint64_t bits = sampleElement(spec.type, random);
      std::memcpy(tensor.storage.data() + offset, &bits, step);
    }
    inputs.push_back({spec.name, std::move(tensor)});
  }
  return inputs;
}

BenchResult plumb::runtime::bench(const Model &model,
                                  std::span<const TensorView> inputs,
                                  const BenchOptions &options,
                                  Profile *profile) {
  using Clock = std::chrono::steady_clock;
  std::vector<Tensor> results;
  auto repeat = [&](size_t runs, Seconds time, Profile *phaseProfile) {
    std::vector<Seconds> times;
    Seconds fastest = Seconds::max();
    Profile current;
    auto deadline = Clock::now() + time;
    while (times.size() < runs || Clock::now() < deadline) {
      auto start = Clock::now();
      model.run(inputs, results, phaseProfile ? &current : nullptr);
      times.emplace_back(Clock::now() - start);
      if (phaseProfile && times.back() < fastest) {
        fastest = times.back();
        std::swap(*phaseProfile, current);
      }
    }
    return times;
  };

  repeat(options.warmUpRuns, options.warmUpTime, nullptr);
  std::vector<Seconds> times =
      repeat(std::max<size_t>(options.runs, 1), options.time, profile);
  std::sort(times.begin(), times.end());
  return {times.size(), times[times.size() / 2], times.front(), times.back()};
}

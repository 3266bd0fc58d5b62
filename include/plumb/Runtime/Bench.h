// Times a model.

#ifndef PLUMB_RUNTIME_BENCH_H
#define PLUMB_RUNTIME_BENCH_H

#include "plumb/Runtime/Model.h"

namespace plumb::runtime {

/// Inputs that nearly any model accepts: floats in (0, 1], integers 0 or 1, so
/// that they are valid indices, and 1 for each open extent.
std::vector<NamedTensor> makeSampleInputs(const Signature &signature,
                                          uint32_t seed = 0);

/// Each phase goes on until it has had both its runs and its time.
struct BenchOptions {
  using Seconds = std::chrono::duration<double>;

  size_t warmUpRuns = 2;
  Seconds warmUpTime{0.2};
  size_t runs = 5;
  Seconds time{1.0};
};

struct BenchResult {
  size_t runs = 0;
  BenchOptions::Seconds median, fastest, slowest;
};

/// `profile`, if given, is that of the fastest run.
BenchResult bench(const Model &model, std::span<const TensorView> inputs,
                  const BenchOptions &options = {}, Profile *profile = nullptr);

/// The float32 operations in a second of one core of this machine, with the
/// vectors of the artifact that `metadata` describes.
double measurePeakFlops(const Metadata &metadata);

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_BENCH_H

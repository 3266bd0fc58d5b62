// Times the multiply-adds that one core can do.

#include "plumb/Runtime/Bench.h"

#include <algorithm>

using namespace plumb::runtime;

/// Enough to fill the pipelines, and few enough for 16 registers.
static constexpr int kChains = 12;
static constexpr int kSteps = 20000;

/// Returns the operations that it did. The file is compiled so that each
/// product fuses into its sum.
template <typename Vector>
[[gnu::always_inline]] static inline double multiplyAndAdd() {
  volatile float opaque = 0.5f;
  Vector sums[kChains], half = Vector() + opaque;
  for (Vector &sum : sums)
    sum = Vector() + opaque;
  for (int step = 0; step < kSteps; ++step)
#pragma GCC unroll kChains
    for (Vector &sum : sums)
      sum = sum * half + half;
  for (Vector &sum : sums)
    half += sum;
  for (size_t lane = 0; lane < sizeof(Vector) / sizeof(float); ++lane)
    opaque = half[lane];
  return 2.0 * kSteps * kChains * sizeof(Vector) / sizeof(float);
}

static double useBaseline() {
  return multiplyAndAdd<float __attribute__((vector_size(16)))>();
}

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] static double useAVX2() {
  return multiplyAndAdd<float __attribute__((vector_size(32)))>();
}

[[gnu::target("avx512f")]] static double useAVX512() {
  return multiplyAndAdd<float __attribute__((vector_size(64)))>();
}
#endif

double plumb::runtime::measurePeakFlops(const Metadata &metadata) {
  double (*work)() = useBaseline;
#ifdef __x86_64__
  if (std::ranges::count(metadata.features, "fma"))
    work = useAVX2;
  if (std::ranges::count(metadata.features, "avx512f"))
    work = useAVX512;
#endif
  constexpr int kTrials = 100;
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    auto start = std::chrono::steady_clock::now();
    double operations = work();
    BenchOptions::Seconds time = std::chrono::steady_clock::now() - start;
    best = std::max(best, operations / time.count());
  }
  return best;
}

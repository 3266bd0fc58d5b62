// Tries all tilings on a model of one core's time.

#include "Tiling.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace plumb::codegen::simt {
using llvm::divideCeilSigned;

// A core, as current GPUs have them.
static constexpr int64_t kWarp = 32, kSchedulers = 4;
static constexpr int64_t kRegisters = 1 << 16, kMaxThreadRegisters = 224;
static constexpr int64_t kMaxResidentThreads = 2048;

static int64_t countSharedBytes(const Product &product, const Tiling &tiling) {
  int64_t stages = 2 * tiling.getStageSize() * product.operandBytes;
  int64_t sums = tiling.slices * tiling.getSliceSize() * product.sumBytes;
  return product.onMatrixCores ? stages + sums : std::max(stages, sums);
}

/// The loads of one thread for one stage.
static int64_t countLoads(const Product &product, const Tiling &tiling) {
  int64_t threads = tiling.countThreads();
  return divideCeilSigned(tiling.rows * tiling.depth,
                          product.leftWidth * threads) +
         divideCeilSigned(tiling.columns * tiling.depth,
                          product.rightWidth * threads);
}

static int64_t countRegisters(const Product &product, const Tiling &tiling) {
  constexpr int64_t kForAddresses = 32, kForEachLoad = 8;
  int64_t held = tiling.workerRows * tiling.workerColumns +
                 (tiling.workerRows + tiling.workerColumns) * tiling.getGrain();
  if (product.onMatrixCores)
    held /= kFragmentThreads;
  return (held + countLoads(product, tiling) * kForEachLoad) *
             divideCeilSigned(product.sumBytes, 4) +
         kForAddresses;
}

/// In cycles.
static double estimateTime(const Product &product, const Tiling &tiling,
                           const DeviceDescription &device) {
  int64_t threads = tiling.countThreads();
  double groups = double(product.batch) *
                  double(divideCeilSigned(product.rows, tiling.rows)) *
                  double(divideCeilSigned(product.columns, tiling.columns));
  double perCore = std::ceil(groups / double(device.cores));
  double resident = std::min(
      perCore,
      double(std::min(
          {kMaxResidentThreads / threads,
           kRegisters / threads / countRegisters(product, tiling),
           2 * device.sharedBytes / countSharedBytes(product, tiling)})));
  double waves = std::ceil(perCore / resident);
  double warps = perCore * double(threads) / kWarp;

  auto grains = double(tiling.countGrains());
  double area = double(tiling.workerRows * tiling.workerColumns);
  double sides = double(tiling.workerRows + tiling.workerColumns);
  double multiplies =
      grains * (product.onMatrixCores ? area / 8 : area * kVector);
  double reads = grains * (product.onMatrixCores ? sides / 8 : sides);
  double loads = double(countLoads(product, tiling));
  double instructions = multiplies + reads + 14 * loads + 20;

  double issue = std::max(warps / kSchedulers, 1.5 * waves) * instructions;
  double shared = warps * (2.5 * reads + 4 * loads);
  double memory = perCore *
                  double((tiling.rows + tiling.columns) * tiling.depth *
                         product.operandBytes) /
                  32;
  double step = std::max({issue, shared, memory, 500 * waves}) + 150 * waves;
  double steps = double(divideCeilSigned(product.depth, tiling.depth));
  double epilogue = perCore * double(tiling.rows * tiling.columns) *
                    (double(tiling.slices) / 12 + 0.25);
  return steps * step + std::max(memory, 700 * waves) + epilogue;
}

static bool fits(const Product &product, const Tiling &tiling,
                 const DeviceDescription &device) {
  int64_t threads = tiling.countThreads();
  return threads >= kWarp && threads <= device.maxThreads &&
         countSharedBytes(product, tiling) <= device.sharedBytes &&
         countRegisters(product, tiling) <=
             std::min(kMaxThreadRegisters, kRegisters / threads);
}

Tiling chooseTiling(const Product &product, const DeviceDescription &device) {
  constexpr int64_t kMaxSide = 128, kMaxSlices = 64;
  constexpr std::array kGrains = {1, 2, 3, 4, 6, 8};
  bool cores = product.onMatrixCores;
  int64_t maxWorker = cores ? 4 * kFragment : 2 * kVector;
  Tiling best{};
  double bestTime = std::numeric_limits<double>::infinity();
  auto tryDepths = [&](Tiling tiling) {
    for (tiling.slices = 1; tiling.slices <= kMaxSlices; tiling.slices *= 2)
      for (int64_t grains : kGrains) {
        tiling.depth = tiling.slices * grains * tiling.getGrain();
        if (!fits(product, tiling, device))
          continue;
        if (double time = estimateTime(product, tiling, device);
            time < bestTime) {
          best = tiling;
          bestTime = time;
        }
      }
  };
  for (int64_t down = cores ? kFragment : 1; down <= maxWorker; down *= 2)
    for (int64_t across = cores ? kFragment : kVector; across <= maxWorker;
         across *= 2)
      for (int64_t rows = down; rows <= kMaxSide; rows *= 2)
        for (int64_t columns = across; columns <= kMaxSide; columns *= 2)
          tryDepths({rows, columns, 0, down, across, 0, cores});
  return best;
}

} // namespace plumb::codegen::simt

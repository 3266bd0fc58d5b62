// How a matrix product is cut into workgroups, and those into threads.

#ifndef PLUMB_LIB_CODEGEN_GPU_TILING_H
#define PLUMB_LIB_CODEGEN_GPU_TILING_H

#include "plumb/Codegen/GPU/DeviceDescription.h"

#include <optional>

namespace plumb::codegen::simt {

/// The side of a matrix that matrix cores take, and the threads that hold one.
inline constexpr int64_t kFragment = 16, kFragmentThreads = 32;
/// The elements that a thread reads from workgroup memory at once.
inline constexpr int64_t kVector = 4;

struct Product {
  int64_t batch, rows, columns, depth;
  /// The elements in one load of each operand.
  int64_t leftWidth, rightWidth;
  int64_t operandBytes, sumBytes;
  bool onMatrixCores;
};

/// A workgroup computes `rows` by `columns` sums, `depth` products at a time.
/// Each worker, a thread or on matrix cores a subgroup, holds `workerRows` by
/// `workerColumns` of them. Where the result alone would leave the device idle,
/// `slices` workers share the same sums, and each takes its part of the depth.
struct Tiling {
  int64_t rows, columns, depth;
  int64_t workerRows, workerColumns, slices;
  bool onMatrixCores;

  int64_t countWorkersDown() const { return rows / workerRows; }
  int64_t countWorkersAcross() const { return columns / workerColumns; }
  int64_t countThreads() const {
    return countWorkersDown() * countWorkersAcross() * slices *
           (onMatrixCores ? kFragmentThreads : 1);
  }
  /// The depth that a worker takes at once.
  int64_t getGrain() const { return onMatrixCores ? kFragment : kVector; }
  /// How many of those it takes from each stage.
  int64_t countGrains() const { return depth / slices / getGrain(); }

  // Workgroup memory holds two stages, each the left block and then the right,
  // and in the end the sums of each slice. Rows are padded so that those read
  // together fall into different banks.
  int64_t getLeftStride() const {
    return onMatrixCores ? depth + kFragment / 2 : depth | kVector;
  }
  int64_t getRightStride() const {
    return columns + (onMatrixCores ? kFragment / 2 : 0);
  }
  int64_t getSumStride() const {
    return columns + (onMatrixCores ? kVector : 0);
  }
  int64_t getRightStart() const { return rows * getLeftStride(); }
  int64_t getStageSize() const {
    return getRightStart() + depth * getRightStride();
  }
  int64_t getSliceSize() const { return rows * getSumStride(); }
};

/// The tiling that a model of the device finds fastest.
Tiling chooseTiling(const Product &product, const DeviceDescription &device);

/// The least that `chooseTiling` can work with.
inline constexpr int64_t kMinSharedBytes = 16 << 10, kMinThreads = 128;

} // namespace plumb::codegen::simt

#endif // PLUMB_LIB_CODEGEN_GPU_TILING_H

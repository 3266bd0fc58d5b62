// Convolution, pooling and resampling of `Tensor`s.

#ifndef PLUMB_IMPORT_SPATIAL_H
#define PLUMB_IMPORT_SPATIAL_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

/// A window and its way over an input. Each list has one entry for each spatial
/// axis.
struct SlidingWindow {
  llvm::SmallVector<int64_t> sizes, strides, dilations;
  Shape low, high;
  bool channelsFirst = true;

  /// How many input elements lie between the window's ends on a spatial axis.
  Extent getSpan(size_t axis) const {
    return (Extent(sizes[axis]) - 1) * dilations[axis] + 1;
  }
  /// Pads a spatial axis by `total`. If that is odd, `extraHigh` picks the
  /// side.
  void splitPadding(size_t axis, const Extent &total, bool extraHigh);
  /// Pads so that each extent of `x` becomes `ceil(extent / stride)`.
  void padSame(Tensor x, bool extraHigh);
};

Tensor conv(Tensor x, Tensor weight, const SlidingWindow &window,
            int64_t groups);

/// The transpose of `conv`, with channels first. `weight` is
/// `[C, M / groups, window...]`. The result has the spatial extents `sizes`,
/// and starts at `window.low` of the uncropped one.
Tensor convTranspose(Tensor x, Tensor weight, const SlidingWindow &window,
                     int64_t groups, llvm::ArrayRef<Extent> sizes);

Tensor pool(PoolKind kind, Tensor x, const SlidingWindow &window,
            bool ceilMode = false, bool countPads = false);
Tensor sumPool(Tensor x, SlidingWindow window, bool ceilMode);
/// The mean of `size` neighbours along `axis`, with zeros beyond its ends.
Tensor movingAverage(Tensor x, int64_t axis, int64_t size);

/// The extent of an axis divided by `block`, which must leave nothing.
Extent divideIntoBlocks(Tensor x, int64_t axis, const Extent &block);
/// Turns `[N, C * blocks..., spatial...]` into `[N, C, spatial * blocks...]`.
/// With `blocksOuter`, the channels are `blocks... * C`.
Tensor depthToSpace(Tensor x, llvm::ArrayRef<int64_t> blocks, bool blocksOuter);
/// The inverse of `depthToSpace`.
Tensor spaceToDepth(Tensor x, llvm::ArrayRef<int64_t> blocks, bool blocksOuter);

/// The extent of an axis of `x`, times the `f32` scalar `scale` and rounded
/// down.
Extent scaleExtent(Tensor x, int64_t axis, Tensor scale);

} // namespace plumb

#endif // PLUMB_IMPORT_SPATIAL_H

// Windows, transposed convolution, and moving blocks between depth and space.

#include "plumb/Import/Spatial.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"

#include <cmath>

using namespace mlir;

namespace plumb {

static Extent getSpatialExtent(Tensor x, const SlidingWindow &window,
                               size_t axis) {
  WindowLayout layout{x.rank(), window.channelsFirst};
  return x.extent(layout.getFirstSpatialAxis() + int64_t(axis));
}

void SlidingWindow::splitPadding(size_t axis, const Extent &total,
                                 bool extraHigh) {
  low[axis] = extraHigh ? floorDiv(total, 2) : total - floorDiv(total, 2);
  high[axis] = total - low[axis];
}

void SlidingWindow::padSame(Tensor x, bool extraHigh) {
  for (auto [axis, stride] : llvm::enumerate(strides)) {
    Extent size = getSpatialExtent(x, *this, axis);
    Extent reach = (ceilDiv(size, stride) - 1) * stride + getSpan(axis);
    splitPadding(axis, max(reach - size, 0), extraHigh);
  }
}

Tensor conv(Tensor x, Tensor weight, const SlidingWindow &window,
            int64_t groups) {
  return cast(x.builder().create<ConvOp>(
                  x, weight, window.strides, window.dilations, window.low,
                  window.high, window.channelsFirst, groups),
              x.element());
}

/// Puts `dilation` - 1 zeros between the elements of an axis.
static Tensor dilate(Tensor x, int64_t axis, int64_t dilation) {
  Extent size = x.extent(axis);
  Tensor spaced = padAxis(unsqueeze(x, axis + 1), axis + 1, 0, dilation - 1);
  return narrow(reshapeAxes(spaced, axis, 2, size * dilation), axis, 0,
                (size - 1) * dilation + 1);
}

// On an axis of stride s, result element `q * s + p` is the sum over t of
// `x[q - t] * w[t * s + p]`. So each phase p is a convolution of stride 1 with
// every s-th tap in reverse, and the phases are computed as extra channels.
Tensor convTranspose(Tensor x, Tensor weight, const SlidingWindow &window,
                     int64_t groups, ArrayRef<Extent> sizes) {
  Extent inputs = weight.extent(0), outputs = weight.extent(1);
  x.builder().require(Condition::equal(inputs, x.extent(1)),
                      {extentOf(x, 1), extentOf(weight, 0)},
                      "the weight takes {0} channels, but the input has {1}",
                      inputs, x.extent(1));
  x.builder().require(
      groups > 0 && mod(inputs, groups) == 0, extentOf(weight, 0),
      "{0} input channels do not divide into {1} groups", inputs, groups);
  inputs = floorDiv(inputs, groups);

  int64_t count = std::ssize(sizes);
  SlidingWindow dense;
  dense.strides = dense.dilations = SmallVector<int64_t>(count, 1);
  Shape divided = {groups, inputs, outputs};
  Shape merged = {outputs * groups * product(Shape(ArrayRef(window.strides))),
                  inputs};
  Axes phases = {0, 2}, taps = {1};
  for (int64_t i : llvm::seq(count)) {
    Extent span = window.getSpan(i), length = ceilDiv(span, window.strides[i]);
    weight = padAxis(dilate(weight, i + 2, window.dilations[i]), i + 2, 0,
                     length * window.strides[i] - span);
    divided.append({length, window.strides[i]});
    merged.push_back(length);
    taps.push_back(3 + 2 * i);
    phases.push_back(4 + 2 * i);
    dense.low.push_back(length - 1);
  }
  dense.high = dense.low;
  phases.append(taps);
  weight = reshape(transpose(reshape(weight, divided), phases), merged);
  weight = reverse(weight, weight.axesFrom(2));

  Tensor full = depthToSpace(conv(x, weight, dense, groups), window.strides,
                             /*blocksOuter=*/false);
  Shape low = {0, 0}, high = {0, 0};
  for (int64_t i : llvm::seq(count)) {
    low.push_back(-window.low[i]);
    high.push_back(window.low[i] + sizes[i] - full.extent(i + 2));
  }
  return pad(full, low, high);
}

Tensor pool(PoolKind kind, Tensor x, const SlidingWindow &window, bool ceilMode,
            bool countPads) {
  return x.builder().create<PoolOp>(kind, x, window.sizes, window.strides,
                                    window.dilations, window.low, window.high,
                                    window.channelsFirst, ceilMode, countPads);
}

Tensor sumPool(Tensor x, SlidingWindow window, bool ceilMode) {
  // An average's divisor leaves an overhang out, so that is made padding.
  if (ceilMode) {
    Tensor counted = pool(PoolKind::Average, x, window, ceilMode);
    for (auto [axis, high] : llvm::enumerate(window.high)) {
      Extent reach =
          (getSpatialExtent(counted, window, axis) - 1) * window.strides[axis] +
          window.getSpan(axis);
      high =
          max(reach - window.low[axis] - getSpatialExtent(x, window, axis), 0);
    }
  }
  return pool(PoolKind::Average, x, window, /*ceilMode=*/false,
              /*countPads=*/true) *
         product(Shape(ArrayRef(window.sizes))).getOffset();
}

Tensor movingAverage(Tensor x, int64_t axis, int64_t size) {
  axis = x.axis(axis);
  Shape shape = x.shape();
  Tensor rows =
      reshape(x, {product(ArrayRef(shape).take_front(axis)), shape[axis],
                  product(ArrayRef(shape).drop_front(axis + 1))});
  SlidingWindow window{{size}, {1}, {1}, {0}, {0}, /*channelsFirst=*/false};
  window.splitPadding(0, size - 1, /*extraHigh=*/true);
  return reshape(pool(PoolKind::Average, rows, window, /*ceilMode=*/false,
                      /*countPads=*/true),
                 shape);
}

Extent divideIntoBlocks(Tensor x, int64_t axis, const Extent &block) {
  Extent extent = x.extent(axis);
  x.builder().require(
      Condition::equal(mod(extent, block), 0), extentOf(x, axis),
      "axis {0} must be a multiple of {1}, but is {2}", axis, block, extent);
  return floorDiv(extent, block);
}

static void checkBlocks(Tensor x, ArrayRef<int64_t> blocks) {
  x.requireRank(std::ssize(blocks) + 2, "the input");
  x.builder().require(*llvm::min_element(blocks) > 0, {},
                      "a block cannot be empty, but is {0}", toString(blocks));
}

Tensor depthToSpace(Tensor x, ArrayRef<int64_t> blocks, bool blocksOuter) {
  checkBlocks(x, blocks);
  int64_t count = std::ssize(blocks);
  Shape depth(blocks);
  Extent channels = divideIntoBlocks(x, 1, product(depth));
  depth.insert(blocksOuter ? depth.end() : depth.begin(), channels);

  Axes order = {0, blocksOuter ? count + 1 : 1};
  Shape shape = {x.extent(0), channels};
  for (int64_t i : llvm::seq(count)) {
    order.append({count + 2 + i, (blocksOuter ? 1 : 2) + i});
    shape.push_back(x.extent(i + 2) * blocks[i]);
  }
  return reshape(transpose(reshapeAxes(x, 1, 1, depth), order), shape);
}

Tensor spaceToDepth(Tensor x, ArrayRef<int64_t> blocks, bool blocksOuter) {
  checkBlocks(x, blocks);
  Shape divided = {x.extent(0), x.extent(1)};
  Shape shape = {x.extent(0), x.extent(1) * product(Shape(blocks))};
  Axes order = {0}, space;
  for (int64_t i : llvm::seq(std::ssize(blocks))) {
    shape.push_back(divideIntoBlocks(x, i + 2, blocks[i]));
    divided.append({shape.back(), blocks[i]});
    space.push_back(2 + 2 * i);
    order.push_back(3 + 2 * i);
  }
  order.insert(blocksOuter ? order.end() : order.begin() + 1, 1);
  order.append(space);
  return reshape(transpose(reshape(x, divided), order), shape);
}

/// `extent` times the small fraction that `scale` stands for, if there is one.
static std::optional<Extent> scaleByFraction(const Extent &extent,
                                             float scale) {
  constexpr int64_t kMaxDenominator = 1024;
  for (int64_t below = 1; below <= kMaxDenominator; ++below) {
    double above = std::round(double(scale) * double(below));
    if (float(above / double(below)) == scale)
      return floorDiv(extent * int64_t(above), below);
  }
  return std::nullopt;
}

Extent scaleExtent(Tensor x, int64_t axis, Tensor scale) {
  TensorBuilder &builder = x.builder();
  check((scale > 0) & (scale <= kMaxElements),
        "a scale must be above 0 and within 2^40");
  Extent extent = x.extent(axis);
  if (auto known = dyn_cast_if_present<FloatAttr>(getSplatValue(scale));
      known && (!extent.isConstant() || known.getValueAsDouble() == 1))
    if (auto scaled = scaleByFraction(extent, float(known.getValueAsDouble())))
      return *scaled;
  Tensor size = cast(builder.extent(extent), scale.element()) * scale;
  return measureExtent(
      cast(minimum(size, 2 * kMaxElements), builder.ops.getI64Type()),
      "a size");
}

} // namespace plumb

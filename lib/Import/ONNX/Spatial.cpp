// Handlers of ONNX's convolutions, pools and resampling.

#include "Spatial.h"

#include "plumb/Import/Reduction.h"

#include <cmath>

using namespace mlir;

namespace plumb::onnx_import {
namespace {
enum class AutoPad : uint8_t { Explicit, Valid, SameUpper, SameLower };
} // namespace

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

static AutoPad getAutoPad(Node &node) {
  return node.choose<AutoPad>("auto_pad", {{"NOTSET", AutoPad::Explicit},
                                           {"", AutoPad::Explicit},
                                           {"VALID", AutoPad::Valid},
                                           {"SAME_UPPER", AutoPad::SameUpper},
                                           {"SAME_LOWER", AutoPad::SameLower}});
}

static bool padsSame(Node &node) {
  return getAutoPad(node) >= AutoPad::SameUpper;
}

static size_t getSpatialRank(Node &node) {
  Tensor x = node.input();
  node.builder.require(x.rank() >= 3, {x},
                       "the input needs a batch, channels and a spatial axis, "
                       "but is {0}",
                       toString(x.shape()));
  return x.rank() - 2;
}

/// An attribute with `count` entries of at least `least`, which is the default.
static Axes getList(Node &node, StringRef name, size_t count, int64_t least) {
  Axes list = node.findIntegers(name).value_or(Axes());
  if (list.empty())
    list.assign(count, least);
  node.builder.require(list.size() == count, {node.input()},
                       "{0} must have {1} entries, but is {2}", quote(name),
                       count, toString(list));
  node.builder.require(*llvm::min_element(list) >= least, {},
                       "{0} cannot be below {1}, but is {2}", quote(name),
                       least, toString(list));
  return list;
}

/// The window that the attributes describe, before any SAME padding.
static SlidingWindow readWindow(Node &node, Axes sizes) {
  size_t count = sizes.size();
  Axes pads = getList(node, "pads", 2 * count, 0);
  node.builder.require(getAutoPad(node) == AutoPad::Explicit ||
                           *llvm::max_element(pads) == 0,
                       {}, "'pads' and 'auto_pad' cannot both be given");
  return {std::move(sizes), getList(node, "strides", count, 1),
          getList(node, "dilations", count, 1),
          Shape(ArrayRef(pads).take_front(count)),
          Shape(ArrayRef(pads).take_back(count))};
}

static SlidingWindow applyAutoPad(Node &node, SlidingWindow window) {
  if (padsSame(node))
    window.padSame(node.input(), getAutoPad(node) == AutoPad::SameUpper);
  return window;
}

//===----------------------------------------------------------------------===//
// Convolutions
//===----------------------------------------------------------------------===//

static SlidingWindow readKernel(Node &node, Tensor weight) {
  weight.requireRank(int64_t(getSpatialRank(node)) + 2, "the weight");
  Axes sizes;
  for (int64_t axis : weight.axesFrom(2))
    sizes.push_back(weight.fixedExtent(axis));
  Axes stated = node.findIntegers("kernel_shape").value_or(sizes);
  node.builder.require(stated == sizes, {weight},
                       "'kernel_shape' is {0}, but the weight's window is {1}",
                       toString(stated), toString(sizes));
  return readWindow(node, sizes);
}

SlidingWindow readConvWindow(Node &node, Tensor weight) {
  return applyAutoPad(node, readKernel(node, weight));
}

static Tensor addBias(Node &node, Tensor y) {
  Tensor bias = node.optionalInput(2);
  return bias ? y + alongAxis(bias, y, 1) : y;
}

static Tensor importConv(Node &node) {
  return addBias(node, conv(node.input(0), node.input(1),
                            readConvWindow(node, node.input(1)),
                            node.getInt("group")));
}

static Tensor importConvTranspose(Node &node) {
  Tensor x = node.input();
  SlidingWindow window = readKernel(node, node.input(1));
  size_t count = window.sizes.size();
  Axes extra = getList(node, "output_padding", count, 0);
  // Some exporters put the batch and the channels before the spatial extents.
  Axes asked = node.findIntegers("output_shape").value_or(Axes());
  node.builder.require(
      llvm::is_contained<size_t>({0, count, count + 2}, asked.size()), {},
      "'output_shape' must have {0} entries, but is {1}", count,
      toString(asked));

  Shape sizes;
  for (auto [i, stride] : llvm::enumerate(window.strides)) {
    Extent extent = x.extent(int64_t(i) + 2);
    Extent full = (extent - 1) * stride + window.getSpan(i) + extra[i];
    if (asked.empty() && !padsSame(node)) {
      sizes.push_back(full - window.low[i] - window.high[i]);
      continue;
    }
    sizes.push_back(asked.empty() ? extent * stride
                                  : ArrayRef(asked).take_back(count)[i]);
    window.splitPadding(i, max(full - sizes.back(), 0),
                        getAutoPad(node) == AutoPad::SameUpper);
  }
  return addBias(node, convTranspose(x, node.input(1), window,
                                     node.getInt("group"), sizes));
}

//===----------------------------------------------------------------------===//
// Pools
//===----------------------------------------------------------------------===//

static SlidingWindow readPoolWindow(Node &node) {
  node.builder.require(!node.getIntegers("kernel_shape").empty(), {},
                       "'kernel_shape' cannot be empty");
  Axes sizes = getList(node, "kernel_shape", getSpatialRank(node), 1);
  SlidingWindow window = readWindow(node, sizes);
  window.channelsFirst = !node.getFlag("channels_last");
  return applyAutoPad(node, window);
}

Tensor applyPool(Node &node, PoolKind kind, Tensor x) {
  return pool(kind, x, readPoolWindow(node),
              node.getFlag("ceil_mode") && !padsSame(node),
              node.getFlag("count_include_pad"));
}

static Handler pooling(PoolKind kind) {
  return [=](Node &node) { return applyPool(node, kind, node.input()); };
}

/// The p-norm of the input over whatever `total` adds up.
static Tensor lpNorm(Node &node, function_ref<Tensor(Tensor)> total) {
  int64_t p = node.getInt("p");
  node.builder.require(p > 0, {}, "'p' must be positive, but is {0}", p);
  Tensor sums = total(power(abs(widen(node.input())), p));
  return cast(p == 2 ? sqrt(sums) : power(sums, 1 / double(p)),
              node.input().element());
}

static Tensor importLpPool(Node &node) {
  return lpNorm(node, [&](Tensor x) {
    return sumPool(x, readPoolWindow(node),
                   node.getFlag("ceil_mode") && !padsSame(node));
  });
}

//===----------------------------------------------------------------------===//
// Resampling
//===----------------------------------------------------------------------===//

namespace {
/// The result's shape, and the scale of each axis: 0 where the shape sets it.
struct ResizeTarget {
  Shape shape;
  SmallVector<float> scales;
};
} // namespace

/// An empty tensor stands for an input that is left out.
static Tensor findFilled(Node &node, StringRef name) {
  Tensor tensor = node.find(name);
  return tensor && product(tensor.shape()) != 0 ? tensor : Tensor();
}

/// Gives `axes` the one scale at which they all fit, or all cover, the target.
static void keepAspectRatio(Node &node, ArrayRef<int64_t> axes, bool cover,
                            ResizeTarget &target) {
  Tensor x = node.input();
  SmallVector<float> ratios;
  Axes sizes = node.getIntegers("sizes");
  for (auto [axis, size] : llvm::zip(axes, sizes)) {
    node.builder.require(x.fixedExtent(axis) > 0, {x},
                         "an empty input has no aspect ratio");
    ratios.push_back(float(size) / float(x.fixedExtent(axis)));
  }
  float scale = cover ? *llvm::max_element(ratios) : *llvm::min_element(ratios);
  for (int64_t axis : axes) {
    target.shape[axis] = std::llround(scale * float(x.fixedExtent(axis)));
    target.scales[axis] = scale;
  }
}

static ResizeTarget readResizeTarget(Node &node) {
  Tensor x = node.input();
  Tensor scales = findFilled(node, "scales"), sizes = findFilled(node, "sizes");
  node.builder.require(bool(scales) != bool(sizes), {},
                       "exactly one of 'scales' and 'sizes' must be given");
  Axes axes = x.axes(node.findIntegers("axes").value_or(x.axesFrom(0)));
  Tensor given = scales ? scales : sizes;
  node.builder.require(given.shape() == Shape{std::ssize(axes)}, {x, given},
                       "{0} axes are resized, but the scales or sizes are {1}",
                       axes.size(), toString(given.shape()));

  ResizeTarget target{x.shape(), SmallVector<float>(x.rank(), 0)};
  if (scales) {
    for (auto [axis, scale] : llvm::zip(axes, scales.toDoubles("'scales'"))) {
      target.scales[axis] = float(scale);
      target.shape[axis] = scaleExtent(x, axis, float(scale));
    }
    return target;
  }
  for (auto [axis, size] : llvm::zip(axes, measureExtents(sizes, "'sizes'")))
    target.shape[axis] = size;
  if (auto cover = node.choose<std::optional<bool>>("keep_aspect_ratio_policy",
                                                    {{"stretch", std::nullopt},
                                                     {"not_larger", false},
                                                     {"not_smaller", true}}))
    keepAspectRatio(node, axes, *cover, target);
  return target;
}

static Tensor resize(Node &node, Tensor x, Interpolation interpolation,
                     const ResizeTarget &target) {
  using enum Alignment;
  auto alignment =
      node.choose<Alignment>("coordinate_transformation_mode",
                             {{"asymmetric", Asymmetric},
                              {"align_corners", Corners},
                              {"half_pixel", HalfPixel},
                              {"pytorch_half_pixel", HalfPixelOrFirst},
                              {"half_pixel_symmetric", HalfPixelSymmetric},
                              {"tf_half_pixel_for_nn", HalfPixelUnshifted}});
  return node.builder.create<ResizeOp>(
      interpolation, alignment, x, target.shape, target.scales,
      APFloat(node.getFloat("cubic_coeff_a", -0.75F)),
      node.getFlag("exclude_outside"));
}

/// Before opset 11 the rounding is unspecified. Runtimes round up on an axis
/// that shrinks, and down on one that grows.
static Tensor resizeNearestOld(Node &node, const ResizeTarget &target) {
  ResizeTarget shrunk = target, grown = target;
  for (auto [axis, scale] : llvm::enumerate(target.scales)) {
    (scale < 1 ? grown : shrunk).scales[axis] = 1;
    if (scale >= 1)
      shrunk.shape[axis] = node.input().shape()[axis];
  }
  return resize(node, resize(node, node.input(), Interpolation::Ceil, shrunk),
                Interpolation::Floor, grown);
}

static Tensor importResize(Node &node) {
  using enum Interpolation;
  node.builder.require(!node.getFlag("antialias"), {},
                       "antialias=1 is unsupported");
  ResizeTarget target = readResizeTarget(node);
  auto blend = node.choose<std::optional<Interpolation>>(
      "mode", {{"nearest", std::nullopt},
               {"linear", Linear},
               {"bilinear", Linear},
               {"cubic", Cubic}});
  if (!blend && node.version < 11)
    return resizeNearestOld(node, target);
  auto nearest = node.choose<Interpolation>("nearest_mode",
                                            {{"round_prefer_floor", RoundDown},
                                             {"round_prefer_ceil", RoundUp},
                                             {"floor", Floor},
                                             {"ceil", Ceil}});
  return resize(node, node.input(), blend.value_or(nearest), target);
}

void addSpatialHandlers(HandlerTable &table) {
  table["Conv"] = importConv;
  table["ConvTranspose"] = importConvTranspose;

  table["AveragePool"] = pooling(PoolKind::Average);
  table["LpPool"] = importLpPool;
  table["MaxPool"] = pooling(PoolKind::Max);
  table["GlobalAveragePool"] = [](Node &n) {
    return mean(n.input(), n.input().axesFrom(2));
  };
  table["GlobalLpPool"] = [](Node &n) {
    return lpNorm(n, [](Tensor x) { return sum(x, x.axesFrom(2)); });
  };
  table["GlobalMaxPool"] = [](Node &n) {
    return reduce(ReduceKind::Max, n.input(), n.input().axesFrom(2));
  };

  table["Resize"] = table["Upsample"] = importResize;
  table["DepthToSpace"] = [](Node &n) {
    return depthToSpace(
        n.input(), Axes(2, n.getInt("blocksize")),
        n.choose<bool>("mode", {{"DCR", true}, {"CRD", false}}));
  };
  table["SpaceToDepth"] = [](Node &n) {
    return spaceToDepth(n.input(), Axes(2, n.getInt("blocksize")));
  };
}

} // namespace plumb::onnx_import

// The handler of ONNX's Resize and Upsample. What `plumb.resize` lacks is made
// of gathers: scales that only a run knows, antialiasing, and cropping.

#include "Node.h"
#include "Taps.h"

#include "plumb/Import/Reduction.h"
#include "plumb/Import/Spatial.h"

using namespace mlir;

namespace plumb::onnx_import {
namespace {
/// What becomes of one axis.
struct Target {
  int64_t axis;
  Extent size;
  /// An `f32` scalar, or null where the size sets the scale.
  Tensor scale;
};
using Targets = SmallVector<Target, 4>;
} // namespace

//===----------------------------------------------------------------------===//
// Attributes and sizes
//===----------------------------------------------------------------------===//

/// Nothing for `tf_crop_and_resize`.
static std::optional<Alignment> readAlignment(Node &node) {
  using enum Alignment;
  return node.choose<std::optional<Alignment>>(
      "coordinate_transformation_mode",
      {{"asymmetric", Asymmetric},
       {"align_corners", Corners},
       {"half_pixel", HalfPixel},
       {"pytorch_half_pixel", HalfPixelOrFirst},
       {"half_pixel_symmetric", HalfPixelSymmetric},
       {"tf_half_pixel_for_nn", HalfPixelUnshifted},
       {"tf_crop_and_resize", std::nullopt}});
}

static Interpolation readInterpolation(Node &node) {
  using enum Interpolation;
  auto nearest = node.choose<Interpolation>("nearest_mode",
                                            {{"round_prefer_floor", RoundDown},
                                             {"round_prefer_ceil", RoundUp},
                                             {"floor", Floor},
                                             {"ceil", Ceil}});
  return node.choose<Interpolation>("mode", {{"nearest", nearest},
                                             {"linear", Linear},
                                             {"bilinear", Linear},
                                             {"cubic", Cubic}});
}

static bool blends(Node &node) {
  return readInterpolation(node) >= Interpolation::Linear;
}

/// Before opset 11 the rounding is unspecified. Runtimes round up on an axis
/// that shrinks, and down on one that grows.
static bool roundsByScale(Node &node) {
  return node.version < 11 && !blends(node);
}

static Tensor toF32(Node &node, const Extent &extent) {
  return cast(node.builder.extent(extent), node.builder.ops.getF32Type());
}

static Tensor getScale(Node &node, const Target &target) {
  if (target.scale)
    return target.scale;
  Tensor size = toF32(node, target.size);
  return size / toF32(node, node.input().extent(target.axis));
}

/// An empty tensor stands for an input that is left out.
static Tensor findFilled(Node &node, StringRef name) {
  Tensor tensor = node.find(name);
  return tensor && product(tensor.shape()) != 0 ? tensor : Tensor();
}

/// Gives the axes the one scale at which they all fit, or all cover, the
/// target.
static void keepAspectRatio(Node &node, bool cover, Targets &targets) {
  Tensor x = node.input(), scale;
  for (const Target &target : targets) {
    node.builder.require(Condition::atLeast(x.extent(target.axis), 1),
                         extentOf(x, target.axis),
                         "an empty input has no aspect ratio");
    Tensor own = getScale(node, target);
    scale = !scale ? own : cover ? maximum(scale, own) : minimum(scale, own);
  }
  for (Target &target : targets) {
    Tensor size = scale * toF32(node, x.extent(target.axis)) + 0.5;
    target.size =
        measureExtent(cast(size, node.builder.ops.getI64Type()), "a size");
    target.scale = scale;
  }
}

static Targets readTargets(Node &node) {
  Tensor x = node.input();
  Tensor scales = findFilled(node, "scales"), sizes = findFilled(node, "sizes");
  node.builder.require(bool(scales) != bool(sizes), {},
                       "exactly one of 'scales' and 'sizes' must be given");
  Axes axes = x.axes(node.findIntegers("axes").value_or(x.axesFrom(0)));
  Tensor given = scales ? scales : sizes;
  given.requireRank(1, "the list of scales or sizes");
  node.builder.require(Condition::equal(given.extent(0), std::ssize(axes)),
                       {rankOf(x), extentOf(given, 0)},
                       "{0} axes are resized, but the scales or sizes are {1}",
                       axes.size(), toString(given.shape()));
  given = reshape(given, Extent(std::ssize(axes)));

  Targets targets;
  for (int64_t axis : axes) {
    Tensor value = getRow(given, std::ssize(targets));
    targets.push_back(scales ? Target{axis, scaleExtent(x, axis, value), value}
                             : Target{axis, measureExtent(value, "'sizes'")});
  }
  auto cover = node.choose<std::optional<bool>>("keep_aspect_ratio_policy",
                                                {{"stretch", std::nullopt},
                                                 {"not_larger", false},
                                                 {"not_smaller", true}});
  if (sizes && cover)
    keepAspectRatio(node, *cover, targets);
  return targets;
}

//===----------------------------------------------------------------------===//
// With `plumb.resize`
//===----------------------------------------------------------------------===//

/// The scale that `plumb.resize` takes, if it is known.
static std::optional<float> findScale(const Target &target) {
  if (!target.scale)
    return 0;
  auto known = dyn_cast_if_present<FloatAttr>(getSplatValue(target.scale));
  return known ? std::optional(float(known.getValueAsDouble())) : std::nullopt;
}

static Tensor resize(Node &node, Tensor x, Interpolation interpolation,
                     Alignment alignment, ArrayRef<Target> targets) {
  Shape shape = x.shape();
  SmallVector<float> scales(x.rank(), 0);
  for (const Target &target : targets) {
    shape[target.axis] = target.size;
    scales[target.axis] = findScale(target).value_or(0);
  }
  return node.builder.create<ResizeOp>(
      interpolation, alignment, x, shape, scales,
      APFloat(node.getFloat("cubic_coeff_a", -0.75F)),
      node.getFlag("exclude_outside"));
}

static Tensor resizeWhole(Node &node, Tensor x, Alignment alignment,
                          const Targets &targets) {
  if (!roundsByScale(node))
    return resize(node, x, readInterpolation(node), alignment, targets);
  Targets shrunk, grown;
  for (const Target &target : targets)
    (findScale(target) < 1.0F ? shrunk : grown).push_back(target);
  return resize(node, resize(node, x, Interpolation::Ceil, alignment, shrunk),
                Interpolation::Floor, alignment, grown);
}

//===----------------------------------------------------------------------===//
// With gathers
//===----------------------------------------------------------------------===//

/// The positions that `plumb.resize` describes.
static Tensor locate(Node &node, Alignment alignment, const Target &target) {
  Extent from = node.input().extent(target.axis), to = target.size;
  Tensor scale = getScale(node, target), length = toF32(node, from);
  Tensor i = cast(node.builder.iota(to), scale.element());
  Tensor centre = (i + 0.5) / scale;
  switch (alignment) {
  case Alignment::Asymmetric:
    return i / scale;
  case Alignment::Corners:
    return i * (length - 1) / toF32(node, max(to - 1, 1));
  case Alignment::HalfPixel:
    return centre - 0.5;
  case Alignment::HalfPixelOrFirst:
    return (centre - 0.5) * toF32(node, min(to - 1, 1));
  case Alignment::HalfPixelSymmetric:
    return centre - 0.5 +
           length * 0.5 * (1 - toF32(node, to) / (scale * length));
  case Alignment::HalfPixelUnshifted:
    return select(equal(scale, 1), i, centre);
  }
  llvm_unreachable("all alignments are handled");
}

/// Positions that are spread evenly over the region of interest.
static Tensor locateInCrop(Node &node, const Targets &targets, int64_t index) {
  const Target &target = targets[index];
  int64_t count = std::ssize(targets);
  Tensor roi = cast(node.get("roi"), node.builder.ops.getF32Type());
  roi = reshape(roi, Extent(count * 2));
  Tensor start = getRow(roi, index), end = getRow(roi, count + index);
  Tensor last = toF32(node, node.input().extent(target.axis) - 1);
  Tensor gaps = toF32(node, target.size - 1);
  Tensor i = cast(node.builder.iota(target.size), roi.element());
  Tensor spread = start * last + i * (end - start) * last / gaps;
  return select(gaps > 0, spread, (start + end) * 0.5 * last);
}

static Tensor roundToNearest(Node &node, Tensor positions, Tensor scale) {
  Tensor below = floor(positions), fraction = positions - below;
  if (roundsByScale(node))
    return select(scale < 1, ceil(positions), below);
  Interpolation mode = readInterpolation(node);
  if (mode == Interpolation::Floor)
    return below;
  Tensor takesNext = mode == Interpolation::Ceil      ? fraction > 0
                     : mode == Interpolation::RoundUp ? fraction >= 0.5
                                                      : fraction > 0.5;
  return select(takesNext, below + 1, below);
}

/// `x`, with 1s for the axes of `whole` that follow `axis`.
static Tensor alignWith(Tensor x, Tensor whole, int64_t axis) {
  return reshapeAxes(x, x.rank(), 0, Shape(whole.rank() - 1 - axis, 1));
}

static Tensor readAt(Node &node, Tensor x, const Target &target,
                     Tensor positions) {
  int64_t axis = target.axis;
  Extent size = x.extent(axis);
  Tensor scale = getScale(node, target);
  if (!blends(node)) {
    Taps nearest = Taps::exactly(roundToNearest(node, positions, scale));
    return gather(x, squeeze(nearest.getIndices(size), 0), axis);
  }
  positions = cast(positions, x.element());
  Tensor shrink = node.getFlag("antialias")
                      ? cast(minimum(scale, 1), x.element())
                      : Tensor();
  Taps taps = readInterpolation(node) == Interpolation::Linear
                  ? Taps::linear(positions, shrink, size * 2)
                  : Taps::cubic(positions, node.getFloat("cubic_coeff_a"),
                                shrink, size * 2);
  if (node.getFlag("exclude_outside"))
    taps.dropOutside(size);
  Tensor weights = alignWith(taps.weights / sum(taps.weights, 0), x, axis);
  Tensor values = gather(x, taps.getIndices(size), axis);
  return squeeze(sum(weigh(values, weights), axis), axis);
}

static Tensor resizeByAxis(Node &node, Tensor x, const Targets &targets) {
  std::optional<Alignment> alignment = readAlignment(node);
  Tensor isInside = node.builder.scalar(node.builder.ops.getI1Type(), 1);
  for (auto [index, target] : llvm::enumerate(targets)) {
    Extent size = x.extent(target.axis);
    if (alignment && target.size == size &&
        (!target.scale || findScale(target) == 1.0F))
      continue;
    Tensor positions = alignment ? locate(node, *alignment, target)
                                 : locateInCrop(node, targets, int64_t(index));
    x = readAt(node, x, target, positions);
    Tensor within = (positions >= 0) & (positions <= toF32(node, size - 1));
    isInside = isInside & alignWith(within, x, target.axis);
  }
  return alignment ? x
                   : select(isInside, x, node.getFloat("extrapolation_value"));
}

//===----------------------------------------------------------------------===//
// The handler
//===----------------------------------------------------------------------===//

/// The nearest integers of `element`, for a blend that may overshoot them.
static Tensor roundInto(Tensor x, Type element) {
  int width = int(element.getIntOrFloatBitWidth()) - !isUnsigned(element);
  double limit = std::ldexp(1, width);
  return cast(clamp(round(x), isUnsigned(element) ? 0 : -limit,
                    std::floor(std::nextafter(limit, 0))),
              element);
}

static Tensor importResize(Node &node) {
  Tensor x = node.input();
  Type element = x.element();
  Targets targets = readTargets(node);
  bool rounds = blends(node) && !x.isFloat();
  if (rounds)
    x = cast(x, element.getIntOrFloatBitWidth() > 16
                    ? node.builder.ops.getF64Type()
                    : node.builder.ops.getF32Type());

  std::optional<Alignment> alignment = readAlignment(node);
  bool isPlain = !(blends(node) && node.getFlag("antialias")) &&
                 llvm::all_of(targets, [](const Target &target) {
                   return findScale(target).has_value();
                 });
  Tensor y = alignment && isPlain
                 ? resizeWhole(node, x, *alignment, targets)
                 : resizeByAxis(node, blends(node) ? widen(x) : x, targets);
  return rounds ? roundInto(y, element) : cast(y, element);
}

void addResizeHandlers(HandlerTable &table) {
  table["Resize"] = table["Upsample"] = importResize;
}

} // namespace plumb::onnx_import

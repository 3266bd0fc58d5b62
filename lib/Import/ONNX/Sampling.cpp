// Handlers of the ONNX ops that read images at positions which data gives.

#include "Taps.h"
#include "Window.h"

#include "plumb/Import/Reduction.h"

using namespace mlir;

namespace plumb::onnx_import {

static Shape getSpatialShape(Tensor images) {
  return Shape(llvm::drop_begin(images.shape(), 2));
}

/// Reads `[N, C, spatial...]` at positions `[N, P]`, which gives `[N, C, P]`.
static Tensor sampleImages(Tensor images, ArrayRef<Taps> axes) {
  Shape sizes = getSpatialShape(images);
  JointTaps taps(axes, sizes);
  Tensor pixels = reshapeAxes(images, 2, std::ssize(sizes), product(sizes));
  Tensor values = gather(pixels, moveAxis(taps.indices, 0, 1), 2, 1);
  Tensor weights = unsqueeze(moveAxis(taps.weights, 0, 1), 1);
  return squeeze(sum(weigh(values, weights), 2), 2);
}

//===----------------------------------------------------------------------===//
// GridSample
//===----------------------------------------------------------------------===//

/// Folds `places` into the `span` that starts at `low`, as mirrors at its ends
/// would.
static Tensor reflect(Tensor places, double low, Tensor span) {
  Tensor period = span * 2, forward = abs(places - low) % period;
  return minimum(forward, period - forward) + low;
}

/// `coordinates` go from -1 to 1 along an axis of `size`.
static Taps findGridTaps(Node &node, Tensor coordinates, const Extent &size) {
  enum class Border : uint8_t { Zeros, Edge, Mirror };
  auto border =
      node.choose<Border>("padding_mode", {{"zeros", Border::Zeros},
                                           {"border", Border::Edge},
                                           {"reflection", Border::Mirror}});
  int width = node.choose<int>("mode", {{"linear", 2},
                                        {"bilinear", 2},
                                        {"nearest", 1},
                                        {"cubic", 4},
                                        {"bicubic", 4}});
  bool corners = node.getFlag("align_corners");
  double low = corners ? 0 : -0.5;
  Tensor span = toReal(size - int64_t(corners), coordinates);
  Tensor positions = (coordinates + 1) * 0.5 * span + low;
  // Far out, floats are too coarse to tell the taps apart.
  if (border == Border::Edge)
    positions = clamp(positions, -2, span + 2);
  Taps taps = width == 1   ? Taps::exactly(round(positions))
              : width == 2 ? Taps::linear(positions)
                           : Taps::cubic(positions, -0.75);
  if (border == Border::Zeros)
    taps.dropOutside(size);
  if (border == Border::Mirror)
    taps.places = reflect(taps.places, low, span);
  return taps;
}

static Tensor importGridSample(Node &node) {
  Tensor x = node.input(0), grid = widen(node.input(1));
  int64_t count = int64_t(getSpatialRank(node));
  grid.requireRank(count + 2, "the grid");
  node.builder.require(
      Condition::equal(grid.extent(-1), count), {extentOf(grid, -1), rankOf(x)},
      "the grid needs {0} coordinates, but has {1}", count, grid.extent(-1));
  Tensor real = x.isFloat() ? widen(x) : cast(x, node.builder.ops.getF64Type());
  Shape shape = {x.extent(0), x.extent(1)};
  for (int64_t axis : llvm::seq(count))
    shape.push_back(grid.extent(axis + 1));

  SmallVector<Taps> axes;
  for (int64_t axis : llvm::seq(count)) {
    Tensor coordinates = flatten(narrow(grid, -1, count - 1 - axis, 1), 1);
    axes.push_back(findGridTaps(node, coordinates, x.extent(axis + 2)));
    axes.back().weights = cast(axes.back().weights, real.element());
  }
  return cast(reshape(sampleImages(real, axes), shape), x.element());
}

//===----------------------------------------------------------------------===//
// DeformConv
//===----------------------------------------------------------------------===//

/// An input with `perGroup` channels for each offset group, as
/// `[N * groups, perGroup, P]`.
static Tensor readPerGroup(Node &node, StringRef name, const Extent &perGroup,
                           Shape result) {
  Tensor given = node.get(name);
  int64_t groups = node.getInt("offset_group");
  result[1] = perGroup * groups;
  given.requireRank(std::ssize(result), quote(name));
  for (auto [extent, wanted] : llvm::zip(given.shape(), result))
    node.builder.require(Condition::equal(extent, wanted), {given},
                         "{0} must be {1}, but is {2}", quote(name),
                         toString(result), toString(given.shape()));
  return reshape(widen(given), {result[0] * groups, perGroup,
                                product(ArrayRef(result).drop_front(2))});
}

/// Samples each window into a column, and multiplies those by the weight.
static Tensor importDeformConv(Node &node) {
  Tensor x = node.input(0), weight = node.input(1);
  SlidingWindow window = readKernel(node, weight);
  int64_t groups = node.getInt("group");
  int64_t offsetGroups = node.getInt("offset_group");
  node.builder.require(offsetGroups > 0, {}, "'offset_group' must be positive");
  Shape result = conv(x, weight, window, groups).shape();
  Shape sizes(ArrayRef(window.sizes)), counts(llvm::drop_begin(result, 2));
  Extent area = product(sizes), points = product(counts);
  Extent images = x.extent(0) * offsetGroups;
  int64_t rank = std::ssize(sizes);

  Tensor offsets = reshapeAxes(
      readPerGroup(node, "offset", area * rank, result), 1, 1, {area, rank});
  SmallVector<Taps> axes;
  for (int64_t axis : llvm::seq(rank)) {
    Tensor plain =
        cast(getWindowPlaces(node.builder, window, sizes, counts, axis),
             offsets.element());
    Tensor shifts = squeeze(narrow(offsets, 2, axis, 1), 2);
    axes.push_back(Taps::linear(flatten(plain + shifts, 1)));
    axes.back().dropOutside(x.extent(axis + 2));
  }
  Tensor columns =
      sampleImages(reshapeAxes(widen(x), 0, 2,
                               {images, divideIntoBlocks(x, 1, offsetGroups)}),
                   axes);
  if (node.find("mask"))
    columns = columns * reshape(readPerGroup(node, "mask", area, result),
                                {images, 1, area * points});

  Extent depth = weight.extent(1) * area;
  Tensor rows =
      reshape(widen(weight), {groups, floorDiv(result[1], groups), depth});
  Tensor y = matmul(rows, reshape(columns, {result[0], groups, depth, points}));
  y = cast(reshape(y, result), x.element());
  Tensor bias = node.find("B");
  return bias ? y + alongAxis(bias, y, 1) : y;
}

//===----------------------------------------------------------------------===//
// Regions of interest
//===----------------------------------------------------------------------===//

namespace {
/// A region's extent on one axis of the image, and its number of bins.
struct Side {
  Tensor start, end;
  Extent size, bins;
};

/// The taps of each bin, `[T, bins]`.
using FindTaps = function_ref<Taps(const Side &)>;
} // namespace

/// Pools the `boxes`, which are `x1 y1 x2 y2`, of the images that `owners`
/// name. It takes one at a time, since their numbers of taps differ.
static Tensor poolRegions(Node &node, Tensor boxes, Tensor owners,
                          ArrayRef<Extent> bins, ReduceKind kind,
                          FindTaps findTaps) {
  TensorBuilder &builder = node.builder;
  Tensor x = node.input();
  x.requireRank(4, "the input");
  Shape sizes = getSpatialShape(x);
  check((owners >= 0) & (owners < builder.extent(x.extent(0))),
        "a region names an image outside the batch");
  Tensor pixels = flatten(moveAxis(widen(x), 1, -1), 3);

  auto poolOne = [&](const Extent &index, ArrayRef<Tensor> old) {
    Tensor box = getRow(boxes, index);
    SmallVector<Taps> axes;
    for (int64_t axis : {0, 1}) {
      Taps taps = findTaps({getRow(box, 1 - axis), getRow(box, 3 - axis),
                            sizes[axis], bins[axis]});
      axes.push_back({unsqueeze(taps.places, 2 - axis),
                      unsqueeze(taps.weights, 2 - axis)});
    }
    JointTaps taps(axes, sizes);
    Tensor first = getRow(owners, index) * builder.extent(product(sizes));
    Tensor values = weigh(gather(pixels, taps.indices + first, 0),
                          unsqueeze(taps.weights, -1));
    return Tensors{
        updateSlice(old[0], reduce(kind, values, 0), {index, 0, 0, 0})};
  };
  Tensor zeros = broadcastTo(builder.scalar(pixels.element(), 0),
                             {boxes.extent(0), bins[0], bins[1], x.extent(1)});
  return cast(moveAxis(buildFor(boxes.extent(0), zeros, poolOne)[0], -1, 1),
              x.element());
}

static Tensor readRegions(Node &node, int64_t columns) {
  Tensor regions = node.input(1);
  regions.requireRank(2, "'rois'");
  node.builder.require(
      Condition::equal(regions.extent(1), columns), extentOf(regions, 1),
      "a region needs {0} numbers, but has {1}", columns, regions.extent(1));
  return widen(regions);
}

/// 0, 1, ... for at least one tap, and for as many as the scalar `count`.
static Tensor numberTaps(Tensor count) {
  TensorBuilder &builder = count.builder();
  check(count < kMaxElements, "a region is too large, or no number");
  Extent taps = measureExtent(cast(maximum(count, 1), builder.ops.getI64Type()),
                              "a region's size");
  return unsqueeze(cast(builder.iota(taps), count.element()), 1);
}

static Tensor numberBins(const Side &side) {
  return cast(side.start.builder().iota(side.bins), side.start.element());
}

static Tensor importRoiAlign(Node &node) {
  // Opset 10 has no such attribute, and does not shift.
  bool shifts =
      node.choose<bool>("coordinate_transformation_mode",
                        {{"output_half_pixel", false}, {"half_pixel", true}});
  bool averages = node.choose<bool>("mode", {{"avg", true}, {"max", false}});
  int64_t ratio = node.getInt("sampling_ratio");
  auto findTaps = [&](const Side &side) {
    Tensor length = side.end - side.start;
    Tensor step =
        (shifts ? length : maximum(length, 1)) / toReal(side.bins, length);
    Tensor count = ratio > 0 ? toReal(ratio, step) : ceil(step);
    Tensor starts = side.start + numberBins(side) * step;
    Tensor at = starts + (numberTaps(count) + 0.5) * step / maximum(count, 1);
    Tensor size = toReal(side.size, at);
    Taps taps = Taps::linear(clamp(at, 0, size - 1));
    Tensor weights = select((at >= -1) & (at <= size) & (count > 0),
                            averages ? taps.weights / count : taps.weights, 0);
    return Taps{flatten(taps.places, 2), flatten(weights, 2)};
  };
  Tensor boxes = readRegions(node, 4) * node.getFloat("spatial_scale") -
                 (shifts ? 0.5 : 0);
  return poolRegions(
      node, boxes, reshape(node.input(2), boxes.extent(0)),
      {node.getInt("output_height"), node.getInt("output_width")},
      averages ? ReduceKind::Sum : ReduceKind::Max, findTaps);
}

/// A short bin repeats its last element, and an empty one gives 0.
static Taps findTapsOfWholeBins(const Side &side) {
  Tensor size = toReal(side.size, side.start), bin = numberBins(side);
  Tensor step = maximum(side.end - side.start + 1, 1) / toReal(side.bins, size);
  Tensor first = clamp(floor(bin * step) + side.start, 0, size);
  Tensor end = clamp(ceil((bin + 1) * step) + side.start, 0, size);
  Tensor count = reduce(ReduceKind::Max, end - first, 0);
  Tensor places = minimum(first + numberTaps(count), end - 1);
  return {places,
          broadcastTo(cast(end > first, size.element()), places.shape())};
}

static Tensor importMaxRoiPool(Node &node) {
  Shape bins(node.getInts("pooled_shape"));
  node.builder.require(bins.size() == 2, {},
                       "'pooled_shape' must have 2 entries, but is {0}",
                       toString(bins));
  Tensor regions = readRegions(node, 5);
  Tensor boxes = narrow(regions, 1, 1, 4) * node.getFloat("spatial_scale");
  Tensor owners =
      cast(ravel(narrow(regions, 1, 0, 1)), node.builder.ops.getI64Type());
  return poolRegions(node, floor(abs(boxes) + 0.5) * sign(boxes), owners, bins,
                     ReduceKind::Max, findTapsOfWholeBins);
}

void addSamplingHandlers(HandlerTable &table) {
  table["DeformConv"] = importDeformConv;
  table["GridSample"] = importGridSample;
  table["MaxRoiPool"] = importMaxRoiPool;
  table["RoiAlign"] = importRoiAlign;
}

} // namespace plumb::onnx_import

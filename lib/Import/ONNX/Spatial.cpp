// Handlers of ONNX's convolutions and pools, and of the ops that undo them.

#include "Window.h"

#include "plumb/Import/Reduction.h"
#include "plumb/Import/Serial.h"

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

size_t getSpatialRank(Node &node) {
  Tensor x = node.input();
  node.builder.require(x.rank() >= 3, rankOf(x),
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
  node.builder.require(list.size() == count, rankOf(node.input()),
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

SlidingWindow readKernel(Node &node, Tensor weight) {
  Tensor x = node.input();
  node.builder.require(weight.rank() == int64_t(getSpatialRank(node)) + 2,
                       {rankOf(x), rankOf(weight)},
                       "the input and the weight must have one rank, but are "
                       "{0} and {1}",
                       toString(x.shape()), toString(weight.shape()));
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
// Windows as indices
//===----------------------------------------------------------------------===//

Tensor getWindowPlaces(TensorBuilder &builder, const SlidingWindow &window,
                       ArrayRef<Extent> sizes, ArrayRef<Extent> counts,
                       int64_t axis) {
  Shape shape(sizes);
  llvm::append_range(shape, counts);
  Tensor offset = builder.create<IotaOp>(shape, axis) *
                  builder.extent(window.dilations[axis]);
  Tensor start = builder.create<IotaOp>(shape, std::ssize(sizes) + axis) *
                 builder.extent(window.strides[axis]);
  return flatten(start + offset - builder.extent(window.low[axis]),
                 std::ssize(sizes));
}

/// The row-major positions in `image` of what `getWindowPlaces` gives. Those in
/// the padding have the position after the last.
static Tensor getWindowPositions(TensorBuilder &builder,
                                 const SlidingWindow &window,
                                 ArrayRef<Extent> sizes,
                                 ArrayRef<Extent> counts,
                                 ArrayRef<Extent> image) {
  Tensor positions = builder.extent(0);
  Tensor isInside = builder.scalar(builder.ops.getI1Type(), 1);
  for (int64_t axis : llvm::seq(std::ssize(image))) {
    Tensor places = getWindowPlaces(builder, window, sizes, counts, axis);
    Tensor size = builder.extent(image[axis]);
    positions = positions * size + places;
    isInside = isInside & (places >= 0) & (places < size);
  }
  return select(isInside, positions, builder.extent(product(image)));
}

static Tensor toColumnMajor(Tensor positions, ArrayRef<Extent> image) {
  Tensor turned = positions.builder().extent(0);
  for (const Extent &extent : llvm::reverse(image)) {
    Tensor size = positions.builder().extent(max(extent, 1));
    turned = turned * size + positions % size;
    positions = positions / size;
  }
  return turned;
}

/// Where in all of the input each of `peaks` first occurs within its window.
static Tensor findPeaks(Node &node, Tensor peaks) {
  TensorBuilder &builder = node.builder;
  Tensor planes = flatten(node.input(), 2);
  SlidingWindow window = readPoolWindow(node);
  Shape image(llvm::drop_begin(node.input().shape(), 2));
  Tensor positions =
      getWindowPositions(builder, window, Shape(ArrayRef(window.sizes)),
                         ArrayRef<Extent>(peaks.shape()).drop_front(2), image);
  Tensor area = builder.extent(product(image));
  Tensor values = gather(planes, minimum(positions, area - 1), 1);
  Tensor isPeak =
      equal(values, unsqueeze(flatten(peaks, 2), 1)) | notEqual(values, values);
  Tensor first = reduce(ReduceKind::Min, select(isPeak, positions, area), 1);
  if (node.getFlag("storage_order"))
    first = toColumnMajor(first, image);
  Tensor starts = unsqueeze(builder.iota(planes.extent(0)), {1, 2}) * area;
  return reshape(starts + first, peaks.shape());
}

static Results importMaxPool(Node &node) {
  Tensor peaks = applyPool(node, PoolKind::Max, node.input());
  return {peaks, node.countOutputs() > 1 ? findPeaks(node, peaks) : Tensor()};
}

static Tensor importMaxUnpool(Node &node) {
  Tensor x = node.input();
  SlidingWindow window = readPoolWindow(node);
  Shape shape = {x.extent(0), x.extent(1)};
  for (auto [i, stride] : llvm::enumerate(window.strides))
    shape.push_back((x.extent(int64_t(i) + 2) - 1) * stride +
                    window.getSpan(i) - window.low[i] - window.high[i]);
  shape = node.findExtents("output_shape").value_or(shape);
  Tensor zeros = broadcastTo(node.builder.scalar(x.element(), 0), shape);
  return reshape(scatter(ravel(zeros), node.input(1), x), shape);
}

static Tensor importCol2Im(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor x = node.input();
  x.requireRank(3, "the input");
  Shape image = node.getExtents("image_shape"),
        sizes = node.getExtents("block_shape"), counts;
  builder.require(!image.empty() && image.size() == sizes.size(), {},
                  "the image and a block need one rank, but are {0} and {1}",
                  toString(image), toString(sizes));
  SlidingWindow window = readWindow(node, Axes(sizes.size(), 1));
  for (auto [i, size] : llvm::enumerate(sizes)) {
    Extent room = image[i] + window.low[i] + window.high[i] -
                  (size - 1) * window.dilations[i] - 1;
    builder.require(Condition::atLeast(min(size - 1, room), 0), {},
                    "a block of {0} does not fit an image of {1}",
                    toString(sizes), toString(image));
    counts.push_back(floorDiv(room, window.strides[i]) + 1);
  }
  builder.require(Condition::equal(product(counts), x.extent(2)),
                  extentOf(x, 2), "the image has {0} blocks, but the input {1}",
                  product(counts), x.extent(2));
  Extent channels = divideIntoBlocks(x, 1, product(sizes));
  Extent planes = x.extent(0) * channels, area = product(image);
  Tensor blocks = reshape(widen(x), {planes, product(sizes), product(counts)});
  // The last row takes what falls on the padding.
  Tensor sums = scatter(
      broadcastTo(builder.scalar(blocks.element(), 0), {area + 1, planes}),
      getWindowPositions(builder, window, sizes, counts, image),
      moveAxis(blocks, 0, -1),
      x.element().isInteger(1) ? ReduceKind::Max : ReduceKind::Sum);
  image.insert(image.begin(), {x.extent(0), channels});
  return cast(reshape(transpose(narrow(sums, 0, 0, area), {1, 0}), image),
              x.element());
}

void addSpatialHandlers(HandlerTable &table) {
  table["Conv"] = importConv;
  table["ConvTranspose"] = importConvTranspose;

  table["AveragePool"] = [](Node &n) {
    return applyPool(n, PoolKind::Average, n.input());
  };
  table["LpPool"] = importLpPool;
  table["MaxPool"] = importMaxPool;
  table["MaxUnpool"] = importMaxUnpool;
  table["GlobalAveragePool"] = [](Node &n) {
    return mean(n.input(), n.input().axesFrom(2));
  };
  table["GlobalLpPool"] = [](Node &n) {
    return lpNorm(n, [](Tensor x) { return sum(x, x.axesFrom(2)); });
  };
  table["GlobalMaxPool"] = [](Node &n) {
    return reduce(ReduceKind::Max, n.input(), n.input().axesFrom(2));
  };

  table["Col2Im"] = importCol2Im;
  auto moveBlocks = [](auto formula) {
    return [=](Node &n) {
      return formula(n.input(), Axes(2, n.getInt("blocksize")),
                     n.choose<bool>("mode", {{"DCR", true}, {"CRD", false}}));
    };
  };
  table["DepthToSpace"] = moveBlocks(depthToSpace);
  table["SpaceToDepth"] = moveBlocks(spaceToDepth);
}

} // namespace plumb::onnx_import

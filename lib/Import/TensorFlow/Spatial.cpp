// TensorFlow's convolutions and pools, and its ops that move blocks of space.

#include "Node.h"

#include "plumb/Import/Spatial.h"

using namespace mlir;

namespace plumb::tf_import {

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

bool hasChannelsFirst(const Node &node) {
  return node.choose<bool>(
      "data_format",
      {{"NHWC", false}, {"NDHWC", false}, {"NCHW", true}, {"NCDHW", true}});
}

/// The spatial part of a list with `width` entries for each axis of the input.
/// The batch and the channels must have `neutral`, which also fills an empty
/// list.
static Axes takeSpatial(Node &node, Axes list, int64_t rank, StringRef what,
                        int64_t width = 1, int64_t neutral = 1) {
  if (list.empty())
    list.assign(rank * width, neutral);
  node.builder.require(std::ssize(list) == rank * width, {},
                       "{0} must have {1} entries, but is {2}", what,
                       rank * width, toString(list));
  int64_t *first = list.begin() + (hasChannelsFirst(node) ? 2 : 1) * width;
  int64_t *last = first + (rank - 2) * width;
  if (std::count(list.begin(), first, neutral) +
          std::count(last, list.end(), neutral) !=
      2 * width)
    node.builder.refuse(
        {}, "{0} must be {1} for the batch and the channels, but is {2}", what,
        neutral, toString(list));
  node.builder.require(std::all_of(first, last,
                                   [&](int64_t entry) {
                                     return entry >= neutral &&
                                            llvm::isInt<32>(entry);
                                   }),
                       {}, "{0} must be from {1} to 2^31, but is {2}", what,
                       neutral, toString(list));
  return {first, last};
}

static int64_t getInputRank(const Node &node) {
  return node.source.op.contains("3D") ? 5 : 4;
}

static Axes readSpatial(Node &node, StringRef attribute) {
  return takeSpatial(node, node.getInts(attribute), getInputRank(node),
                     attribute);
}

static SlidingWindow readWindow(Node &node, Tensor x, Axes sizes,
                                Axes strides) {
  x.requireRank(getInputRank(node), "the input");
  SlidingWindow window{
      sizes, strides,
      readSpatial(node, node.has("rates") ? "rates" : "dilations")};
  window.channelsFirst = hasChannelsFirst(node);
  window.low = window.high = Shape(sizes.size(), 0);
  enum class Padding : uint8_t { Valid, Same, Explicit };
  auto padding =
      node.choose<Padding>("padding", {{"VALID", Padding::Valid},
                                       {"SAME", Padding::Same},
                                       {"EXPLICIT", Padding::Explicit}});
  if (padding == Padding::Same)
    window.padSame(x, /*extraHigh=*/true);
  if (padding == Padding::Explicit) {
    Axes widths = takeSpatial(node, node.getInts("explicit_paddings"), x.rank(),
                              "explicit_paddings", 2, 0);
    for (auto [index, width] : llvm::enumerate(widths))
      (index % 2 ? window.high : window.low)[index / 2] = width;
  }
  return window;
}

/// The window of a filter whose first axes are the spatial ones.
static SlidingWindow readWindow(Node &node, Tensor x, Tensor filter) {
  Axes sizes;
  for (int64_t axis : llvm::seq(getInputRank(node) - 2))
    sizes.push_back(filter.fixedExtent(axis));
  return readWindow(node, x, sizes, readSpatial(node, "strides"));
}

/// Calls `apply`, except that a window that misses fitting by less than two
/// strides gives an empty result, as TensorFlow's rounding toward zero has it.
static Tensor slide(Node &node, Tensor x, SlidingWindow window,
                    function_ref<Tensor(const SlidingWindow &)> apply) {
  Axes emptied;
  for (auto [i, stride] : llvm::enumerate(window.strides)) {
    int64_t axis = int64_t(i) + (window.channelsFirst ? 2 : 1);
    Extent padded = x.extent(axis) + window.low[i] + window.high[i];
    std::optional<int64_t> lack = (window.getSpan(i) - padded).getConstant();
    if (!lack || *lack <= 0 || *lack >= 2 * stride || x.extent(axis) == 0)
      continue;
    node.builder.warn("a window of " + window.getSpan(i).str() +
                          " does not fit an extent of " + padded.str() +
                          ", so the result is empty",
                      Code::EmptyResult);
    window.high[i] += *lack;
    emptied.push_back(axis);
  }
  Tensor result = apply(window);
  for (int64_t axis : emptied)
    result = narrow(result, axis, 0, 0);
  return result;
}

//===----------------------------------------------------------------------===//
// Convolution
//===----------------------------------------------------------------------===//

/// The filter as `[window..., C / groups, M]`.
static Tensor readFilter(Node &node) {
  node.choose<bool>("filter_format", {{"HWIO", true}});
  Tensor filter = node.input(1);
  filter.requireRank(getInputRank(node), "the filter");
  if (!node.source.op.contains("Depthwise"))
    return filter;
  return reshapeAxes(filter, 2, 2, {1, filter.extent(2) * filter.extent(3)});
}

static Tensor toChannelsFirstFilter(Tensor filter) {
  return moveAxis(moveAxis(filter, -2, 0), -1, 0);
}

static int64_t countGroups(Node &node, Tensor x) {
  Tensor filter = node.input(1);
  int64_t perGroup = filter.fixedExtent(-2);
  if (node.source.op.contains("Depthwise"))
    return perGroup;
  // Whatever else the channels are, the convolution's rule checks them.
  int64_t channels =
      x.extent(hasChannelsFirst(node) ? 1 : -1).getConstant().value_or(0);
  return perGroup > 0 && channels > perGroup && channels % perGroup == 0
             ? channels / perGroup
             : 1;
}

static Tensor convolve(Node &node, Tensor x, const SlidingWindow &window) {
  Tensor filter = readFilter(node);
  if (window.channelsFirst)
    filter = toChannelsFirstFilter(filter);
  return slide(node, x, window, [&](const SlidingWindow &fitted) {
    return conv(x, filter, fitted, countGroups(node, x));
  });
}

static Tensor importConv(Node &node) {
  Tensor x = node.input(0);
  return convolve(node, x, readWindow(node, x, readFilter(node)));
}

static Tensor fusedConv(Node &node) {
  return applyFusedOps(node, importConv(node), hasChannelsFirst(node) ? 1 : -1);
}

static Tensor convBackpropInput(Node &node) {
  Tensor filter = readFilter(node), x = node.input(2);
  x.requireRank(filter.rank(), "the input");
  int64_t channelAxis = hasChannelsFirst(node) ? 1 : x.rank() - 1;
  Shape shape = node.extents(0, "the result's shape");
  if (std::ssize(shape) == x.rank() - 2) {
    shape.insert(shape.begin(), x.extent(0));
    shape.insert(shape.begin() + channelAxis, node.input(1).extent(-2));
  }
  // The convolution that this op transposes must lead back to the input.
  Tensor wanted = broadcastTo(node.builder.scalar(x.element(), 0), shape);
  SlidingWindow window = readWindow(node, wanted, filter);
  Shape back = convolve(node, wanted, window).shape();
  for (auto [expected, found] : llvm::zip(back, x.shape()))
    node.builder.require(
        Condition::equal(expected, found), {x},
        "a result of {0} needs an input of {1}, but that is {2}",
        toString(shape), toString(back), toString(x.shape()));

  Shape sizes = moveAxis(wanted, channelAxis, 1).shape();
  window.channelsFirst = true;
  Tensor result = convTranspose(
      moveAxis(x, channelAxis, 1), toChannelsFirstFilter(filter), window,
      countGroups(node, wanted), ArrayRef(sizes).drop_front(2));
  return moveAxis(result, 1, channelAxis);
}

//===----------------------------------------------------------------------===//
// Pools and patches
//===----------------------------------------------------------------------===//

static Handler pooling(PoolKind kind) {
  return [=](Node &node) {
    auto read = [&](size_t index, StringRef name) {
      return node.countInputs() > 1
                 ? takeSpatial(node, node.integers(index, name), 4, name)
                 : readSpatial(node, name);
    };
    Tensor x = node.input();
    return slide(
        node, x, readWindow(node, x, read(1, "ksize"), read(2, "strides")),
        [&](const SlidingWindow &window) { return pool(kind, x, window); });
  };
}

/// For each element of a 2-D window, what lies under it at every position.
static Tensors getTaps(Tensor x, const SlidingWindow &window) {
  constexpr int64_t kMaxTaps = 4096;
  if (window.sizes[0] * window.sizes[1] > kMaxTaps)
    x.builder().refuse(Code::Limit,
                       "the window may have {0} elements, but is {1}", kMaxTaps,
                       toString(window.sizes));
  Shape shape = pool(PoolKind::Max, x, window).shape();
  x = pad(x, {0, window.low[0], window.low[1], 0},
          {0, window.high[0], window.high[1], 0});
  Tensors taps;
  for (int64_t row : llvm::seq(window.sizes[0]))
    for (int64_t column : llvm::seq(window.sizes[1]))
      taps.push_back(x.builder().create<SliceOp>(
          x,
          Shape{0, row * window.dilations[0], column * window.dilations[1], 0},
          shape, Axes{1, window.strides[0], window.strides[1], 1}));
  return taps;
}

static Tensor extractPatches(Node &node) {
  Tensor x = node.input();
  SlidingWindow window = readWindow(node, x, readSpatial(node, "ksizes"),
                                    readSpatial(node, "strides"));
  return slide(node, x, window, [&](const SlidingWindow &fitted) {
    return concat(getTaps(x, fitted), -1);
  });
}

//===----------------------------------------------------------------------===//
// Blocks
//===----------------------------------------------------------------------===//

static Handler moveDepth(bool toSpace) {
  return [=](Node &node) {
    int64_t axis = hasChannelsFirst(node) ? 1 : -1;
    Tensor x = moveAxis(node.input(), axis, 1);
    Axes blocks(2, node.getInt("block_size"));
    return moveAxis(toSpace ? depthToSpace(x, blocks, /*blocksOuter=*/true)
                            : spaceToDepth(x, blocks, /*blocksOuter=*/true),
                    1, axis);
  };
}

namespace {
/// The operands of SpaceToBatch or BatchToSpace, in either version.
struct Blocks {
  explicit Blocks(Node &node) {
    bool general = node.source.op.ends_with("ND");
    sizes = general ? node.integers(1, "the block shape")
                    : Axes(2, node.getInt("block_size"));
    node.builder.require(std::ssize(sizes) < node.input().rank() &&
                             llvm::all_of(sizes,
                                          [](int64_t size) {
                                            return size > 0 &&
                                                   llvm::isInt<32>(size);
                                          }),
                         {node.input()}, "blocks of {0} do not suit {1}",
                         toString(sizes), toString(node.input().shape()));
    std::tie(low, high) = readWidths(node, general ? 2 : 1, std::ssize(sizes));
  }

  Tensor crop(Tensor x) const {
    for (int64_t i : llvm::seq(std::ssize(sizes)))
      x = narrow(x, i + 1, low[i], x.extent(i + 1) - low[i] - high[i]);
    return x;
  }

  Axes sizes;
  Shape low, high;
};
} // namespace

static Tensor spaceToBatch(Node &node) {
  Blocks blocks(node);
  Tensor x = node.input();
  int64_t count = std::ssize(blocks.sizes);
  for (int64_t i : llvm::seq(count))
    x = padAxis(x, i + 1, blocks.low[i], blocks.high[i]);
  // The last axis goes first, so that the first ends up outermost.
  for (int64_t i : llvm::reverse(llvm::seq(count))) {
    int64_t size = blocks.sizes[i];
    x = reshapeAxes(x, i + 1, 1, {divideIntoBlocks(x, i + 1, size), size});
    x = reshapeAxes(moveAxis(x, i + 2, 0), 0, 2, x.extent(0) * size);
  }
  return x;
}

/// The dilated convolution that SpaceToBatch, a convolution and `node` spell
/// out, or null.
static Tensor findDilatedConv(Node &node, Blocks crops) {
  Node inner = node.producer(0);
  if (!inner.source.is({"Conv2D", "Conv3D", "DepthwiseConv2dNative"}) ||
      hasChannelsFirst(inner) || inner.getString("padding", "") != "VALID")
    return {};
  Node first = inner.producer(0);
  if (!first.source.is({"SpaceToBatch", "SpaceToBatchND"}))
    return {};
  Blocks pads(first);
  SlidingWindow window = readWindow(inner, first.input(), readFilter(inner));
  Axes ones(crops.sizes.size(), 1);
  if (pads.sizes != crops.sizes || window.strides != ones ||
      window.dilations != ones)
    return {};
  // What is padded only to be cropped need not be computed.
  auto cancel = [](Shape &padding, Shape &cropping) {
    for (auto [added, cropped] : llvm::zip(padding, cropping))
      if ((added - cropped).isNeverNegative())
        added = added - std::exchange(cropped, 0);
  };
  cancel(pads.low, crops.low);
  cancel(pads.high, crops.high);
  window.dilations = pads.sizes;
  window.low = pads.low;
  window.high = pads.high;
  node.builder.loc = node.scope.getLocation(inner.source);
  return crops.crop(convolve(inner, first.input(), window));
}

static Tensor batchToSpace(Node &node) {
  Blocks blocks(node);
  if (Tensor dilated = findDilatedConv(node, blocks))
    return dilated;
  Tensor x = node.input();
  for (int64_t i : llvm::seq(std::ssize(blocks.sizes))) {
    int64_t size = blocks.sizes[i];
    x = reshapeAxes(x, 0, 1, {size, divideIntoBlocks(x, 0, size)});
    x = reshapeAxes(moveAxis(x, 0, i + 2), i + 1, 2, x.extent(i + 2) * size);
  }
  return blocks.crop(x);
}

void addSpatialHandlers(HandlerTable &table) {
  addHandler(table, {"Conv2D", "Conv3D", "DepthwiseConv2dNative"}, importConv);
  addHandler(table,
             {"_FusedConv2D", "_FusedDepthwiseConv2dNative",
              "FusedDepthwiseConv2dNative"},
             fusedConv);
  addHandler(table,
             {"Conv2DBackpropInput", "Conv3DBackpropInputV2",
              "DepthwiseConv2dNativeBackpropInput"},
             convBackpropInput);
  addHandler(table, {"AvgPool", "AvgPool3D"}, pooling(PoolKind::Average));
  addHandler(table, {"MaxPool", "MaxPool3D", "MaxPoolV2"},
             pooling(PoolKind::Max));
  table["ExtractImagePatches"] = extractPatches;
  table["DepthToSpace"] = moveDepth(true);
  table["SpaceToDepth"] = moveDepth(false);
  addHandler(table, {"BatchToSpace", "BatchToSpaceND"}, batchToSpace);
  addHandler(table, {"SpaceToBatch", "SpaceToBatchND"}, spaceToBatch);
}

} // namespace plumb::tf_import

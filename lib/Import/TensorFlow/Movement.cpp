// TensorFlow's ops that make, measure, reshape, slice and join tensors.

#include "Node.h"
#include "TensorData.h"

using namespace mlir;

namespace plumb::tf_import {

//===----------------------------------------------------------------------===//
// Shapes and sequences
//===----------------------------------------------------------------------===//

static Tensor asOutType(Node &node, Tensor extents) {
  return cast(extents, node.getType("out_type", proto::DT_INT32));
}

static Tensors importShapes(Node &node) {
  Tensors shapes;
  for (Tensor x : node.inputs())
    shapes.push_back(asOutType(node, node.builder.extents(x.shape())));
  return shapes;
}

static Tensor broadcastArguments(Node &node) {
  Shape shape = broadcastShapes(
      node.builder, node.extents(0, "the first shape"),
      node.extents(1, "the second shape"), {node.input(0), node.input(1)});
  return cast(node.builder.extents(shape), node.input().element());
}

static Tensor ensureShape(Node &node) {
  Tensor x = node.input();
  const proto::AttrValue *declared = node.source.findAttribute("shape");
  auto shape = declared ? readPartialShape(declared->shape()) : std::nullopt;
  if (!shape)
    return x;
  x.requireRank(std::ssize(*shape), "the input");
  for (auto [axis, wanted, found] : llvm::enumerate(*shape, x.shape()))
    if (wanted)
      node.builder.require(
          Condition::equal(found, *wanted), extentOf(x, int64_t(axis)),
          "axis {0} must have extent {1}, but has {2}", axis, *wanted, found);
  return x;
}

static Tensor fillLike(Tensor x, double value) {
  return broadcastTo(x.builder().scalar(x.element(), value), x.shape());
}

static Tensor importRange(Node &node) {
  Tensor start = toScalar(node.input(0)), delta = toScalar(node.input(2));
  Extent count;
  if (start.isFloat()) {
    count = countRange(start, toScalar(node.input(1)), delta);
  } else {
    Extent step = node.extent(2, "the step", Sign::Any);
    Extent stride = max(step, -step);
    node.builder.require(Condition::atLeast(stride, 1), {},
                         "the step cannot be 0");
    Extent first = node.extent(0, "the start", Sign::Any);
    Extent span = node.extent(1, "the limit", Sign::Any) - first;
    count = ceilDiv(max(span * min(max(step, -1), 1), 0), max(stride, 1));
  }
  return cast(node.builder.iota(count), start.element()) * delta + start;
}

static Tensor linSpace(Node &node) {
  Tensor start = node.input(0), stop = node.input(1);
  Extent count = node.extent(2, "the count");
  Tensor index = node.builder.iota(count),
         last = node.builder.extent(max(count - 1, 1));
  Tensor step = (stop - start) / cast(last, start.element());
  return select(equal(index, last), stop,
                cast(index, start.element()) * step + start);
}

//===----------------------------------------------------------------------===//
// Slicing
//===----------------------------------------------------------------------===//

static void requireLength(Node &node, size_t found, int64_t wanted,
                          StringRef what) {
  node.builder.require(int64_t(found) == wanted, rankOf(node.input()),
                       "expected {0} {1}, but found {2}", wanted, what, found);
}

static Tensor importSlice(Node &node) {
  Tensor x = node.input();
  Shape starts = node.extents(1, "the start"),
        sizes = node.extents(2, "the size", Sign::Any);
  requireLength(node, starts.size(), x.rank(), "starts");
  requireLength(node, sizes.size(), x.rank(), "sizes");
  // A size of -1 takes the rest.
  for (auto [start, size, extent] : llvm::zip(starts, sizes, x.shape()))
    size += (extent - start + 1) * min(max(-size, 0), 1);
  return node.builder.create<SliceOp>(x, starts, sizes, Axes(x.rank(), 1));
}

static Tensor stridedSlice(Node &node) {
  Tensor x = node.input();
  Shape begins = node.extents(1, "the start", Sign::Any),
        ends = node.extents(2, "the end", Sign::Any);
  Axes steps = node.integers(3, "the strides");
  int64_t count = std::ssize(steps);
  requireLength(node, begins.size(), count, "starts");
  requireLength(node, ends.size(), count, "ends");
  node.builder.require(count < 64, Code::Limit, "a slice may have 63 entries");
  auto getMask = [&](StringRef name) {
    return node.getInt(name, 0) & llvm::maskTrailingOnes<uint64_t>(count);
  };
  uint64_t ellipsis = getMask("ellipsis_mask");
  uint64_t added = getMask("new_axis_mask") & ~ellipsis;
  int64_t unnamed = x.rank() - count + llvm::popcount(added | ellipsis);
  node.builder.require(llvm::popcount(ellipsis) <= 1, {},
                       "a slice may have only one ellipsis");
  node.builder.require(unnamed >= 0, rankOf(x),
                       "the slice names {0} axes, but the input has {1}",
                       x.rank() - unnamed, x.rank());

  SmallVector<SliceRange> ranges;
  Axes dropped, inserted;
  int64_t axis = 0;
  for (int64_t i : llvm::seq(count)) {
    auto isSet = [&](uint64_t mask) { return (mask >> i & 1) != 0; };
    if (isSet(ellipsis)) {
      axis += unnamed;
    } else if (isSet(added)) {
      inserted.push_back(axis - std::ssize(dropped) + std::ssize(inserted));
    } else if (isSet(getMask("shrink_axis_mask"))) {
      x = narrow(x, axis, resolveIndex(begins[i], x.extent(axis)), 1);
      dropped.push_back(axis++);
    } else {
      int64_t far =
          steps[i] > 0 ? SliceRange::kUnbounded : -SliceRange::kUnbounded;
      ranges.push_back({axis++, isSet(getMask("begin_mask")) ? -far : begins[i],
                        isSet(getMask("end_mask")) ? far : ends[i], steps[i]});
    }
  }
  return unsqueeze(squeeze(slice(x, ranges), dropped), inserted);
}

static int64_t countParts(Node &node, StringRef attribute, int64_t least) {
  constexpr int64_t kMaxParts = 1 << 16;
  int64_t count = node.getInt(attribute);
  node.builder.require(count >= least && count <= kMaxParts, {},
                       "{0} must be from {1} to {2}, but is {3}", attribute,
                       least, kMaxParts, count);
  return count;
}

/// Each part is an op. An open or empty axis fits any number of them, and so do
/// the stand-ins that follow an error.
static Tensors splitWithinLimit(Tensor x, int64_t axis,
                                ArrayRef<Extent> sizes) {
  constexpr size_t kMaxOpenParts = 1 << 12;
  x.builder().require(
      sizes.size() <= kMaxOpenParts || x.extent(axis).getConstant() > 0,
      Code::Limit,
      "an open or empty axis may be split into {0} parts, but not {1}; fix its "
      "extent with --input-shape",
      kMaxOpenParts, sizes.size());
  return split(x, axis, sizes);
}

static Tensors splitEvenly(Node &node) {
  Tensor x = node.input(1);
  int64_t axis = node.integer(0, "the axis"),
          count = countParts(node, "num_split", 1);
  return splitWithinLimit(x, axis,
                          Shape(count, floorDiv(x.extent(axis), count)));
}

static Tensors splitBySizes(Node &node) {
  Tensor x = node.input(0);
  Shape sizes = node.extents(1, "the sizes");
  int64_t axis = node.integer(2, "the axis");
  if (Extent *rest = llvm::find(sizes, -1); rest != sizes.end())
    *rest = x.extent(axis) - llvm::sum_of(sizes, Extent(1));
  return splitWithinLimit(x, axis, sizes);
}

static Tensors unpack(Node &node) {
  int64_t axis = node.getInt("axis", 0);
  Tensors parts = splitWithinLimit(node.input(), axis,
                                   Shape(countParts(node, "num", 0), 1));
  for (Tensor &part : parts)
    part = squeeze(part, axis);
  return parts;
}

static Tensor reverseByFlags(Node &node) {
  Axes axes;
  for (auto [axis, flag] : llvm::enumerate(node.input(1).toDoubles("the axes")))
    if (flag != 0)
      axes.push_back(int64_t(axis));
  return reverse(node.input(), axes);
}

static Tensor roll(Node &node) {
  Tensor x = node.input();
  Shape shifts = node.extents(1, "the shifts", Sign::Any);
  Axes axes = node.integers(2, "the axes");
  requireLength(node, shifts.size(), std::ssize(axes), "shifts");
  for (auto [shift, axis] : llvm::zip(shifts, axes)) {
    Extent size = x.extent(axis), moved = mod(shift, max(size, 1));
    Tensors parts = split(x, axis, {size - moved, moved});
    x = concat({parts[1], parts[0]}, axis);
  }
  return x;
}

//===----------------------------------------------------------------------===//
// Joining and padding
//===----------------------------------------------------------------------===//

static Tensor pack(Node &node) {
  int64_t axis = node.getInt("axis", 0);
  Tensors parts = node.inputs();
  for (Tensor &part : parts)
    part = unsqueeze(part, axis);
  return concat(parts, axis);
}

static Tensor concatAxisFirst(Node &node) {
  node.input(1);
  return concat(ArrayRef<Tensor>(node.inputs()).drop_front(),
                node.integer(0, "the axis"));
}

static Tensor concatAxisLast(Node &node) {
  Tensors parts = node.inputs(1);
  return concat(parts, node.integer(parts.size(), "the axis"));
}

std::pair<Shape, Shape> readWidths(Node &node, size_t index, int64_t axes) {
  Shape widths = node.extents(index, "the widths"), low, high;
  requireLength(node, widths.size(), 2 * axes, "widths");
  for (auto [position, width] : llvm::enumerate(widths)) {
    node.builder.require(Condition::atLeast(width, 0), {node.input(index)},
                         "a width cannot be negative, but is {0}", width);
    (position % 2 ? high : low).push_back(width);
  }
  return {low, high};
}

static Tensor padWithConstant(Node &node) {
  Tensor x = node.input();
  auto [low, high] = readWidths(node, 1, x.rank());
  return node.builder.create<PadOp>(PadMode::Constant, x,
                                    node.countInputs() > 2
                                        ? node.input(2)
                                        : node.builder.scalar(x.element(), 0),
                                    low, high);
}

static Tensor mirrorPad(Node &node) {
  Tensor x = node.input();
  auto [low, high] = readWidths(node, 1, x.rank());
  if (node.choose<bool>("mode", {{"REFLECT", true}, {"SYMMETRIC", false}}))
    return pad(x, low, high, PadMode::Reflect);
  for (int64_t axis : llvm::seq(x.rank()))
    if (low[axis] != 0 || high[axis] != 0)
      x = concat(
          {reverse(narrow(x, axis, 0, low[axis]), axis), x,
           reverse(narrow(x, axis, x.extent(axis) - high[axis], high[axis]),
                   axis)},
          axis);
  return x;
}

void addMovementHandlers(HandlerTable &table) {
  addHandler(table, {"Shape", "ShapeN", "VariableShape"}, importShapes);
  table["Size"] = [](Node &n) {
    return asOutType(n, n.builder.extent(product(n.input().shape())));
  };
  table["Rank"] = [](Node &n) {
    return asOutType(n, n.builder.extent(n.input().rank()));
  };
  table["BroadcastArgs"] = broadcastArguments;
  table["EnsureShape"] = ensureShape;
  addHandler(table, {"DeepCopy", "Print"}, [](Node &n) { return n.input(); });

  table["Fill"] = [](Node &n) {
    return broadcastTo(toScalar(n.input(1)), n.extents(0, "the shape"));
  };
  table["Empty"] = [](Node &n) {
    return broadcastTo(n.builder.scalar(n.getType("dtype"), 0),
                       n.extents(0, "the shape"));
  };
  table["OnesLike"] = [](Node &n) { return fillLike(n.input(), 1); };
  table["ZerosLike"] = [](Node &n) { return fillLike(n.input(), 0); };
  table["LinSpace"] = linSpace;
  table["Range"] = importRange;

  table["BroadcastTo"] = [](Node &n) {
    return broadcastTo(n.input(), n.extents(1, "the shape"));
  };
  table["ExpandDims"] = [](Node &n) {
    return unsqueeze(n.input(), n.integer(1, "the axis"));
  };
  table["Reshape"] = [](Node &n) {
    return reshapeToMeasured(n.input(), n.input(1), "the shape");
  };
  table["Squeeze"] = [](Node &n) {
    Axes axes = n.getInts("squeeze_dims");
    return axes.empty() ? squeeze(n.input()) : squeeze(n.input(), axes);
  };
  table["Tile"] = [](Node &n) {
    return tile(n.input(), n.extents(1, "the multiples"));
  };
  addHandler(table, {"ConjugateTranspose", "Transpose"}, [](Node &n) {
    return transpose(n.input(),
                     n.input().axes(n.integers(1, "the permutation")));
  });

  table["Reverse"] = reverseByFlags;
  table["ReverseV2"] = [](Node &n) {
    return reverse(n.input(), n.integers(1, "the axes"));
  };
  table["Roll"] = roll;
  table["Slice"] = importSlice;
  table["Split"] = splitEvenly;
  table["SplitV"] = splitBySizes;
  table["StridedSlice"] = stridedSlice;
  table["Unpack"] = unpack;

  table["Concat"] = concatAxisFirst;
  table["ConcatV2"] = concatAxisLast;
  table["MirrorPad"] = mirrorPad;
  table["Pack"] = pack;
  addHandler(table, {"Pad", "PadV2"}, padWithConstant);
}

} // namespace plumb::tf_import

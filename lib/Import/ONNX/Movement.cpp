// Handlers of the ONNX ops that reshape, move or generate elements.

#include "Node.h"

#include "plumb/Import/Reduction.h"

#include <cmath>

using namespace mlir;

namespace plumb::onnx_import {

static void requireCount(Node &node, StringRef what, size_t count,
                         size_t expected) {
  node.builder.require(count == expected, {}, "expected {0} {1}, but found {2}",
                       expected, what, count);
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

static Tensor importShape(Node &node) {
  Tensor all = node.builder.extents(node.input().shape());
  return slice(all, SliceRange{0, node.getInt("start", 0),
                               node.getInt("end", SliceRange::kUnbounded)});
}

static Tensor importReshape(Node &node) {
  return reshapeToMeasured(node.input(), node.get("shape"), "'shape'",
                           node.getFlag("allowzero"));
}

static Tensor importTranspose(Node &node) {
  Tensor x = node.input();
  Axes reversed = llvm::to_vector(llvm::reverse(x.axesFrom(0)));
  return transpose(x, node.findIntegers("perm").value_or(reversed));
}

static Tensor importExpand(Node &node) {
  Tensor x = node.input();
  return broadcastTo(x, broadcastShapes(node.builder, x.shape(),
                                        node.getExtents("shape"),
                                        {x, node.input(1)}));
}

//===----------------------------------------------------------------------===//
// Parts
//===----------------------------------------------------------------------===//

/// Slices with steps that only a run knows.
static Tensor importSliceByData(Node &node) {
  Tensor x = node.input();
  int64_t count = node.get("steps").fixedExtent(0);
  Axes axes = node.findIntegers("axes").value_or(
      llvm::to_vector(llvm::seq(std::min(count, kMaxRank))));
  requireCount(node, "axes", axes.size(), count);
  for (auto [index, axis] : llvm::enumerate(x.axes(axes))) {
    auto read = [&, at = int64_t(index)](StringRef name) {
      return cast(getRow(reshape(node.get(name), Extent(count)), at),
                  node.builder.ops.getI64Type());
    };
    x = sliceByData(x, axis, read("starts"), read("ends"), read("steps"));
  }
  return x;
}

static Tensor importSlice(Node &node) {
  if (Tensor steps = node.find("steps"))
    for (const std::optional<Extent> &step : findExtents(steps, "'steps'"))
      if (!step || !step->isConstant())
        return importSliceByData(node);
  Tensor x = node.input();
  Shape starts = node.getExtents("starts", Sign::Any);
  Shape ends = node.getExtents("ends", Sign::Any);
  Axes axes = node.findIntegers("axes").value_or(
      llvm::to_vector(llvm::seq<int64_t>(std::ssize(starts))));
  Axes steps = node.findIntegers("steps").value_or(Axes(starts.size(), 1));
  requireCount(node, "ends", ends.size(), starts.size());
  requireCount(node, "axes", axes.size(), starts.size());
  requireCount(node, "steps", steps.size(), starts.size());
  SmallVector<SliceRange, 2> ranges;
  for (auto [axis, start, end, step] : llvm::zip(axes, starts, ends, steps)) {
    // Unlike Python, ONNX walks backward from the first element if the start
    // lies before it.
    if (step < 0 && start != -1)
      start = max(resolveIndex(start, x.extent(axis)), 0);
    ranges.push_back({axis, start, end, step});
  }
  return slice(x, ranges);
}

static Tensors importSplit(Node &node) {
  Tensor x = node.input();
  int64_t axis = node.getInt("axis"), count = int64_t(node.countOutputs());
  requireCount(node, "outputs", count, node.getInt("num_outputs", count));
  Shape sizes = node.findExtents("split").value_or(Shape());
  if (sizes.empty()) {
    sizes.assign(count, ceilDiv(x.extent(axis), count));
    if (node.version >= 18)
      sizes.back() = x.extent(axis) - sizes.front() * (count - 1);
  }
  requireCount(node, "sizes", sizes.size(), count);
  return split(x, axis, sizes);
}

static Tensor importPad(Node &node) {
  Tensor x = node.input();
  Shape pads = node.getExtents("pads", Sign::Any);
  Shape low(x.rank(), 0), high(x.rank(), 0);
  Axes axes = x.axes(node.findIntegers("axes").value_or(x.axesFrom(0)));
  requireCount(node, "pads", pads.size(), 2 * axes.size());
  for (auto [index, axis] : llvm::enumerate(axes)) {
    low[axis] = pads[index];
    high[axis] = pads[index + axes.size()];
  }
  auto mode = node.choose<PadMode>("mode", {{"constant", PadMode::Constant},
                                            {"edge", PadMode::Edge},
                                            {"reflect", PadMode::Reflect},
                                            {"wrap", PadMode::Wrap}});
  Tensor value = node.version < 11 ? cast(node.find("value"), x.element())
                                   : node.optionalInput(2);
  return pad(x, low, high, mode, value ? toScalar(value) : value);
}

//===----------------------------------------------------------------------===//
// Generators
//===----------------------------------------------------------------------===//

static Tensor importConstantOfShape(Node &node) {
  Tensor value = node.find("value");
  if (!value)
    value = node.builder.scalar(node.builder.ops.getF32Type(), 0);
  return broadcastTo(toScalar(value), node.getExtents("input"));
}

static Tensor importRange(Node &node) {
  Tensor start = toScalar(node.input(0)), delta = toScalar(node.input(2));
  Tensor steps =
      node.builder.iota(countRange(start, toScalar(node.input(1)), delta));
  Type wide = node.getType("stash_type", node.builder.ops.getF32Type());
  if (widen(start).element() == start.element())
    wide = start.element();
  return cast(cast(steps, wide) * cast(delta, wide) + cast(start, wide),
              start.element());
}

static Tensor getDiagonals(Tensor x) {
  return diagonalOffsets(x.builder(), x.extent(-2), x.extent(-1));
}

static Tensor importTrilu(Node &node) {
  Tensor x = node.input(), k = node.optionalInput(1);
  k = k ? toScalar(k) : node.builder.extent(0);
  Tensor diagonal = getDiagonals(x);
  return select(node.getFlag("upper") ? diagonal >= k : diagonal <= k, x, 0);
}

static Tensor importEyeLike(Node &node) {
  Tensor x = node.input();
  x.requireRank(2, "the input");
  return cast(equal(getDiagonals(x), node.find("k")),
              node.getType("dtype", x.element()));
}

static Tensor importOneHot(Node &node) {
  Type i64 = node.builder.ops.getI64Type();
  Tensor indices = cast(node.input(0), i64);
  Tensor depth = cast(toScalar(node.input(1)), i64);
  if (node.version >= 11)
    indices = select(indices < 0, indices + depth, indices);
  Tensors offAndOn = split(reshape(node.input(2), Extent(2)), 0, {1, 1});
  return select(
      oneHot(indices, measureExtent(depth, "'depth'"), node.getInt("axis")),
      offAndOn[1], offAndOn[0]);
}

void addMovementHandlers(HandlerTable &table) {
  table["Concat"] = [](Node &n) {
    return concat(n.allInputs(), n.getInt("axis"));
  };
  table["ConstantOfShape"] = importConstantOfShape;
  table["Expand"] = importExpand;
  table["EyeLike"] = importEyeLike;
  table["Flatten"] = [](Node &n) {
    return flatten(n.input(), n.getInt("axis"));
  };
  table["Gather"] = [](Node &n) {
    return gather(n.input(0), n.input(1), n.getInt("axis"));
  };
  table["GatherElements"] = [](Node &n) {
    return gatherElements(n.input(0), n.input(1), n.getInt("axis"));
  };
  table["GatherND"] = [](Node &n) {
    return gatherND(n.input(0), n.input(1), n.getInt("batch_dims", 0));
  };
  table["OneHot"] = importOneHot;
  table["Pad"] = importPad;
  table["Range"] = importRange;
  table["Reshape"] = importReshape;
  table["Shape"] = importShape;
  table["Size"] = [](Node &n) {
    return n.builder.extent(product(n.input().shape()));
  };
  table["Slice"] = importSlice;
  table["Split"] = importSplit;
  table["Tile"] = [](Node &n) {
    return tile(n.input(), n.getExtents("repeats"));
  };
  table["Transpose"] = importTranspose;
  table["Trilu"] = importTrilu;
  table["Unsqueeze"] = [](Node &n) {
    return unsqueeze(n.input(), n.getIntegers("axes"));
  };
}

} // namespace plumb::onnx_import

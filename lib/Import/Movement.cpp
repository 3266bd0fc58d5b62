// Broadcasting, reshaping, slicing and indexing.

#include "plumb/Import/Movement.h"

#include "Repairs.h"
#include "plumb/Import/Broadcast.h"
#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"

#include <cmath>

using namespace mlir;

namespace plumb {

static bool alwaysDiffer(const Extent &lhs, const Extent &rhs) {
  return Condition::equal(lhs, rhs).decide() == false;
}

static Shape withRank(ArrayRef<Extent> shape, size_t rank) {
  Shape result(rank - shape.size(), 1);
  llvm::append_range(result, shape);
  return result;
}

/// The extent of each of `values` that is one of `clashing`, from the axis that
/// is `fromEnd` before the last on. Axes after those may be a matrix.
static Culprits blameExtents(ArrayRef<Value> values, int64_t fromEnd,
                             ArrayRef<Extent> clashing) {
  Culprits culprits;
  for (Value value : values)
    for (int64_t axis = getRank(value) - 1 - fromEnd; axis >= 0; --axis)
      if (llvm::is_contained(clashing, getShape(value)[axis])) {
        culprits.push_back(extentOf(value, axis));
        break;
      }
  return culprits.empty() ? values : culprits;
}

Shape broadcastShapes(TensorBuilder &builder, ArrayRef<Extent> lhs,
                      ArrayRef<Extent> rhs, ArrayRef<Value> culprits) {
  size_t rank = std::max(lhs.size(), rhs.size());
  Shape shape = withRank(lhs, rank), other = withRank(rhs, rank);
  for (auto [axis, a, b] : llvm::enumerate(shape, other)) {
    if (alwaysDiffer(a, b) && alwaysDiffer(a, 1) && alwaysDiffer(b, 1))
      builder.fail(blameExtents(culprits, int64_t(rank - 1 - axis), {a, b}),
                   "the shapes {0} and {1} cannot be broadcast together: {2} "
                   "meets {3}, and neither is 1",
                   toString(lhs), toString(rhs), a, b);
    a = broadcast(a, b);
  }
  return shape;
}

Tensor broadcastTo(Tensor x, ArrayRef<Extent> shape) {
  Shape from = x.shape();
  if (ArrayRef(from) == shape)
    return x;
  if (from.size() > shape.size())
    x.builder().fail(rankOf(x),
                     "{0} cannot be broadcast to {1}, which has fewer axes",
                     toString(from), toString(shape));
  return x.builder().create<BroadcastOp>(
      reshape(x, withRank(from, shape.size())), shape);
}

Tensor broadcastLike(Tensor x, Tensor model) {
  for (int64_t axis = -std::min(x.rank(), model.rank()); axis < 0; ++axis) {
    Extent from = x.extent(axis), to = model.extent(axis);
    if (alwaysDiffer(from, to) && alwaysDiffer(from, 1))
      x.builder().fail({extentOf(model, axis), extentOf(x, axis)},
                       "the shape {0} cannot be broadcast to {1}: {2} is "
                       "neither {3} nor 1",
                       toString(x.shape()), toString(model.shape()), from, to);
  }
  return broadcastTo(x, model.shape());
}

Tensor alongAxis(Tensor vector, Tensor x, int64_t axis) {
  axis = x.axis(axis);
  vector.requireRank(1, "a value for each channel");
  x.builder().require(Condition::equal(vector.extent(0), x.extent(axis)),
                      {extentOf(x, axis), extentOf(vector, 0)},
                      "each of {0} channels needs a value, but {1} are given",
                      x.extent(axis), vector.extent(0));
  Shape shape(x.rank(), 1);
  shape[axis] = x.extent(axis);
  return broadcastTo(reshape(vector, shape), x.shape());
}

//===----------------------------------------------------------------------===//
// Reshaping
//===----------------------------------------------------------------------===//

Tensor reshape(Tensor x, ArrayRef<Extent> shape) {
  return x.builder().create<ReshapeOp>(x, shape);
}

Tensor reshapeWithWildcard(Tensor x, Shape shape) {
  Extent *wildcard = llvm::find(shape, -1);
  if (wildcard == shape.end())
    return reshape(x, shape);
  std::string asked = toString(shape);
  x.builder().require(llvm::count(shape, -1) == 1, {},
                      "only one extent may be -1, but the shape is {0}", asked);
  *wildcard = 1;
  Extent total = product(x.shape()), known = product(shape);
  x.builder().require(
      known != 0 && !alwaysDiffer(mod(total, known), 0), countOf(x),
      "{0} has {1} elements, and cannot be reshaped to {2}: no single multiple "
      "of {3} gives that many",
      toString(x.shape()), total, asked, known);
  *wildcard = floorDiv(total, known);
  return reshape(x, shape);
}

Tensor reshapeAxes(Tensor x, int64_t first, int64_t count,
                   ArrayRef<Extent> extents) {
  Shape shape = x.shape();
  Extent *at = shape.begin() + first;
  shape.insert(shape.erase(at, at + count), extents.begin(), extents.end());
  return reshape(x, shape);
}

Tensor flatten(Tensor x, int64_t rowAxes) {
  Shape shape = x.shape();
  size_t count = rowAxes == x.rank() ? rowAxes : x.axis(rowAxes);
  return reshape(x, {product(ArrayRef(shape).take_front(count)),
                     product(ArrayRef(shape).drop_front(count))});
}

Tensor ravel(Tensor x) { return reshape(x, product(x.shape())); }

Tensor toScalar(Tensor x) { return reshape(x, {}); }

Tensor squeeze(Tensor x, ArrayRef<int64_t> axes) {
  Axes dropped = x.axes(axes);
  Shape shape;
  for (int64_t axis : llvm::seq(x.rank())) {
    Extent extent = x.extent(axis);
    if (llvm::is_contained(dropped, axis))
      x.builder().require(Condition::equal(extent, 1), extentOf(x, axis),
                          "axis {0} must have extent 1 to be dropped, but has "
                          "{1}",
                          axis, extent);
    else
      shape.push_back(extent);
  }
  return reshape(x, shape);
}

Tensor squeeze(Tensor x) {
  Axes axes;
  for (int64_t axis : llvm::seq(x.rank()))
    if (!alwaysDiffer(x.extent(axis), 1) && x.fixedExtent(axis) == 1)
      axes.push_back(axis);
  return squeeze(x, axes);
}

Tensor unsqueeze(Tensor x, ArrayRef<int64_t> axes) {
  Axes added =
      x.builder().resolveAxes(axes, x.rank() + std::ssize(axes), rankOf(x));
  llvm::sort(added);
  Shape shape = x.shape();
  for (int64_t axis : added)
    shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Tensor transpose(Tensor x, ArrayRef<int64_t> permutation) {
  return x.builder().create<TransposeOp>(x, permutation);
}

Tensor moveAxis(Tensor x, int64_t from, int64_t to) {
  Axes order = x.axesFrom(0);
  order.erase(order.begin() + x.axis(from));
  order.insert(order.begin() + x.axis(to), x.axis(from));
  return transpose(x, order);
}

//===----------------------------------------------------------------------===//
// Slicing and joining
//===----------------------------------------------------------------------===//

Extent resolveIndex(const Extent &index, const Extent &size) {
  if (index.isConstant() && index.getOffset() >= SliceRange::kUnbounded)
    return size;
  if (index.isConstant() && index.getOffset() <= -SliceRange::kUnbounded)
    return -1;
  return index + size * min(max(-index, 0), 1);
}

/// `extent`, or a new symbol for it if it is long. A slice's size mentions the
/// axis's extent twice, so a chain of slices would double it at each step.
static Extent abbreviate(TensorBuilder &builder, const Extent &extent) {
  constexpr int kMaxMentions = 16;
  int mentions = 0;
  extent.walkSymbols([&](StringRef) { ++mentions; });
  if (mentions <= kMaxMentions)
    return extent;
  Shape symbol = builder.makeSymbols("length", 1);
  Value value =
      buildExtents(builder.ops, builder.loc,
                   getTensorType({}, builder.ops.getI64Type()), extent);
  builder.createAll<MeasureOp>(0, value, symbol);
  return symbol.front();
}

Tensor slice(Tensor x, ArrayRef<SliceRange> ranges) {
  Shape starts(x.rank(), 0), sizes = x.shape();
  SmallVector<int64_t> steps(x.rank(), 1);
  Axes axes = x.axes(llvm::map_to_vector(
      ranges, [](const SliceRange &range) { return range.axis; }));
  for (auto [axis, given] : llvm::zip(axes, ranges)) {
    SliceRange range = repairRange(x, given);
    x.builder().require(range.step != 0, {}, "a step cannot be 0");
    // No axis is long enough for a larger step to make a difference.
    int64_t step = std::clamp(range.step, -kMaxElements, kMaxElements);
    Extent size = sizes[axis];
    int64_t lowest = step > 0 ? 0 : -1;
    auto limit = [&](const Extent &index) {
      return min(max(resolveIndex(index, size), lowest), size + lowest);
    };
    Extent start = limit(range.start), distance = limit(range.stop) - start;
    starts[axis] = start;
    sizes[axis] =
        abbreviate(x.builder(), ceilDiv(max(step > 0 ? distance : -distance, 0),
                                        std::abs(step)));
    steps[axis] = step;
  }
  return x.builder().create<SliceOp>(x, starts, sizes, steps);
}

Tensor sliceByData(Tensor x, int64_t axis, Tensor start, Tensor stop,
                   Tensor step) {
  TensorBuilder &builder = x.builder();
  check(notEqual(step, 0), "a step cannot be 0");
  step = clamp(step, -kMaxElements, kMaxElements);
  Tensor size = builder.extent(x.extent(axis));
  Tensor lowest = select(step > 0, 0, builder.extent(-1));
  auto limit = [&](Tensor index, Operand low) {
    return clamp(select(index < 0, index + size, index), low, size + lowest);
  };
  start = limit(start, 0);
  Extent count = countRange(start, limit(stop, lowest), step);
  return gather(x, builder.iota(count) * step + start, axis);
}

Tensor narrow(Tensor x, int64_t axis, const Extent &start, const Extent &size) {
  Shape starts(x.rank(), 0), sizes = x.shape();
  starts[x.axis(axis)] = start;
  sizes[x.axis(axis)] = size;
  return x.builder().create<SliceOp>(x, starts, sizes,
                                     SmallVector<int64_t>(x.rank(), 1));
}

Tensor getRow(Tensor x, const Extent &row) {
  return squeeze(narrow(x, 0, row, 1), 0);
}

Tensor updateSlice(Tensor x, Tensor update, ArrayRef<Extent> starts) {
  return x.builder().create<UpdateSliceOp>(x, update, starts);
}

Tensor reverse(Tensor x, ArrayRef<int64_t> axes) {
  return slice(x, llvm::map_to_vector(axes, [](int64_t axis) {
                 return SliceRange{axis, -1, -SliceRange::kUnbounded, -1};
               }));
}

Tensors split(Tensor x, int64_t axis, ArrayRef<Extent> sizes) {
  Extent total = llvm::sum_of(sizes, Extent());
  x.builder().require(Condition::equal(total, x.extent(axis)),
                      extentOf(x, axis),
                      "the parts have {0} elements, but axis {1} has {2}",
                      total, x.axis(axis), x.extent(axis));
  Tensors parts;
  Extent start;
  for (const Extent &size : sizes) {
    parts.push_back(narrow(x, axis, start, size));
    start += size;
  }
  return parts;
}

Tensor concat(ArrayRef<Tensor> parts, int64_t axis) {
  SmallVector<Value> values(parts.begin(), parts.end());
  return parts.front().builder().create<ConcatOp>(values,
                                                  parts.front().axis(axis));
}

Tensor tile(Tensor x, ArrayRef<Extent> repeats) {
  x.builder().require(std::ssize(repeats) == x.rank(), rankOf(x),
                      "expected {0} repeats, but found {1}", x.rank(),
                      repeats.size());
  // One broadcast takes all the axes that the rank has room for, so that a size
  // which is too large is refused before a part of it is computed.
  Shape once, copies, result, left(repeats);
  int64_t room = std::max<int64_t>(kMaxRank - x.rank(), 1);
  for (auto [size, count] : llvm::zip(x.shape(), left)) {
    result.push_back(size);
    if (count != 1 && room-- > 0) {
      once.push_back(1);
      copies.push_back(std::exchange(count, 1));
      result.back() *= copies.back();
    }
    once.push_back(size);
    copies.push_back(size);
  }
  x = reshape(broadcastTo(reshape(x, once), copies), result);
  return room < 0 ? tile(x, left) : x;
}

Tensor pad(Tensor x, ArrayRef<Extent> low, ArrayRef<Extent> high, PadMode mode,
           Tensor value) {
  TensorBuilder &builder = x.builder();
  auto grow = [&](Tensor y) {
    auto outward = [](const Extent &width) { return max(width, 0); };
    return builder.create<PadOp>(
        mode, y, value ? value : builder.scalar(y.element(), 0),
        llvm::map_to_vector(low, outward), llvm::map_to_vector(high, outward));
  };
  auto crop = [&](Tensor y) {
    for (int64_t axis : llvm::seq(y.rank())) {
      Extent start = max(-low[axis], 0), end = max(-high[axis], 0);
      y = narrow(y, axis, start, y.extent(axis) - start - end);
    }
    return y;
  };
  // A crop may reach into the constant on the far side. The other modes repeat
  // only elements that are kept.
  return mode == PadMode::Constant ? crop(grow(x)) : grow(crop(x));
}

Tensor padAxis(Tensor x, int64_t axis, const Extent &low, const Extent &high,
               Tensor value) {
  Shape lows(x.rank(), 0), highs(x.rank(), 0);
  lows[x.axis(axis)] = low;
  highs[x.axis(axis)] = high;
  return pad(x, lows, highs, PadMode::Constant, value);
}

//===----------------------------------------------------------------------===//
// Indexing
//===----------------------------------------------------------------------===//

Tensor resolveIndices(Tensor indices, Tensor x, int64_t axis) {
  TensorBuilder &builder = x.builder();
  builder.require(isIndexType(indices.element()), typeOf(indices),
                  "the indices must be int32 or int64, but are {0}",
                  getElementName(indices.element()));
  Tensor size = builder.extent(x.extent(axis));
  indices = cast(indices, size.element());
  check((indices >= -size) & (indices < size),
        llvm::formatv("an index is outside axis {0}, which has {1} elements",
                      x.axis(axis), x.extent(axis))
            .str());
  return select(indices < 0, indices + size, indices);
}

/// The largest of `indices`, if they count up from a constant, as the positions
/// of a sequence do. The count is the culprit.
static std::optional<std::pair<Extent, Culprit>> findLast(Value indices) {
  constexpr int kMaxSteps = 8;
  Extent offset;
  for (int step = 0; step < kMaxSteps && isIndexType(getElementType(indices));
       ++step) {
    Operation *op = indices.getDefiningOp();
    if (auto iota = dyn_cast_if_present<IotaOp>(op)) {
      int64_t axis = iota.getAxis();
      return {{getShape(indices)[axis] - 1 + offset, extentOf(indices, axis)}};
    }
    auto addend =
        isa_and_present<AddOp>(op)
            ? dyn_cast_if_present<IntegerAttr>(getSplatValue(op->getOperand(1)))
            : nullptr;
    if (addend && addend.getValue().isIntN(16))
      offset += addend.getInt();
    else if (!isa_and_present<BroadcastOp, CastOp, ReshapeOp>(op))
      break;
    indices = op->getOperand(0);
  }
  return std::nullopt;
}

Tensor gather(Tensor x, Tensor indices, int64_t axis, int64_t batchRank) {
  Extent size = x.extent(axis), count = product(indices.shape());
  if (auto last = findLast(indices))
    x.builder().require(
        Condition::atLeast(size - 1, last->first).unlessZero(count),
        {extentOf(x, axis), last->second},
        "index {0} is outside axis {1}, which has {2} elements", last->first,
        x.axis(axis), size);
  return x.builder().create<GatherOp>(x, indices, x.axis(axis), batchRank);
}

Tensor gatherElements(Tensor x, Tensor indices, int64_t axis) {
  axis = x.axis(axis);
  indices.requireRank(x.rank(), "the tensor of indices");
  for (int64_t other : llvm::seq(x.rank()))
    if (other != axis)
      x = narrow(x, other, 0, indices.extent(other));
  x = moveAxis(x, axis, -1);
  return moveAxis(gather(x, moveAxis(indices, axis, -1), -1, x.rank() - 1), -1,
                  axis);
}

Tensor gatherND(Tensor x, Tensor indices, int64_t batchRank) {
  auto [rows, positions] = flattenCoordinates(x, indices, batchRank);
  return gather(rows, positions, batchRank, batchRank);
}

std::pair<Tensor, Tensor> flattenCoordinates(Tensor x, Tensor indices,
                                             int64_t batchRank) {
  TensorBuilder &builder = x.builder();
  int64_t count = indices.fixedExtent(-1);
  builder.require(batchRank >= 0 && batchRank < indices.rank() && count >= 1 &&
                      count <= x.rank() - batchRank,
                  {x, indices},
                  "{0} coordinates after {1} batch axes cannot index {2}",
                  count, batchRank, toString(x.shape()));
  auto coordinate = [&](int64_t i) {
    return squeeze(narrow(indices, -1, i, 1), -1);
  };
  if (count == 1)
    return {x, coordinate(0)};

  Tensor position = builder.extent(0);
  Extent stride = 1;
  for (int64_t i : llvm::reverse(llvm::seq(count))) {
    Extent size = x.extent(batchRank + i);
    // Looking a coordinate up checks it against its own axis, and wraps it.
    Tensor checked = gather(builder.iota(size), coordinate(i), 0);
    position = checked * builder.extent(stride) + position;
    stride *= size;
  }
  return {reshapeAxes(x, batchRank, count, stride), position};
}

Tensor oneHot(Tensor indices, const Extent &depth, int64_t axis) {
  Tensor wanted = unsqueeze(indices, axis);
  Shape shape(wanted.rank(), 1);
  shape[wanted.axis(axis)] = depth;
  return equal(wanted, reshape(indices.builder().iota(depth), shape));
}

Tensor diagonalOffsets(TensorBuilder &builder, const Extent &rows,
                       const Extent &columns) {
  Shape shape = {rows, columns};
  Tensor column = builder.create<IotaOp>(shape, int64_t(1));
  return column - builder.create<IotaOp>(shape, int64_t(0));
}

/// The value of a scalar that is known to be whole, though it may be a float.
static std::optional<Extent> findWhole(Tensor scalar) {
  if (!scalar.isFloat())
    return findExtents(scalar, "a bound").front();
  if (auto widened = Value(scalar).getDefiningOp<CastOp>())
    if (std::optional<Shape> known = getKnownExtents(Value(widened.getInput())))
      return known->front();
  auto known = dyn_cast_if_present<FloatAttr>(getSplatValue(scalar));
  double value = known ? known.getValueAsDouble() : 0.5;
  if (value == std::floor(value) && std::abs(value) <= double(kMaxElements))
    return int64_t(value);
  return std::nullopt;
}

Extent countRange(Tensor start, Tensor limit, Tensor delta) {
  TensorBuilder &builder = delta.builder();
  check(notEqual(delta, 0), "'delta' cannot be 0");
  std::optional<Extent> first = findWhole(start), end = findWhole(limit);
  std::optional<Extent> stride = findWhole(delta);
  if (first && end && stride && stride->isConstant())
    return max(-floorDiv(*first - *end, *stride), 0);

  Type i64 = builder.ops.getI64Type(), f64 = builder.ops.getF64Type();
  Tensor count;
  if (delta.isFloat()) {
    count = ceil(cast(widen(limit) - widen(start), f64) / cast(delta, f64));
    check(count <= kMaxElements,
          "a range may have 2^40 elements, but has more");
  } else {
    count = -floorDivide(cast(start, i64) - cast(limit, i64), cast(delta, i64));
  }
  return measureExtent(cast(maximum(count, 0), i64), "the range's length");
}

} // namespace plumb

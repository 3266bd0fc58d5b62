// Lowers convolution and pooling.

#include "Lowering.h"

using namespace mlir;

namespace plumb::lowering {

namespace {
/// The input of a convolution or a pool, with its border.
struct PaddedInput {
  Value tensor;
  Shape shape;

  PaddedInput(Lowering &l, Value original, const WindowLayout &layout,
              ArrayRef<Extent> low, ArrayRef<Extent> high, ReduceKind kind)
      : tensor(l.get(original)), shape(getShape(original)) {
    Shape inner = shape, before(layout.rank), after(layout.rank);
    llvm::copy(low, before.begin() + layout.getFirstSpatialAxis());
    llvm::copy(high, after.begin() + layout.getFirstSpatialAxis());
    for (auto [extent, first, last] : llvm::zip(shape, before, after))
      extent += first + last;
    if (shape != inner)
      tensor = l.pad(tensor, inner, before, after,
                     l.neutral(kind, getElementType(original)));
  }
};
} // namespace

/// Adds a loop over the window to each of the `positions` of the result. The
/// loops start at `firstLoop`, and are returned.
template <typename Op>
static Subscripts slide(Op op, MutableArrayRef<AffineExpr> positions,
                        int64_t firstLoop) {
  Subscripts window;
  for (auto [position, stride, dilation] :
       llvm::zip(positions, op.getStrides(), op.getDilations())) {
    window.push_back(getAffineDimExpr(firstLoop++, op.getContext()));
    position = position * stride + window.back() * dilation;
  }
  return window;
}

//===----------------------------------------------------------------------===//
// Convolution
//===----------------------------------------------------------------------===//

/// `shape`, with `axis` split into a group and a channel of that group.
static Shape splitAxis(Shape shape, int64_t axis, int64_t groups) {
  shape[axis] = floorDiv(shape[axis], groups);
  shape.insert(shape.begin() + axis, groups);
  return shape;
}

Value lower(Lowering &l, ConvOp op) {
  WindowLayout layout{getRank(op), op.getChannelsFirst()};
  int64_t channelAxis = layout.getChannelAxis(), groups = op.getGroups();
  int64_t outputAxis = layout.getWeightOutputAxis();
  Shape shape = getShape(op), filter = getShape(op.getWeight());
  const Extent &taken = filter[layout.getWeightInputAxis()];
  bool depthwise = groups > 1 && taken == 1 && shape[channelAxis] == groups;
  bool grouped = groups > 1 && !depthwise;

  PaddedInput padded(l, op.getInput(), layout, op.getLow(), op.getHigh(),
                     ReduceKind::Sum);
  padded.shape[channelAxis] = taken * groups;
  int64_t parallel = layout.rank + grouped;
  int64_t reductions = layout.getSpatialRank() + !depthwise;

  // The subscripts are first those of one group.
  Access input{l.cast(padded.tensor, padded.shape), l.loops(parallel)};
  AffineExpr group = input.subscripts[channelAxis];
  if (grouped)
    input.subscripts.erase(input.subscripts.begin() + channelAxis);
  Access weight{l.get(op.getWeight()), Subscripts(layout.rank)};
  weight.subscripts[outputAxis] = input.subscripts[channelAxis];
  AffineExpr channel = depthwise
                           ? l.getAffineConstantExpr(0)
                           : l.getAffineDimExpr(parallel + reductions - 1);
  weight.subscripts[layout.getWeightInputAxis()] = channel;
  if (!depthwise)
    input.subscripts[channelAxis] = channel;
  llvm::copy(slide(op,
                   MutableArrayRef(input.subscripts)
                       .drop_front(layout.getFirstSpatialAxis()),
                   parallel),
             weight.subscripts.begin() + layout.getFirstWeightWindowAxis());
  if (!grouped)
    return contract(l, input, weight, shape, reductions, op);

  auto addGroup = [&](Access &access, const Shape &whole, int64_t axis) {
    access.tensor =
        l.reshape(access.tensor, whole, splitAxis(whole, axis, groups));
    access.subscripts.insert(access.subscripts.begin() + axis, group);
  };
  addGroup(input, padded.shape, channelAxis);
  addGroup(weight, filter, outputAxis);
  Shape split = splitAxis(shape, channelAxis, groups);
  return l.reshape(contract(l, input, weight, split, reductions, op), split,
                   shape);
}

//===----------------------------------------------------------------------===//
// Pooling
//===----------------------------------------------------------------------===//

namespace {
/// One spatial axis of a pool. Positions count from the start of the low pad.
struct PoolAxis {
  int64_t axis, window, stride, dilation;
  Extent low, high;
  /// The positions that count in an average.
  Extent begin, end;
  /// Where the last window ends.
  Extent reach;

  PoolAxis(PoolOp op, const WindowLayout &layout, int64_t i)
      : axis(layout.getFirstSpatialAxis() + i), window(op.getWindow()[i]),
        stride(op.getStrides()[i]), dilation(op.getDilations()[i]),
        low(op.getLow()[i]), high(op.getHigh()[i]) {
    Extent inputEnd = low + getShape(op.getInput())[axis];
    begin = op.getCountPads() ? 0 : low;
    end = op.getCountPads() ? inputEnd + high : inputEnd;
    reach =
        (getShape(op)[axis] - 1) * stride + Extent(window - 1) * dilation + 1;
    if (op.getCeilMode())
      high = max(high, reach - inputEnd);
    else
      reach = min(reach, inputEnd + high);
  }

  /// How many elements of the current window count.
  Value countElements(Lowering &l) const {
    if (begin == 0 && (end - reach).isNeverNegative())
      return l.size(window);
    Value start = l.make<arith::MulIOp>(l.index(axis), l.size(stride));
    auto countBefore = [&](const Extent &position) {
      Value room =
          l.make<arith::SubIOp>(l.size(position + dilation - 1), start);
      return l.clamp(l.make<arith::FloorDivSIOp>(room, l.size(dilation)),
                     Extent(window) + 1);
    };
    Value upToEnd = countBefore(end);
    return l.make<arith::SubIOp>(upToEnd, countBefore(begin));
  }
};
} // namespace

static Value divideByCounts(Lowering &l, PoolOp op, Value sums,
                            ArrayRef<PoolAxis> axes) {
  Type wide = getElementType(sums), i64 = l.getI64Type();
  return l.map(l.whole(sums), l.emptyLike(op), [&](ValueRange each) {
    Value count = axes.front().countElements(l);
    for (const PoolAxis &axis : axes.drop_front())
      count = l.make<arith::MulIOp>(count, axis.countElements(l));
    Value divisor =
        l.convert(l.make<arith::IndexCastOp>(i64, count), i64, wide);
    return l.convert(l.make<arith::DivFOp>(each[0], divisor), wide,
                     getElementType(op));
  });
}

Value lower(Lowering &l, PoolOp op) {
  WindowLayout layout{getRank(op), op.getChannelsFirst()};
  bool isAverage = op.getKind() == PoolKind::Average;
  ReduceKind kind = isAverage ? ReduceKind::Sum : ReduceKind::Max;
  Type element = getElementType(op);
  Type wide = isAverage ? getAccumulatorType(element) : element;

  SmallVector<PoolAxis, 3> axes;
  Shape high;
  for (int64_t i : llvm::seq(layout.getSpatialRank()))
    high.push_back(axes.emplace_back(op, layout, i).high);
  PaddedInput padded(l, op.getInput(), layout, op.getLow(), high, kind);

  Value totals = l.fill(getShape(op), l.neutral(kind, wide));
  Access input = l.whole(padded.tensor);
  Access window{l.empty(Shape(op.getWindow()), element),
                slide(op,
                      MutableArrayRef(input.subscripts)
                          .drop_front(layout.getFirstSpatialAxis()),
                      layout.rank)};
  totals = l.generic({input, window}, l.whole(totals),
                     getIterators(layout.rank, layout.getSpatialRank()),
                     [&](ValueRange each) {
                       return l.combine(kind, wide, each[2],
                                        l.convert(each[0], element, wide));
                     });
  return isAverage ? divideByCounts(l, op, totals, axes) : totals;
}

} // namespace plumb::lowering

// Rewrites convolutions as a transform, a batch of matrix products, and a
// transform back, where a cost model finds that faster.

#include "plumb/Codegen/Vector/Passes.h"

#include "LinalgBuilder.h"
#include "ToomCook.h"
#include "plumb/Codegen/TargetDescription.h"
#include "plumb/Dialect/Exec/Analysis/Roles.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace plumb {
#define GEN_PASS_DEF_WINOGRADPASS
#include "plumb/Codegen/Vector/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

using Subscripts = SmallVector<AffineExpr>;
/// The results in a tile on each spatial axis; 1 where the window has one tap.
using TileSizes = SmallVector<int64_t, 2>;

//===----------------------------------------------------------------------===//
// Finding convolutions
//===----------------------------------------------------------------------===//

namespace {
/// A float32 convolution over one or two axes, channels last, with no
/// dilations or groups.
struct Convolution {
  static std::optional<Convolution> match(linalg::GenericOp op,
                                          exec::ExtentAnalysis &extents);
  int64_t getRank() const { return std::ssize(taps); }

  linalg::GenericOp op;
  Extent batch;
  /// Of the result.
  Shape space;
  SmallVector<int64_t, 2> taps, strides;
  int64_t inputs, outputs;
};
} // namespace

std::optional<Convolution> Convolution::match(linalg::GenericOp op,
                                              exec::ExtentAnalysis &extents) {
  int64_t rank = int64_t(op.getNumReductionLoops()) - 1;
  if (rank < 1 || rank > 2 || op.getNumParallelLoops() != rank + 2 ||
      exec::getRole(op, extents) != exec::Role::Contraction ||
      !llvm::all_of(op->getOperandTypes(), [](Type type) {
        return getElementTypeOrSelf(type).isF32();
      }))
    return std::nullopt;

  auto loop = [&](int64_t at) { return getAffineDimExpr(at, op.getContext()); };
  Subscripts input = {loop(0)}, weight, result = {loop(0)};
  ArrayRef<AffineExpr> read = op.getIndexingMapsArray()[0].getResults();
  SmallVector<int64_t, 2> strides;
  for (int64_t axis : llvm::seq(rank)) {
    result.push_back(loop(1 + axis));
    weight.push_back(loop(rank + 2 + axis));
    bool skips = read.size() == size_t(rank + 2) &&
                 read[1 + axis] == result.back() * 2 + weight.back();
    strides.push_back(skips ? 2 : 1);
    input.push_back(result.back() * strides.back() + weight.back());
  }
  input.push_back(loop(2 * rank + 2));
  result.push_back(loop(rank + 1));
  weight.append({input.back(), result.back()});
  if (op.getIndexingMapsArray() !=
      AffineMap::inferFromExprList({input, weight, result}, op.getContext()))
    return std::nullopt;

  auto filter = cast<ShapedType>(op.getInputs()[1].getType());
  Shape shape = extents.getShape(op.getResult(0));
  if (!filter.hasStaticShape() || filter.getNumElements() == 0 ||
      llvm::is_contained(shape, 0))
    return std::nullopt;
  return Convolution{op,
                     shape.front(),
                     Shape(ArrayRef(shape).slice(1, rank)),
                     TileSizes(filter.getShape().take_front(rank)),
                     strides,
                     filter.getDimSize(rank),
                     filter.getDimSize(rank + 1)};
}

//===----------------------------------------------------------------------===//
// The cost model
//===----------------------------------------------------------------------===//

/// Stands in for an open spatial extent.
constexpr int64_t kTypicalExtent = 40;
/// Weights are read once in a run, so they come from far memory.
constexpr double kWeightBytesPerCycle = 7;
/// To compute and store one transformed vector, or to load one and use it.
constexpr double kTransformCycles = 5;
/// A matrix product's strip starts and ends in the time of this many steps.
constexpr double kStripOverhead = 8;
/// On one axis of a tile.
constexpr int64_t kMaxInputs = 9;

static double estimateCycles(const Convolution &conv, const TileSizes &sizes,
                             const TargetDescription &target) {
  auto tiles = double(conv.batch.getConstant().value_or(1));
  double points = 1;
  for (auto [extent, taps, stride, size] :
       llvm::zip(conv.space, conv.taps, conv.strides, sizes)) {
    tiles *= double(llvm::divideCeilSigned(
        extent.getConstant().value_or(kTypicalExtent), size));
    points *= double(ToomCook::countPoints(size, taps, stride));
  }
  bool isDirect = llvm::all_of(sizes, [](int64_t size) { return size == 1; });
  int64_t lanes = target.getLanes(sizeof(float));
  auto vectors = [&](int64_t channels) {
    return double(llvm::divideCeilSigned(channels, lanes));
  };
  double steps =
      points * double(conv.inputs) + (isDirect ? 1 : points) * kStripOverhead;
  double compute = tiles * steps * vectors(conv.outputs) / 2;
  double memory = points * double(conv.inputs * conv.outputs) * sizeof(float) /
                  kWeightBytesPerCycle;
  double cycles = std::max(compute, memory) + std::min(compute, memory) / 4;
  if (!isDirect)
    cycles += tiles * points * (vectors(conv.inputs) + vectors(conv.outputs)) *
              kTransformCycles;
  return cycles;
}

/// Nothing if the direct convolution is about as fast, since that is exact to
/// more digits and has smaller weights.
static std::optional<TileSizes> chooseTile(const Convolution &conv,
                                           const TargetDescription &target) {
  std::vector<TileSizes> candidates = {{}};
  for (auto [extent, taps, stride] :
       llvm::zip(conv.space, conv.taps, conv.strides)) {
    if (stride > 1 && taps <= stride)
      return std::nullopt;
    int64_t most = std::min(
        {ToomCook::kMaxPoints + 1 - llvm::divideCeilSigned(taps, stride),
         (kMaxInputs - taps) / stride + 1, extent.getRange().high});
    std::vector<TileSizes> longer;
    for (const TileSizes &sizes : candidates)
      for (int64_t size = taps == 1 ? 1 : 2; size <= (taps == 1 ? 1 : most);
           ++size)
        longer.emplace_back(sizes).push_back(size);
    candidates = std::move(longer);
  }
  std::optional<TileSizes> best;
  double least =
      0.85 * estimateCycles(conv, TileSizes(conv.getRank(), 1), target);
  for (const TileSizes &sizes : candidates)
    if (double cycles = estimateCycles(conv, sizes, target); cycles < least) {
      best = sizes;
      least = cycles;
    }
  return best;
}

//===----------------------------------------------------------------------===//
// Rewriting
//===----------------------------------------------------------------------===//

namespace {
/// Transformed tensors are [batch, tiles..., points..., channels]. They have
/// points only for the axes whose window has several taps.
class Rewriter {
public:
  Rewriter(const Convolution &conv, const TileSizes &sizes,
           exec::ExtentAnalysis &extents);
  Value build() {
    return transformResult(multiply(transformInput(), transformWeight()));
  }

private:
  using Operand = LinalgBuilder::Operand;

  AffineExpr loop(int64_t at) { return builder.getAffineDimExpr(at); }
  Shape getTiledShape(int64_t channels) const;
  Operand makeTable(ArrayRef<float> matrix, int64_t columns, AffineExpr row,
                    AffineExpr column);
  Value makeZeros(ArrayRef<Extent> shape) {
    return builder.zeros(shape, builder.getF32Type());
  }
  /// Adds the product of `factors` to `initial`, over `reductions` more loops.
  Value sumProducts(ArrayRef<Operand> factors, Value initial,
                    int64_t reductions);

  Value padInput();
  Value transformInput();
  Value transformWeight();
  Value multiply(Value input, Value weight);
  Value transformResult(Value products);

  Convolution conv;
  TileSizes sizes;
  LinalgBuilder builder;
  Shape tiles;
  /// The axes that are transformed.
  SmallVector<std::pair<int64_t, ToomCook>, 2> axes;
  int64_t rank, count;
};

struct WinogradPass : plumb::impl::WinogradPassBase<WinogradPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

Rewriter::Rewriter(const Convolution &conv, const TileSizes &sizes,
                   exec::ExtentAnalysis &extents)
    : conv(conv), sizes(sizes), builder(conv.op, extents),
      rank(conv.getRank()) {
  for (int64_t axis : llvm::seq(rank)) {
    tiles.push_back(ceilDiv(conv.space[axis], sizes[axis]));
    if (sizes[axis] > 1)
      axes.emplace_back(
          axis, ToomCook(sizes[axis], conv.taps[axis], conv.strides[axis]));
  }
  count = std::ssize(axes);
}

Shape Rewriter::getTiledShape(int64_t channels) const {
  Shape shape = {conv.batch};
  shape.append(tiles);
  for (const auto &[axis, matrices] : axes)
    shape.push_back(matrices.points);
  shape.push_back(channels);
  return shape;
}

Rewriter::Operand Rewriter::makeTable(ArrayRef<float> matrix, int64_t columns,
                                      AffineExpr row, AffineExpr column) {
  auto type = RankedTensorType::get({std::ssize(matrix) / columns, columns},
                                    builder.getF32Type());
  return {
      arith::ConstantOp::create(builder, DenseElementsAttr::get(type, matrix)),
      {row, column}};
}

Value Rewriter::sumProducts(ArrayRef<Operand> factors, Value initial,
                            int64_t reductions) {
  return builder.sum(factors, initial, reductions, [&](ValueRange each) {
    Value product = each.front();
    for (Value factor : each.drop_front())
      product = arith::MulFOp::create(builder, product, factor);
    return product;
  });
}

/// The input, filled up to whole tiles. One pad does all, so that the transform
/// can skip it.
Value Rewriter::padInput() {
  Value input = conv.op.getInputs().front();
  Shape low(rank + 2), high(rank + 2);
  if (tensor::PadOp pad = builder.findPad(input);
      pad && matchPattern(pad.getConstantPaddingValue(), m_AnyZeroFloat())) {
    input = pad.getSource();
    low = builder.extents.getExtents(pad.getMixedLowPad());
    high = builder.extents.getExtents(pad.getMixedHighPad());
  }
  for (int64_t axis : llvm::seq(rank))
    high[1 + axis] +=
        (tiles[axis] * sizes[axis] - conv.space[axis]) * conv.strides[axis];
  return builder.pad(input, low, high, builder.zero(builder.getF32Type()));
}

Value Rewriter::transformInput() {
  int64_t parallel = rank + count + 2;
  SmallVector<Operand> factors = {{padInput(), builder.loops(0, rank + 1)}};
  factors[0].subscripts.push_back(loop(parallel - 1));
  for (int64_t index : llvm::seq(count)) {
    const auto &[axis, matrices] = axes[index];
    AffineExpr tap = loop(parallel + index);
    factors[0].subscripts[1 + axis] =
        loop(1 + axis) * (sizes[axis] * conv.strides[axis]) + tap;
    factors.push_back(makeTable(matrices.input, matrices.points,
                                loop(1 + rank + index), tap));
  }
  return sumProducts(factors, makeZeros(getTiledShape(conv.inputs)), count);
}

Value Rewriter::transformWeight() {
  SmallVector<Operand> factors = {
      {conv.op.getInputs()[1],
       Subscripts(rank, builder.getAffineConstantExpr(0))}};
  factors[0].subscripts.append(builder.loops(count, 2));
  Shape shape;
  for (int64_t index : llvm::seq(count)) {
    const auto &[axis, matrices] = axes[index];
    AffineExpr tap = factors[0].subscripts[axis] = loop(count + 2 + index);
    factors.push_back(
        makeTable(matrices.weight, conv.taps[axis], loop(index), tap));
    shape.push_back(matrices.points);
  }
  shape.append({conv.inputs, conv.outputs});
  return sumProducts(factors, makeZeros(shape), count);
}

Value Rewriter::multiply(Value input, Value weight) {
  int64_t last = rank + count + 1;
  Operand lhs{input, builder.loops(0, last)},
      rhs{weight, builder.loops(1 + rank, count)};
  lhs.subscripts.push_back(loop(last + 1));
  rhs.subscripts.append({loop(last + 1), loop(last)});
  return sumProducts({lhs, rhs}, makeZeros(getTiledShape(conv.outputs)), 1);
}

Value Rewriter::transformResult(Value products) {
  SmallVector<Operand> factors = {{products, builder.loops(0, rank + 1)}};
  for (int64_t index : llvm::seq(count)) {
    const auto &[axis, matrices] = axes[index];
    AffineExpr position = loop(1 + axis), point = loop(rank + 2 + index);
    factors[0].subscripts[1 + axis] = position.floorDiv(sizes[axis]);
    factors[0].subscripts.push_back(point);
    factors.push_back(makeTable(matrices.output, matrices.points,
                                position % sizes[axis], point));
  }
  factors[0].subscripts.push_back(loop(rank + 1));
  return sumProducts(factors, conv.op.getOutputs().front(), count);
}

void WinogradPass::runOnOperation() {
  func::FuncOp host = exec::getHostFunction(getOperation());
  if (!host)
    return signalPassFailure();
  TargetDescription target{vectorBytes, vectorRegisters, l1Bytes, l2Bytes};
  exec::ExtentAnalysis extents(host);
  DenseSet<Operation *> constants = exec::findConstantOps(host);

  for (auto op : exec::getHostOps<linalg::GenericOp>(host)) {
    std::optional<Convolution> conv = Convolution::match(op, extents);
    if (!conv || constants.contains(op) ||
        !constants.contains(op.getInputs()[1].getDefiningOp()))
      continue;
    if (std::optional<TileSizes> sizes = chooseTile(*conv, target))
      op.getResult(0).replaceAllUsesWith(
          Rewriter(*conv, *sizes, extents).build());
  }
  exec::eraseDeadOps(host.front());
}

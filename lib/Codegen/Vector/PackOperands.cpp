// Lays out the right operand of each contraction in the order that it is read.

#include "plumb/Codegen/Vector/Passes.h"

#include "RegisterTile.h"
#include "plumb/Dialect/Exec/Analysis/Roles.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <deque>

namespace plumb {
#define GEN_PASS_DEF_PACKOPERANDSPASS
#include "plumb/Codegen/Vector/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

/// Fewer rows than this do not pay for packing at run time.
static constexpr int64_t kMinRowsForPacking = 32;

namespace {
class Packer {
public:
  Packer(linalg::GenericOp op, unsigned input, exec::ExtentAnalysis &extents)
      : op(op), input(input), extents(extents), builder(op.getLoc(), op),
        map(op.getIndexingMapsArray()[input]),
        column(op.getIndexingMapsArray().back().getResults().back()) {}

  bool usesColumns() const {
    return map.isFunctionOfDim(cast<AffineDimExpr>(column).getPosition());
  }
  bool canPack() const { return map.isProjectedPermutation(); }
  /// How many rows of the result share the operand.
  Extent countRows();
  void pack(int64_t width);

private:
  RankedTensorType getType(ArrayRef<Extent> shape) {
    return exec::getTensorType(shape,
                               getElementTypeOrSelf(op.getInputs()[input]));
  }
  OpFoldResult buildSize(const Extent &extent) {
    return extents.buildFolded(builder, builder.getLoc(), extent);
  }
  Value splitColumns(unsigned axis, int64_t width, Shape &shape);

  linalg::GenericOp op;
  unsigned input;
  exec::ExtentAnalysis &extents;
  ImplicitLocOpBuilder builder;
  AffineMap map;
  AffineExpr column;
};

struct PackOperandsPass : plumb::impl::PackOperandsPassBase<PackOperandsPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

Extent Packer::countRows() {
  Extent rows = 1;
  for (auto [loop, extent, iterator] :
       llvm::enumerate(extents.getLoopExtents(op), op.getIteratorTypesArray()))
    if (iterator == utils::IteratorType::parallel && !map.isFunctionOfDim(loop))
      rows *= extent;
  return rows;
}

/// The operand, with `axis` filled up and split into panels. Updates `shape`.
Value Packer::splitColumns(unsigned axis, int64_t width, Shape &shape) {
  Value operand = op.getInputs()[input];
  if (operand.getType() != getType(shape))
    operand = tensor::CastOp::create(builder, getType(shape), operand);
  Extent panels = ceilDiv(shape[axis], width);
  if (Extent missing = panels * width - shape[axis]; missing != 0) {
    SmallVector<OpFoldResult> low(shape.size(), buildSize(0)), high = low;
    high[axis] = buildSize(missing);
    shape[axis] += missing;
    Value zero = arith::ConstantOp::create(
        builder, builder.getZeroAttr(getElementTypeOrSelf(operand)));
    operand = tensor::PadOp::create(builder, getType(shape), operand, low, high,
                                    zero);
  }

  SmallVector<ReassociationIndices> groups;
  for (int64_t old : llvm::seq<int64_t>(shape.size()))
    groups.push_back(old == axis ? ReassociationIndices{old, old + 1}
                                 : ReassociationIndices{old + (old > axis)});
  shape[axis] = width;
  shape.insert(shape.begin() + axis, panels);
  return tensor::ExpandShapeOp::create(
      builder, getType(shape), operand, groups,
      llvm::map_to_vector(shape,
                          [&](auto &extent) { return buildSize(extent); }));
}

void Packer::pack(int64_t width) {
  unsigned axis = *map.getResultPosition(column);
  Shape shape = extents.getShape(op.getInputs()[input]);
  Value split = splitColumns(axis, width, shape);
  SmallVector<AffineExpr> index(map.getResults());
  index[axis] = column % width;
  index.insert(index.begin() + axis, column.floorDiv(width));

  // Batch loops, the panel, the reduction loops in their order, the column.
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  auto getPlace = [&](int64_t at) -> std::pair<int, unsigned> {
    auto dim = dyn_cast<AffineDimExpr>(index[at]);
    if (!dim)
      return {at == axis ? 1 : 3, 0};
    return {iterators[dim.getPosition()] == utils::IteratorType::parallel ? 0
                                                                          : 2,
            dim.getPosition()};
  };
  auto order = llvm::to_vector(llvm::seq<int64_t>(index.size()));
  llvm::sort(order,
             [&](int64_t a, int64_t b) { return getPlace(a) < getPlace(b); });

  shape = Shape(applyPermutation(shape, order));
  Value empty = tensor::EmptyOp::create(
      builder, getType(shape),
      extents.buildSizes(builder, builder.getLoc(), getType(shape), shape));
  Value packed = linalg::GenericOp::create(
                     builder, empty.getType(), split, empty,
                     {AffineMap::getPermutationMap(
                          invertPermutationVector(order), builder.getContext()),
                      builder.getMultiDimIdentityMap(order.size())},
                     SmallVector(order.size(), utils::IteratorType::parallel),
                     [](OpBuilder &body, Location loc, ValueRange elements) {
                       linalg::YieldOp::create(body, loc, elements.front());
                     })
                     .getResult(0);

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps[input] =
      AffineMap::get(map.getNumDims(), 0, applyPermutation(index, order),
                     builder.getContext());
  op.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
  op.getDpsInputOperand(input)->set(packed);
}

void PackOperandsPass::runOnOperation() {
  func::FuncOp host = exec::getHostFunction(getOperation());
  if (!host)
    return signalPassFailure();
  TargetDescription target{vectorBytes, vectorRegisters, l1Bytes, l2Bytes};
  exec::ExtentAnalysis extents(host);
  DenseSet<Operation *> constants = exec::findConstantOps(host);

  for (auto op : exec::getHostOps<linalg::GenericOp>(host)) {
    if (exec::getRole(op, extents) != exec::Role::Contraction ||
        llvm::is_contained(extents.getLoopExtents(op), 0))
      continue;
    // Panels are read whole, so either all operands with columns have them, or
    // none.
    std::deque<Packer> packers;
    for (unsigned input : llvm::seq<unsigned>(1, op.getNumDpsInputs()))
      if (!packers.emplace_back(op, input, extents).usesColumns())
        packers.pop_back();
    if (!Packer(op, 1, extents).usesColumns() ||
        !llvm::all_of(packers, std::mem_fn(&Packer::canPack)))
      continue;
    Extent rows = packers.front().countRows();
    if (!constants.contains(op.getInputs()[1].getDefiningOp()) &&
        rows.getRange().low < kMinRowsForPacking)
      continue;
    Value result = op.getResult(0);
    int64_t lanes =
        target.getLanes(exec::getStorageBytes(getElementTypeOrSelf(result)));
    int64_t vectors =
        chooseTileVectors(rows, extents.getShape(result).back(), lanes, target);
    for (Packer &packer : packers)
      packer.pack(lanes * vectors);
  }
}

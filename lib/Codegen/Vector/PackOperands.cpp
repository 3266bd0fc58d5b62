// Lays out the right operand of each contraction in the order that it is read.

#include "plumb/Codegen/Vector/Passes.h"

#include "DotProducts.h"
#include "LinalgBuilder.h"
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
      : op(op), input(input), builder(op, extents),
        map(op.getIndexingMapsArray()[input]),
        column(op.getIndexingMapsArray().back().getResults().back()) {}

  bool usesColumns() const {
    return map.isFunctionOfDim(cast<AffineDimExpr>(column).getPosition());
  }
  bool canPack() const { return map.isProjectedPermutation(); }
  /// How many rows of the result share the operand.
  Extent countRows();
  void pack(const exec::Panels &panels);

private:
  void split(AffineExpr loop, int64_t step);

  linalg::GenericOp op;
  unsigned input;
  LinalgBuilder builder;
  LinalgBuilder::Operand operand;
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
  for (auto [loop, extent, iterator] : llvm::enumerate(
           builder.extents.getLoopExtents(op), op.getIteratorTypesArray()))
    if (iterator == utils::IteratorType::parallel && !map.isFunctionOfDim(loop))
      rows *= extent;
  return rows;
}

/// Fills up the axis that `loop` runs along, and splits it into steps.
void Packer::split(AffineExpr loop, int64_t step) {
  AffineExpr *subscript = llvm::find(operand.subscripts, loop);
  int64_t axis = subscript - operand.subscripts.begin();
  Value tensor = builder.fillUp(operand.tensor, axis, step);
  Type element = getElementTypeOrSelf(tensor);
  Shape shape = builder.extents.getShape(tensor);
  if (Type type = exec::getTensorType(shape, element); tensor.getType() != type)
    tensor = tensor::CastOp::create(builder, type, tensor);

  SmallVector<ReassociationIndices> groups;
  for (int64_t old : llvm::seq<int64_t>(shape.size()))
    groups.push_back(old == axis ? ReassociationIndices{old, old + 1}
                                 : ReassociationIndices{old + (old > axis)});
  Extent count = floorDiv(std::exchange(shape[axis], step), step);
  shape.insert(shape.begin() + axis, count);
  operand.tensor = tensor::ExpandShapeOp::create(
      builder, exec::getTensorType(shape, element), tensor, groups,
      builder.sizes(shape));
  *subscript = loop % step;
  operand.subscripts.insert(subscript, loop.floorDiv(step));
}

void Packer::pack(const exec::Panels &panels) {
  AffineExpr run = builder.getAffineDimExpr(op.getNumLoops() - 1);
  operand = {op.getInputs()[input], llvm::to_vector(map.getResults())};
  split(column, panels.width);
  if (panels.group > 1)
    split(run, panels.group);

  // Batch loops, the panel, the reduction loops in their order, the column, and
  // the factors of a word.
  SmallVector<AffineExpr> wanted;
  auto addLoops = [&](utils::IteratorType kind) {
    for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray()))
      if (iterator == kind)
        wanted.push_back(builder.getAffineDimExpr(loop));
  };
  addLoops(utils::IteratorType::parallel);
  wanted.push_back(column.floorDiv(panels.width));
  addLoops(utils::IteratorType::reduction);
  if (panels.group > 1)
    wanted.push_back(run.floorDiv(panels.group));
  wanted.append({column % panels.width, run % panels.group});
  llvm::erase_if(wanted, [&](AffineExpr subscript) {
    return !llvm::is_contained(operand.subscripts, subscript);
  });

  Shape shape(wanted.size());
  for (auto [subscript, extent] : llvm::zip(
           operand.subscripts, builder.extents.getShape(operand.tensor))) {
    int64_t place = llvm::find(wanted, subscript) - wanted.begin();
    subscript = builder.getAffineDimExpr(place);
    shape[place] = extent;
  }
  op.getDpsInputOperand(input)->set(
      builder.map(operand, shape, getElementTypeOrSelf(operand.tensor),
                  [](ValueRange each) { return each[0]; }));
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps[input] = AffineMap::get(map.getNumDims(), 0, wanted, op.getContext());
  op.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
}

void PackOperandsPass::runOnOperation() {
  func::FuncOp host = exec::getHostFunction(getOperation());
  if (!host)
    return signalPassFailure();
  TargetDescription target{vectorBytes, vectorRegisters, l1Bytes,
                           l2Bytes,     byteDot,         bf16Dot};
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
    int64_t group = prepareDotProducts(op, target, extents);
    for (Packer &packer : packers)
      packer.pack({lanes * vectors, group});
  }
  exec::eraseDeadOps(host.front());
}

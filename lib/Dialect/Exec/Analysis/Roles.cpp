// What part an op on tensors can play in a kernel.

#include "plumb/Dialect/Exec/Analysis/Roles.h"

#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace plumb::exec {

bool isReshape(Operation *op) {
  return isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp,
                         tensor::CastOp>(op);
}

Value skipReshapes(Value tensor) {
  while (isReshape(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

Operation *getCombiner(linalg::GenericOp op) {
  Value accumulator = op.getRegionOutputArgs().front();
  Operation *combiner =
      op.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  if (!combiner || !combiner->hasOneUse() || !accumulator.hasOneUse() ||
      *accumulator.user_begin() != combiner ||
      !arith::getNeutralElement(combiner))
    return nullptr;
  return combiner;
}

/// Whether the body multiplies its first input, widened or not, by what it
/// makes of the others, and adds that up.
static bool sumsProducts(linalg::GenericOp op) {
  Operation *sum = getCombiner(op);
  Value first = op.getBody()->getArgument(0);
  if (op.getNumDpsInputs() < 2 || !isa<arith::AddFOp, arith::AddIOp>(sum) ||
      !first.hasOneUse())
    return false;
  if (isa<CastOpInterface>(*first.user_begin()))
    first = first.user_begin()->getResult(0);
  return first.hasOneUse() && llvm::any_of(sum->getOperands(), [&](Value term) {
           Operation *multiply = term.getDefiningOp();
           return isa_and_present<arith::MulFOp, arith::MulIOp>(multiply) &&
                  multiply->getOperand(0) == first;
         });
}

/// Whether the body multiplies its first input by each of the others in turn,
/// and adds that up.
static bool scalesAndSums(linalg::GenericOp op) {
  auto sum = dyn_cast<arith::AddFOp>(getCombiner(op));
  Value product = sum ? sum.getRhs() : Value();
  for (Value factor : llvm::reverse(op.getRegionInputArgs().drop_front())) {
    auto multiply = product ? product.getDefiningOp<arith::MulFOp>() : nullptr;
    if (!multiply || multiply.getRhs() != factor)
      return false;
    product = multiply.getLhs();
  }
  return product == op.getRegionInputArgs().front();
}

/// Each matrix has its columns on a reduction loop, and its rows on a loop of
/// the result, over and over. The first input must not change within one round.
static bool isTransform(linalg::GenericOp op, unsigned channels,
                        ExtentAnalysis &extents) {
  constexpr int64_t kMaxElements = 128;
  unsigned count = op.getNumReductionLoops();
  if (count > 2 || op.getNumDpsInputs() != count + 1)
    return false;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  llvm::SmallDenseSet<unsigned> seen = {channels};
  auto takes = [&](AffineExpr expr, utils::IteratorType iterator) {
    auto loop = dyn_cast<AffineDimExpr>(expr);
    return loop && iterators[loop.getPosition()] == iterator &&
           seen.insert(loop.getPosition()).second &&
           extents.getLoopExtents(op)[loop.getPosition()] != 1;
  };
  for (auto [table, map] : llvm::drop_begin(llvm::zip(op.getInputs(), maps))) {
    DenseElementsAttr matrix;
    if (map.getNumResults() != 2 || !matchPattern(table, m_Constant(&matrix)) ||
        matrix.isSplat() || matrix.size() > kMaxElements)
      return false;
    int64_t rows = matrix.getType().getDimSize(0);
    AffineExpr row = map.getResult(0);
    if (auto round = dyn_cast<AffineBinaryOpExpr>(row);
        round && row == round.getLHS() % rows)
      row = round.getLHS();
    if (!takes(row, utils::IteratorType::parallel) ||
        !takes(map.getResult(1), utils::IteratorType::reduction) ||
        llvm::any_of(maps[0].getResults(), [&](AffineExpr expr) {
          return expr != row.floorDiv(rows) &&
                 expr.isFunctionOfDim(cast<AffineDimExpr>(row).getPosition());
        }))
      return false;
  }
  return extents.getLoopExtents(op)[channels] != 1 && scalesAndSums(op);
}

static Role getReductionRole(linalg::GenericOp op, ExtentAnalysis &extents) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (maps.back().getNumResults() == 0 || op.getNumDpsInputs() == 0)
    return Role::Row;
  auto last = dyn_cast<AffineDimExpr>(maps.back().getResults().back());
  if (!last)
    return Role::Row;
  unsigned loop = last.getPosition();
  if (isTransform(op, loop, extents))
    return Role::Transform;
  if (maps[0].isFunctionOfDim(loop))
    return maps[0].isProjectedPermutation(/*allowZeroInResults=*/true)
               ? Role::Row
               : Role::Window;
  return extents.getLoopExtents(op)[loop] != 1 && sumsProducts(op)
             ? Role::Contraction
             : Role::Row;
}

Role getRole(Operation *op, ExtentAnalysis &extents) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return isa<tensor::PadOp, tensor::InsertSliceOp, tensor::FromElementsOp>(op)
               ? Role::Map
               : Role::View;
  if (generic.getNumReductionLoops() != 0)
    return getReductionRole(generic, extents);
  bool onlyMoves =
      llvm::hasSingleElement(*generic.getBody()) &&
      llvm::all_of(generic.getIndexingMapsArray(), [](AffineMap map) {
        return map.isProjectedPermutation(/*allowZeroInResults=*/true);
      });
  return onlyMoves ? Role::View : Role::Map;
}

Panels getPanels(linalg::GenericOp op) {
  if (op.getNumDpsInputs() < 2)
    return {};
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  ArrayRef<AffineExpr> index = maps[1].getResults();
  ArrayRef<int64_t> shape = op.getShape(op.getDpsInputOperand(1));
  // The extent of the last axis, if that is what is left of `loop`.
  auto takeRest = [&](AffineExpr loop, int64_t otherwise) {
    if (index.empty() || shape.back() < 2 ||
        index.back() != loop % shape.back())
      return otherwise;
    index.consume_back();
    return shape.consume_back();
  };
  int64_t group =
      takeRest(getAffineDimExpr(op.getNumLoops() - 1, op.getContext()), 1);
  int64_t width = takeRest(maps.back().getResults().back(), 0);
  return width == 0 ? Panels() : Panels{width, group};
}

static bool isScalarOp(Operation *op) {
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
         op->getNumResults() == 1 && isScalar(op->getResult(0).getType()) &&
         llvm::all_of(op->getOperandTypes(), isScalar);
}

bool isFusible(Operation *op) {
  if (auto constant = dyn_cast_if_present<arith::ConstantOp>(op))
    return isa<SplatElementsAttr>(constant.getValue());
  return isReshape(op) ||
         isa_and_present<linalg::GenericOp, tensor::EmptyOp,
                         tensor::ExtractSliceOp, tensor::FromElementsOp,
                         tensor::InsertSliceOp, tensor::PadOp>(op);
}

DenseSet<Operation *> findConstantOps(func::FuncOp host) {
  DenseSet<Operation *> constants;
  auto isConstant = [&](Value value) {
    return constants.contains(value.getDefiningOp());
  };
  for (Operation *op : getHostOps(host)) {
    if (!isFusible(op) && !isScalarOp(op) &&
        !isa<arith::ConstantOp, DispatchOp>(op))
      continue;
    llvm::SetVector<Value> used(llvm::from_range, op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), used);
    if (llvm::all_of(used, isConstant))
      constants.insert(op);
  }
  return constants;
}

StringRef getFamilyName(Role role) {
  switch (role) {
  case Role::View:
  case Role::Map:
    return "map";
  case Role::Row:
    return "row";
  case Role::Window:
    return "window";
  case Role::Transform:
    return "transform";
  case Role::Contraction:
    return "contraction";
  }
  llvm_unreachable("unknown role");
}

static bool isStorable(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return type.isIntOrIndexOrFloat();
  Type element = tensor.getElementType();
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element) ||
         (element.isSignlessInteger() &&
          llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                             element.getIntOrFloatBitWidth()));
}

static LogicalResult checkGeneric(linalg::GenericOp op) {
  if (op.getNumResults() != 1 ||
      !op.getIndexingMapsArray().back().isProjectedPermutation(
          /*allowZeroInResults=*/true))
    return op.emitOpError("must give one tensor, indexed by plain loops");
  if (op.getNumReductionLoops() != 0 && !getCombiner(op))
    return op.emitOpError("must reduce with one associative op");
  for (Operation &inner : op.getBody()->without_terminator())
    if (!isScalarOp(&inner) &&
        !isa<linalg::IndexOp, tensor::ExtractOp, affine::AffineApplyOp>(inner))
      return inner.emitOpError("is not supported inside a kernel");
  return success();
}

LogicalResult checkSupported(Operation *op) {
  for (TypeRange types :
       {TypeRange(op->getOperandTypes()), TypeRange(op->getResultTypes())})
    for (Type type : types)
      if (!isStorable(type))
        return op->emitOpError() << "uses the unsupported type " << type;
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return checkGeneric(generic);
  if (auto pad = dyn_cast<tensor::PadOp>(op);
      pad && !pad.getConstantPaddingValue())
    return op->emitOpError("must pad with one value");
  if (isScalarOp(op) || isFusible(op) ||
      isa<arith::ConstantOp, affine::AffineApplyOp, cf::AssertOp, EntropyOp,
          func::ReturnOp, scf::ConditionOp, scf::ForOp, scf::IfOp, scf::WhileOp,
          scf::YieldOp, tensor::DimOp, tensor::ExtractOp, tensor::InsertOp>(op))
    return success();
  return op->emitOpError("is not supported by Plumb's back ends");
}

} // namespace plumb::exec

// Recovers extents from the `index` arithmetic of a function on linalg.

#include "plumb/Dialect/Exec/Analysis/ExtentAnalysis.h"

#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Support/ExtentBuilder.h"
#include "plumb/Support/Source.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace plumb::exec {

static Extent applyExpr(AffineExpr expr, ArrayRef<Extent> operands,
                        unsigned dimCount) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return operands[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return operands[dimCount + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Extent lhs = applyExpr(binary.getLHS(), operands, dimCount);
  Extent rhs = applyExpr(binary.getRHS(), operands, dimCount);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return mod(lhs, rhs);
  case AffineExprKind::CeilDiv:
    return ceilDiv(lhs, rhs);
  default:
    return floorDiv(lhs, rhs);
  }
}

Shape applyMap(AffineMap map, ArrayRef<Extent> operands) {
  return llvm::map_to_vector<4>(map.getResults(), [&](AffineExpr expr) {
    return applyExpr(expr, operands, map.getNumDims());
  });
}

/// `replacement`, if `value` is `x == special ? replacement : x`. That is how
/// `buildExtent` writes a broadcast and guards a divisor.
static Value matchReplacement(Value value, int64_t special) {
  auto select = value.getDefiningOp<arith::SelectOp>();
  auto test =
      select ? select.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
  if (!test || test.getPredicate() != arith::CmpIPredicate::eq ||
      test.getLhs() != select.getFalseValue() ||
      getConstantIntValue(test.getRhs()) != special)
    return {};
  return select.getTrueValue();
}

std::optional<Extent> interpretIndexOp(Operation *op,
                                       function_ref<Extent(Value)> lookup) {
  using Result = std::optional<Extent>;
  if (op->getNumResults() != 1 || !op->getResult(0).getType().isIndex())
    return std::nullopt;
  if (std::optional<int64_t> constant = getConstantIntValue(op->getResult(0)))
    return *constant;
  auto lhs = [&] { return lookup(op->getOperand(0)); };
  auto rhs = [&] { return lookup(op->getOperand(1)); };
  auto divisor = [&] {
    Value value = op->getOperand(1);
    Value guard = matchReplacement(value, 0);
    return guard && getConstantIntValue(guard) == 1
               ? lookup(value.getDefiningOp()->getOperand(2))
               : rhs();
  };
  return TypeSwitch<Operation *, Result>(op)
      .Case([&](arith::AddIOp) { return lhs() + rhs(); })
      .Case([&](arith::SubIOp) { return lhs() - rhs(); })
      .Case([&](arith::MulIOp) { return lhs() * rhs(); })
      .Case([&](arith::MinSIOp) { return min(lhs(), rhs()); })
      .Case([&](arith::MaxSIOp) { return max(lhs(), rhs()); })
      .Case<arith::FloorDivSIOp, arith::DivUIOp>(
          [&](auto) { return floorDiv(lhs(), divisor()); })
      .Case([&](arith::RemUIOp) { return mod(lhs(), divisor()); })
      .Case([&](affine::AffineApplyOp apply) {
        return applyMap(apply.getAffineMap(),
                        llvm::map_to_vector(apply.getOperands(), lookup))
            .front();
      })
      .Default(std::nullopt);
}

bool isCarried(Value value) {
  Operation *op = value.getDefiningOp();
  return isa<RegionBranchOpInterface>(
      op ? op : value.getParentBlock()->getParentOp());
}

ExtentAnalysis::ExtentAnalysis(func::FuncOp function) : function(function) {
  llvm::StringMap<Extent> named;
  for (BlockArgument argument : function.getArguments()) {
    if (argument.getType().isIndex())
      extents[argument] = addSymbol({argument}, {0, Interval::kInfinity});
    auto type = dyn_cast<RankedTensorType>(argument.getType());
    if (!type || type.hasStaticShape())
      continue;
    // The runtime sees to it that axes with one name have one size.
    auto names = function.getArgAttrOfType<ArrayAttr>(argument.getArgNumber(),
                                                      kDimsAttr);
    Shape shape(type.getShape());
    for (int64_t axis : llvm::seq(type.getRank())) {
      if (!type.isDynamicDim(axis))
        continue;
      shape[axis] = addSymbol({argument, axis}, {0, Interval::kInfinity});
      if (names && axis < std::ssize(names))
        if (auto name = dyn_cast<StringAttr>(names[axis]);
            name && !name.empty())
          shape[axis] = named.try_emplace(name, shape[axis]).first->second;
    }
    shapes[argument] = shape;
  }
}

Extent ExtentAnalysis::addSymbol(Origin origin, Interval range) {
  std::string name = "s" + std::to_string(origins.size());
  origin.isEarly = llvm::is_contained(function.getArguments(), origin.value);
  origins[name] = origin;
  return Extent::symbol(name, range);
}

bool ExtentAnalysis::isKnownAtEntry(const Extent &extent) const {
  bool known = true;
  extent.walkSymbols([&](StringRef s) { known &= origins.at(s).isEarly; });
  return known;
}

Value ExtentAnalysis::getValue(StringRef symbol) {
  Origin &origin = origins.find(symbol)->second;
  if (!origin.value.getType().isIndex()) {
    OpBuilder builder(function.getContext());
    builder.setInsertionPointAfterValue(origin.value);
    origin.value = tensor::DimOp::create(builder, origin.value.getLoc(),
                                         origin.value, origin.axis);
  }
  return origin.value;
}

Value ExtentAnalysis::build(OpBuilder &builder, Location loc,
                            const Extent &extent) {
  return buildExtent(builder, loc, builder.getIndexType(), extent,
                     [&](StringRef symbol) { return getValue(symbol); });
}

SmallVector<Value> ExtentAnalysis::buildSizes(OpBuilder &builder, Location loc,
                                              Type type,
                                              ArrayRef<Extent> shape) {
  SmallVector<Value> sizes;
  for (auto [size, extent] :
       llvm::zip(cast<ShapedType>(type).getShape(), shape))
    if (ShapedType::isDynamic(size))
      sizes.push_back(build(builder, loc, extent));
  return sizes;
}

Extent ExtentAnalysis::computeExtent(Value index) {
  if (auto dim = index.getDefiningOp<tensor::DimOp>())
    if (std::optional<int64_t> axis = dim.getConstantIndex())
      return getShape(dim.getSource())[*axis];
  if (Value other = matchReplacement(index, 1))
    return broadcast(getExtent(index.getDefiningOp()->getOperand(2)),
                     getExtent(other));
  // A number read from data is made a size by keeping it from being negative.
  if (auto clamp = index.getDefiningOp<arith::MaxSIOp>();
      clamp && isZeroInteger(clamp.getRhs()) &&
      clamp.getLhs().getDefiningOp<arith::IndexCastOp>())
    return addSymbol({index}, {0, Interval::kInfinity});
  Operation *op = index.getDefiningOp();
  std::optional<Extent> extent =
      op ? interpretIndexOp(op, [&](Value value) { return getExtent(value); })
         : std::nullopt;
  if (!extent)
    return addSymbol({index}, {});
  // Joining n parts of data-dependent size would otherwise give n kernels of up
  // to n arguments each.
  constexpr size_t kMaxLateTerms = 4;
  if (extent->getTerms().size() > kMaxLateTerms && !isKnownAtEntry(*extent))
    return addSymbol({index},
                     {extent->isNeverNegative() ? 0 : extent->getRange().low,
                      Interval::kInfinity});
  return *extent;
}

Extent ExtentAnalysis::getExtent(OpFoldResult index) {
  auto value = dyn_cast<Value>(index);
  if (!value)
    return cast<IntegerAttr>(cast<Attribute>(index)).getInt();
  if (auto known = extents.find(value); known != extents.end())
    return known->second;
  Extent extent = computeExtent(value);
  return extents[value] = extent;
}

OpFoldResult ExtentAnalysis::buildFolded(OpBuilder &builder, Location loc,
                                         const Extent &extent) {
  if (extent.isConstant())
    return builder.getIndexAttr(extent.getOffset());
  return build(builder, loc, extent);
}

RankedTensorType getTensorType(ArrayRef<Extent> shape, Type element) {
  auto getSize = [](const Extent &extent) {
    return extent.getConstant().value_or(ShapedType::kDynamic);
  };
  return RankedTensorType::get(llvm::map_to_vector(shape, getSize), element);
}

Shape ExtentAnalysis::getExtents(ArrayRef<OpFoldResult> indices) {
  return llvm::map_to_vector<4>(
      indices, [&](OpFoldResult index) { return getExtent(index); });
}

Shape ExtentAnalysis::computeShape(Operation *op) {
  auto withSizes = [&](ValueRange sizes) {
    auto type = cast<ShapedType>(op->getResult(0).getType());
    return getExtents(getMixedValues(type.getShape(), sizes, op->getContext()));
  };
  return TypeSwitch<Operation *, Shape>(op)
      .Case<SizedOp, DispatchOp>(
          [&](auto sized) { return withSizes(sized.getSizes()); })
      .Case([&](tensor::EmptyOp empty) {
        return withSizes(empty.getDynamicSizes());
      })
      .Case<tensor::CastOp, CopyOp>(
          [&](auto) { return getShape(op->getOperand(0)); })
      .Case([&](tensor::ExpandShapeOp expand) {
        return getExtents(expand.getMixedOutputShape());
      })
      .Case([&](tensor::CollapseShapeOp collapse) {
        Shape source = getShape(collapse.getSrc()), shape;
        for (const ReassociationIndices &group :
             collapse.getReassociationIndices())
          shape.push_back(
              product(ArrayRef(source).slice(group.front(), group.size())));
        return shape;
      })
      .Case([&](tensor::ExtractSliceOp slice) {
        llvm::SmallBitVector dropped = slice.getDroppedDims();
        Shape shape;
        for (auto [axis, size] : llvm::enumerate(slice.getMixedSizes()))
          if (!dropped[axis])
            shape.push_back(getExtent(size));
        return shape;
      })
      .Case([&](tensor::PadOp pad) {
        Shape shape = getShape(pad.getSource());
        for (auto [extent, low, high] :
             llvm::zip(shape, pad.getMixedLowPad(), pad.getMixedHighPad()))
          extent += getExtent(low) + getExtent(high);
        return shape;
      })
      .Default([&](Operation *) {
        return getShape(cast<DestinationStyleOpInterface>(op).getDpsInits()[0]);
      });
}

Shape ExtentAnalysis::getShape(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.hasStaticShape())
    return Shape(type.getShape());
  if (auto known = shapes.find(tensor); known != shapes.end())
    return known->second;
  Shape shape(type.getShape());
  if (!isCarried(tensor))
    shape = computeShape(tensor.getDefiningOp());
  else
    for (int64_t axis : llvm::seq(type.getRank()))
      if (type.isDynamicDim(axis))
        shape[axis] = addSymbol({tensor, axis}, {0, Interval::kInfinity});
  for (auto [extent, size] : llvm::zip(shape, type.getShape()))
    if (ShapedType::isStatic(size))
      extent = size;
  return shapes[tensor] = shape;
}

Shape ExtentAnalysis::getLoopExtents(linalg::GenericOp op) {
  // The result comes last, and has the last word.
  Shape loops(op.getNumLoops(), 1);
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<RankedTensorType>(operand.get().getType()))
      continue;
    for (auto [expr, extent] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                   getShape(operand.get())))
      if (auto dim = dyn_cast<AffineDimExpr>(expr))
        loops[dim.getPosition()] = extent;
  }
  return loops;
}

} // namespace plumb::exec

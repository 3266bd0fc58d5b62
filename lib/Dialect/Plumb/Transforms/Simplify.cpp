// Local rewrites that make a graph cheaper.

#include "Rewriting.h"

#include "plumb/Dialect/Plumb/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace plumb {
#define GEN_PASS_DEF_SIMPLIFY
#include "plumb/Dialect/Plumb/Transforms/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;

// Each rewrite gives the value that replaces its op, or null if it does not
// apply.

static Value fill(OpBuilder &builder, Location loc, Value like, double value) {
  return buildSplat(builder, loc, getShape(like),
                    builder.getFloatAttr(getElementType(like), value));
}

//===----------------------------------------------------------------------===//
// Elementwise ops
//===----------------------------------------------------------------------===//

static Value computeBeforeBroadcast(OpBuilder &builder, Operation *op) {
  Shape shape = getShape(op->getResult(0)), small(shape.size(), 1);
  for (Value operand : op->getOperands()) {
    if (getShape(operand) != shape)
      return {};
    if (getSplatValue(operand))
      continue;
    Shape source = getShape(getBroadcastSource(operand));
    for (auto [extent, own, full] : llvm::zip(small, source, shape))
      if (own != 1)
        extent = full;
  }
  // A zero divisor is no fault if it is repeated no times.
  bool mayAddFault = isa<DivOp, RemOp>(op) &&
                     isa<IntegerType>(getElementType(op->getResult(0))) &&
                     product(shape).getRange().low < 1;
  if (small == shape || mayAddFault)
    return {};
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    if (TypedAttr splat = getSplatValue(operand))
      return buildSplat(builder, operand.getLoc(), small, splat);
    return build<BroadcastOp>(builder, operand.getLoc(),
                              getBroadcastSource(operand), small);
  });
  return build<BroadcastOp>(builder, op->getLoc(),
                            rebuild(builder, op, operands), shape);
}

/// Unlike `sqrt`, `pow` takes -0 to +0 and -infinity to +infinity.
static Value buildHalfPower(OpBuilder &builder, Location loc, Value base) {
  Value isLowest = build<CompareOp>(builder, loc, Comparison::Eq, base,
                                    fill(builder, loc, base, -HUGE_VAL));
  Value root = build<AbsOp>(builder, loc, build<SqrtOp>(builder, loc, base));
  return build<SelectOp>(builder, loc, isLowest,
                         fill(builder, loc, base, HUGE_VAL), root);
}

static Value expandPower(OpBuilder &builder, PowOp op) {
  auto splat = dyn_cast_if_present<FloatAttr>(getSplatValue(op.getRhs()));
  Value base = op.getLhs();
  if (!splat || base.getType() != op.getType())
    return {};
  Location loc = op.getLoc();
  double exponent = splat.getValueAsDouble();
  if (exponent == 0.5)
    return buildHalfPower(builder, loc, base);
  if (!llvm::is_contained({-2.0, -1.0, 1.0, 2.0, 3.0, 4.0}, exponent))
    return {};
  // Inverting first keeps a tiny result from passing through infinity.
  if (exponent < 0)
    base = build<DivOp>(builder, loc, fill(builder, loc, base, 1), base);
  if (std::abs(exponent) == 1)
    return base;
  Value square = build<MulOp>(builder, loc, base, base);
  if (std::abs(exponent) == 2)
    return square;
  return build<MulOp>(builder, loc, square, exponent == 3 ? base : square);
}

//===----------------------------------------------------------------------===//
// Movement
//===----------------------------------------------------------------------===//

static Value cheapenTranspose(OpBuilder &builder, TransposeOp op) {
  Value input = op.getInput();
  if (!input.getDefiningOp<BroadcastOp>() &&
      !movesOnlyUnitAxes(getShape(input), op.getPermutation()))
    return {};
  return buildTranspose(builder, op.getLoc(), input, op.getPermutation());
}

static Value mergeSlices(OpBuilder &builder, SliceOp op) {
  auto inner = op.getInput().getDefiningOp<SliceOp>();
  if (!inner || hasOpenRequirements(inner) || hasOpenRequirements(op))
    return {};
  Shape starts(inner.getStarts());
  SmallVector<int64_t> steps(inner.getSteps());
  for (auto [start, step, outerStart, outerStep] :
       llvm::zip(starts, steps, op.getStarts(), op.getSteps())) {
    if (std::abs(step) > kMaxElements / std::abs(outerStep))
      return {};
    start += outerStart * step;
    step *= outerStep;
  }
  return build<SliceOp>(builder, op.getLoc(), inner.getInput(), starts,
                        op.getSizes(), steps);
}

/// Whether the one use of `op` is a concat that can take over its operands.
static bool isNested(ConcatOp op) {
  if (!op || !op->hasOneUse())
    return false;
  auto outer = dyn_cast<ConcatOp>(*op->user_begin());
  return outer && outer.getAxis() == op.getAxis();
}

/// Only the outermost concat is rewritten, so each operand moves once.
static Value flattenConcat(OpBuilder &builder, ConcatOp op) {
  if (isNested(op))
    return {};
  int64_t axis = op.getAxis();
  SmallVector<Location> locations;
  SmallVector<Value> parts, pending{op};
  while (!pending.empty()) {
    Value part = pending.pop_back_val();
    auto inner = part.getDefiningOp<ConcatOp>();
    if (inner == op || isNested(inner)) {
      locations.push_back(inner.getLoc());
      for (Value input : llvm::reverse(inner.getInputs()))
        pending.push_back(input);
    } else if (getShape(part)[axis] != 0) {
      parts.push_back(part);
    }
  }
  Shape shape = getShape(op);
  auto agrees = [&](Value part) {
    shape[axis] = getShape(part)[axis];
    return shape == getShape(part);
  };
  if (parts.empty() || llvm::equal(parts, op.getInputs()) ||
      !llvm::all_of(parts, agrees))
    return {};
  return build<ConcatOp>(builder, builder.getFusedLoc(locations), parts, axis);
}

static Value sliceAtKnownIndex(OpBuilder &builder, GatherOp op) {
  std::optional<Shape> indices = getKnownExtents(op.getIndices());
  if (!indices || indices->size() != 1 || op.getBatchRank() != 0)
    return {};
  Shape sizes = getShape(op.getInput()), starts(sizes.size());
  Extent index = indices->front(), extent = sizes[op.getAxis()];
  if ((-index - 1).isNeverNegative())
    index += extent;
  else if (!index.isNeverNegative())
    return {};
  if (Condition::atLeast(min(index, extent - 1 - index), 0).decide() == false)
    return {};
  starts[op.getAxis()] = index;
  sizes[op.getAxis()] = 1;
  Value slice = build<SliceOp>(builder, op.getLoc(), op.getInput(), starts,
                               sizes, SmallVector<int64_t>(sizes.size(), 1));
  return build<ReshapeOp>(builder, op.getLoc(), slice, getShape(op));
}

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

static Value absorbZeroPad(OpBuilder &builder, ConvOp op) {
  auto pad = op.getInput().getDefiningOp<PadOp>();
  if (!pad || pad.getMode() != PadMode::Constant || hasOpenRequirements(pad))
    return {};
  WindowLayout layout{getRank(op), op.getChannelsFirst()};
  if (getSplatValue(pad.getValue()) != builder.getZeroAttr(getElementType(op)))
    return {};
  for (int64_t axis : {int64_t(0), layout.getChannelAxis()})
    if (pad.getLow()[axis] != 0 || pad.getHigh()[axis] != 0)
      return {};
  auto widen = [&](ArrayRef<Extent> own, ArrayRef<Extent> added) {
    Shape sum(own);
    for (auto [i, width] : llvm::enumerate(sum))
      width += added[layout.getFirstSpatialAxis() + i];
    return sum;
  };
  return rebuild(builder, op, {pad.getInput(), op.getWeight()}, [&](ConvOp to) {
    to.setLow(widen(op.getLow(), pad.getLow()));
    to.setHigh(widen(op.getHigh(), pad.getHigh()));
    to->setLoc(builder.getFusedLoc({op.getLoc(), pad.getLoc()}));
  });
}

static Value reduceWholeWindow(OpBuilder &builder, PoolOp op) {
  WindowLayout layout{getRank(op), op.getChannelsFirst()};
  Shape shape = getShape(op.getInput());
  SmallVector<int64_t> axes;
  double count = 1;
  for (auto [i, size] : llvm::enumerate(op.getWindow())) {
    axes.push_back(layout.getFirstSpatialAxis() + int64_t(i));
    count *= double(size);
    if (shape[axes.back()] != size || op.getDilations()[i] != 1 ||
        op.getLow()[i] != 0 || op.getHigh()[i] != 0)
      return {};
  }
  Location loc = op.getLoc();
  if (op.getKind() == PoolKind::Max)
    return build<ReduceOp>(builder, loc, ReduceKind::Max, op.getInput(), axes);
  // A sum may overflow 16 bits where the average does not.
  Type element = getElementType(op);
  Type wide = element.isF64() ? element : builder.getF32Type();
  Value sum =
      build<ReduceOp>(builder, loc, ReduceKind::Sum,
                      build<CastOp>(builder, loc, op.getInput(), wide), axes);
  Value mean = build<DivOp>(builder, loc, sum, fill(builder, loc, sum, count));
  return build<CastOp>(builder, loc, mean, element);
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

static LogicalResult replace(PatternRewriter &rewriter, Operation *op,
                             Value replacement) {
  if (!replacement)
    return failure();
  // Equal extents can differ in form, and the users expect the old one.
  Shape shape = getShape(op->getResult(0));
  if (getShape(replacement) != shape)
    replacement = build<ReshapeOp>(rewriter, op->getLoc(), replacement, shape);
  rewriter.replaceOp(op, replacement);
  return success();
}

template <typename Op, Value (*Rewrite)(OpBuilder &, Op)>
static LogicalResult apply(Op op, PatternRewriter &rewriter) {
  return replace(rewriter, op, Rewrite(rewriter, op));
}

namespace {
struct ComputeBeforeBroadcast : OpTraitRewritePattern<ElementwiseOpTrait> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    return replace(rewriter, op, computeBeforeBroadcast(rewriter, op));
  }
};

struct SimplifyPass : plumb::impl::SimplifyBase<SimplifyPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    set.add<ComputeBeforeBroadcast>(context);
    set.add(::apply<PowOp, expandPower>);
    set.add(::apply<TransposeOp, cheapenTranspose>);
    set.add(::apply<SliceOp, mergeSlices>);
    set.add(::apply<ConcatOp, flattenConcat>);
    set.add(::apply<GatherOp, sliceAtKnownIndex>);
    set.add(::apply<ConvOp, absorbZeroPad>);
    set.add(::apply<PoolOp, reduceWholeWindow>);
    set.add(CheckOp::canonicalize);
    set.add(IfOp::canonicalize);
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    rewriteKeepingChecks(getOperation(), [&] {
      simplifyLocally();
      hoistEpilogues(getOperation());
      simplifyLocally();
    });
  }

  void simplifyLocally() {
    // The driver's own merging of constants would erase their locations.
    auto config =
        GreedyRewriteConfig()
            .setUseTopDownTraversal()
            .enableConstantCSE(false)
            .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
    // A graph that has not converged is still right.
    (void)applyPatternsGreedily(getOperation(), patterns, config);
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, getOperation());
  }

  FrozenRewritePatternSet patterns;
};
} // namespace

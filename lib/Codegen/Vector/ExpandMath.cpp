// Replaces the ops that would otherwise call a math library.

#include "plumb/Codegen/Vector/Passes.h"

#include "MathFunctions.h"
#include "plumb/Support/FloatFormats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace plumb {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "plumb/Codegen/Vector/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb::codegen;

/// Converts between float types, by way of `f32` where one is narrower: other
/// conversions are library calls.
static Value convert(ImplicitLocOpBuilder &builder, Value value, Type element) {
  Type from = getElementTypeOrSelf(value), f32 = builder.getF32Type();
  if (from == element)
    return value;
  if (from != f32 && element != f32)
    return convert(builder,
                   from.isF64() ? plumb::roundToOdd(builder, value)
                                : convert(builder, value, f32),
                   element);
  Type type = plumb::withElement(value.getType(), element);
  if (from.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(builder, type, value);
  return arith::TruncFOp::create(builder, type, value);
}

namespace {
/// Computes `Op` by `expand`, in a type of at least `bits` bits.
template <typename Op>
struct Expansion : OpRewritePattern<Op> {
  using Expand = Value (*)(ImplicitLocOpBuilder &, ArrayRef<Value>);

  Expansion(MLIRContext *context, unsigned bits, Expand expand)
      : OpRewritePattern<Op>(context, /*benefit=*/2), bits(bits),
        expand(expand) {}

  LogicalResult matchAndRewrite(Op op,
                                PatternRewriter &rewriter) const override {
    Type element = getElementTypeOrSelf(op.getType());
    // Upstream's is as good for these.
    if (isa<math::TanhOp>(op) && !element.isF64())
      return failure();
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    Type wide = bits == 64 || element.isF64() ? Type(builder.getF64Type())
                                              : builder.getF32Type();
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return convert(builder, operand, wide);
    });
    rewriter.replaceOp(op,
                       convert(builder, expand(builder, operands), element));
    return success();
  }

  unsigned bits;
  Expand expand;
};

struct ExpandMathPass : plumb::impl::ExpandMathPassBase<ExpandMathPass> {
  LogicalResult initialize(MLIRContext *context) override;
  void runOnOperation() override;

  FrozenRewritePatternSet patterns;
};
} // namespace

/// LLVM fuses the pair again where the processor can.
static LogicalResult splitFma(math::FmaOp op, PatternRewriter &rewriter) {
  auto flags = arith::FastMathFlags::contract;
  Value product =
      arith::MulFOp::create(rewriter, op.getLoc(), op.getA(), op.getB(), flags);
  rewriter.replaceOpWithNewOp<arith::AddFOp>(op, product, op.getC(), flags);
  return success();
}

static LogicalResult truncateInTwoSteps(arith::TruncFOp op,
                                        PatternRewriter &rewriter) {
  Type element = getElementTypeOrSelf(op.getType());
  if (element.isF32() || !getElementTypeOrSelf(op.getIn()).isF64())
    return failure();
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  rewriter.replaceOp(op, convert(builder, op.getIn(), element));
  return success();
}

static bool isOne(Value value) { return matchPattern(value, m_OneFloat()); }

/// Sigmoid and swish, `x * (1 / (1 + exp(-x)))`, take half the operations of
/// their parts.
static LogicalResult expandLogistic(math::ExpOp op, PatternRewriter &rewriter) {
  auto getOnlyUser = [](Operation *each) {
    return each && each->hasOneUse() ? *each->user_begin() : nullptr;
  };
  auto sum = dyn_cast_if_present<arith::AddFOp>(getOnlyUser(op));
  auto quotient = dyn_cast_if_present<arith::DivFOp>(getOnlyUser(sum));
  if (!quotient || quotient.getRhs() != sum ||
      llvm::none_of(sum->getOperands(), isOne) ||
      !getElementTypeOrSelf(op.getType()).isF32())
    return failure();
  Operation *last = quotient;
  Value dividend = quotient.getLhs();
  if (auto product = dyn_cast_if_present<arith::MulFOp>(getOnlyUser(quotient));
      product && isOne(dividend)) {
    last = product;
    dividend = product->getOperand(product.getLhs() == quotient);
  }
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  builder.setInsertionPoint(last);
  auto negation = op.getOperand().getDefiningOp<arith::NegFOp>();
  Value divisor = buildOnePlusExp(
      builder, negation ? negation.getOperand() : op.getOperand(), negation);
  rewriter.replaceOp(last, arith::DivFOp::create(builder, dividend, divisor));
  if (last != quotient)
    rewriter.eraseOp(quotient);
  rewriter.eraseOp(sum);
  rewriter.eraseOp(op);
  return success();
}

/// GELU's `erf(x / sqrt(2))`. The product rounds differently, by far less than
/// the error of `erf` itself.
static LogicalResult multiplyInErf(math::ErfOp op, PatternRewriter &rewriter) {
  auto quotient = op.getOperand().getDefiningOp<arith::DivFOp>();
  APFloat divisor(0.0F);
  if (!quotient ||
      !matchPattern(quotient.getRhs(), m_ConstantFloat(&divisor)) ||
      !getElementTypeOrSelf(op.getType()).isF32() || ilogb(divisor) / 8 != 0)
    return failure();
  Value factor = createScalarOrSplatConstant(
      rewriter, op.getLoc(), op.getType(), APFloat(1.0F) / divisor);
  Value product =
      arith::MulFOp::create(rewriter, op.getLoc(), quotient.getLhs(), factor,
                            arith::FastMathFlags::contract);
  rewriter.modifyOpInPlace(op, [&] { op.setOperand(product); });
  return success();
}

LogicalResult ExpandMathPass::initialize(MLIRContext *context) {
  using Builder = ImplicitLocOpBuilder;
  using Args = ArrayRef<Value>;
  RewritePatternSet set(context);
  set.add<Expansion<math::ExpOp>>(
      context, 32, [](Builder &b, Args x) { return buildExp(b, x[0]); });
  set.add<Expansion<math::LogOp>>(
      context, 32, [](Builder &b, Args x) { return buildLog(b, x[0]); });
  set.add<Expansion<math::ErfOp>>(
      context, 32, [](Builder &b, Args x) { return buildErf(b, x[0]); });
  set.add<Expansion<arith::RemFOp>>(
      context, 32, [](Builder &b, Args x) { return buildRem(b, x[0], x[1]); });
  set.add<Expansion<math::TanhOp>>(
      context, 64, [](Builder &b, Args x) { return buildTanh(b, x[0]); });
  set.add<Expansion<math::SinOp>>(
      context, 64, [](Builder &b, Args x) { return buildSin(b, x[0], 0); });
  set.add<Expansion<math::CosOp>>(
      context, 64, [](Builder &b, Args x) { return buildSin(b, x[0], 1); });
  set.add<Expansion<math::PowFOp>>(
      context, 64, [](Builder &b, Args x) { return buildPow(b, x[0], x[1]); });
  set.add(expandLogistic, /*benefit=*/3);
  set.add(multiplyInErf, /*benefit=*/3);
  set.add(splitFma);
  set.add(truncateInTwoSteps);
  populateMathPolynomialApproximationPatterns(set);
  arith::populateCeilFloorDivExpandOpsPatterns(set);
  patterns = std::move(set);
  return success();
}

void ExpandMathPass::runOnOperation() {
  SmallVector<Operation *> ops;
  getOperation()->walk([&](Operation *op) {
    if (isa<math::MathDialect>(op->getDialect()) ||
        isa<arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp,
            arith::RemFOp, arith::TruncFOp>(op))
      ops.push_back(op);
  });
  // Folding would join the two steps of a truncation again.
  if (failed(applyOpPatternsGreedily(
          ops, patterns,
          GreedyRewriteConfig()
              .setStrictness(GreedyRewriteStrictness::ExistingAndNewOps)
              .enableFolding(false))))
    signalPassFailure();
}

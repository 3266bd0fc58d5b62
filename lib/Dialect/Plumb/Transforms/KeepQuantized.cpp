// Keeps quantised tensors as codes for as long as possible.
//
// One forward walk moves each `dequantize` down to the op that needs numbers,
// and each `quantize` up to the op that made them.

#include "IntegerProducts.h"

#include "plumb/Dialect/Plumb/Transforms/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace plumb {
#define GEN_PASS_DEF_KEEPQUANTIZED
#include "plumb/Dialect/Plumb/Transforms/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;

/// Bounds the recursion of one `quantize`.
static constexpr int kMaxSteps = 8;

template <typename Op>
static bool isPerTensor(Op op) {
  return hasOneElement(op.getScale()) && hasOneElement(op.getZeroPoint());
}

/// A per-tensor `op` on another input, which may have another rank.
template <typename Op>
static Value applyTo(OpBuilder &builder, Op op, Value input) {
  Shape ones(getRank(input), 1);
  Value scale = build<ReshapeOp>(builder, op.getLoc(), op.getScale(), ones);
  Value zero = build<ReshapeOp>(builder, op.getLoc(), op.getZeroPoint(), ones);
  return rebuild(builder, op, {input, scale, zero}, [&](Op copy) {
    copy.setBlocks(SmallVector<int64_t>(ones.size(), 1));
  });
}

/// A scale that is known, and far from overflow and underflow.
static bool isOrdinary(Value scale) {
  auto splat = dyn_cast_if_present<FloatAttr>(getSplatValue(scale));
  return splat && splat.getValueAsDouble() > 0x1p-100 &&
         splat.getValueAsDouble() < 0x1p100;
}

//===----------------------------------------------------------------------===//
// Moving dequantize down
//===----------------------------------------------------------------------===//

/// Many models list one zero point for each channel, and all are equal.
static Value shrinkZeroPoint(OpBuilder &builder, DequantizeOp op) {
  Value zero = op.getZeroPoint();
  std::optional<int64_t> uniform = getUniformInteger(zero);
  if (!uniform || hasOneElement(zero))
    return {};
  zero = buildSplat(builder, zero.getLoc(), Shape(getRank(zero), 1),
                    builder.getIntegerAttr(getElementType(zero), *uniform));
  return rebuild(builder, op, {op.getInput(), op.getScale(), zero});
}

/// `op` on `input` in place of its first operand.
static Value rebuildOn(OpBuilder &builder, Operation *op, Value input) {
  SmallVector<Value> operands(op->getOperands());
  operands.front() = input;
  return rebuild(builder, op, operands);
}

static Value gatherPacked(OpBuilder &builder, GatherOp op, Value input) {
  auto unpack = input.getDefiningOp<UnpackOp>();
  if (!unpack || op.getAxis() == getRank(input) - 1)
    return rebuildOn(builder, op, input);
  return rebuild(builder, unpack, rebuildOn(builder, op, unpack.getInput()));
}

/// `op` on other codes, with `move` applied to its scale and its zero point.
static Value dequantizeMoved(OpBuilder &builder, DequantizeOp op, Value codes,
                             ArrayRef<int64_t> blocks,
                             function_ref<Value(Value)> move) {
  Value scale = move(op.getScale()), zero = move(op.getZeroPoint());
  return build<DequantizeOp>(builder, op.getLoc(), codes, scale, zero, blocks);
}

static Value passTranspose(OpBuilder &builder, TransposeOp op,
                           DequantizeOp source) {
  ArrayRef<int64_t> order = op.getPermutation();
  return dequantizeMoved(
      builder, source, rebuildOn(builder, op, source.getInput()),
      applyPermutation(source.getBlocks(), order), [&](Value parameter) {
        return buildTranspose(builder, op.getLoc(), parameter, order);
      });
}

static Value passGather(OpBuilder &builder, GatherOp op, DequantizeOp source) {
  int64_t axis = op.getAxis(), added = getRank(op.getIndices());
  if (op.getBatchRank() != 0 || source.getBlocks()[axis] != 1)
    return {};
  SmallVector<int64_t> blocks(source.getBlocks());
  blocks.insert(blocks.erase(blocks.begin() + axis), added, 1);
  return dequantizeMoved(
      builder, source, gatherPacked(builder, op, source.getInput()), blocks,
      [&](Value parameter) {
        Shape shape = getShape(parameter);
        if (shape[axis] != 1)
          return gatherPacked(builder, op, parameter);
        shape.insert(shape.erase(shape.begin() + axis), added, 1);
        return build<ReshapeOp>(builder, op.getLoc(), parameter, shape);
      });
}

static Value passSlice(OpBuilder &builder, SliceOp op, DequantizeOp source) {
  if (llvm::any_of(source.getBlocks(), [](int64_t size) { return size != 1; }))
    return {};
  return dequantizeMoved(
      builder, source, rebuildOn(builder, op, source.getInput()),
      source.getBlocks(), [&](Value parameter) {
        Shape starts(op.getStarts()), sizes(op.getSizes());
        for (auto [extent, start, size] :
             llvm::zip(getShape(parameter), starts, sizes))
          if (extent == 1)
            std::tie(start, size) = std::pair(0, 1);
        return build<SliceOp>(builder, op.getLoc(), parameter, starts, sizes,
                              op.getSteps());
      });
}

/// Scales that vary can follow a reshape that only adds and drops unit axes.
static Value passReshape(OpBuilder &builder, ReshapeOp op,
                         DequantizeOp source) {
  if (isPerTensor(source))
    return applyTo(builder, source, rebuildOn(builder, op, source.getInput()));
  auto findLongAxes = [](const Shape &shape) {
    return llvm::filter_to_vector(llvm::seq(shape.size()),
                                  [&](size_t at) { return shape[at] != 1; });
  };
  Shape from = getShape(source), to = getShape(op);
  auto oldAxes = findLongAxes(from), newAxes = findLongAxes(to);
  if (!llvm::equal(oldAxes, newAxes,
                   [&](size_t a, size_t b) { return from[a] == to[b]; }))
    return {};
  auto relocate = [&](const auto &values, auto result) {
    for (auto [oldAxis, newAxis] : llvm::zip(oldAxes, newAxes))
      result[newAxis] = values[oldAxis];
    return result;
  };
  return dequantizeMoved(
      builder, source, rebuildOn(builder, op, source.getInput()),
      relocate(source.getBlocks(), SmallVector<int64_t>(to.size(), 1)),
      [&](Value parameter) {
        return build<ReshapeOp>(
            builder, op.getLoc(), parameter,
            relocate(getShape(parameter), Shape(to.size(), 1)));
      });
}

/// Only a matmul gains by it. Anything else would decode each copy.
static Value passBroadcast(OpBuilder &builder, BroadcastOp op,
                           DequantizeOp source) {
  if (!llvm::all_of(op->getUsers(), llvm::IsaPred<MatMulOp>))
    return {};
  for (auto [from, to] : llvm::zip(getShape(source), op.getShape()))
    if (from != 1 && from != to && !isPerTensor(source))
      return {};
  return rebuildOn(builder, source, rebuildOn(builder, op, source.getInput()));
}

/// The highest code has the highest number, if each window has any.
static bool commutes(PoolOp op, DequantizeOp source) {
  auto isShorter = [](const Extent &pad, int64_t window) {
    return (Extent(window) - 1 - pad).isNeverNegative();
  };
  return op.getKind() == PoolKind::Max && isPerTensor(source) &&
         isOrdinary(source.getScale()) &&
         !isNarrow(getElementType(source.getInput())) &&
         llvm::all_of(op.getDilations(), [](int64_t d) { return d == 1; }) &&
         llvm::equal(op.getLow(), op.getWindow(), isShorter) &&
         llvm::equal(op.getHigh(), op.getWindow(), isShorter);
}

static Value passDequantize(OpBuilder &builder, Operation *op,
                            DequantizeOp source) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](TransposeOp to) { return passTranspose(builder, to, source); })
      .Case([&](GatherOp to) { return passGather(builder, to, source); })
      .Case([&](ReshapeOp to) { return passReshape(builder, to, source); })
      .Case([&](BroadcastOp to) { return passBroadcast(builder, to, source); })
      .Case([&](SliceOp to) { return passSlice(builder, to, source); })
      .Case([&](PoolOp pool) {
        return commutes(pool, source)
                   ? rebuildOn(builder, source,
                               rebuildOn(builder, op, source.getInput()))
                   : Value();
      })
      .Default(Value());
}

//===----------------------------------------------------------------------===//
// Moving quantize up
//===----------------------------------------------------------------------===//

/// Two roundings in `f32` cannot move a code of 16 bits by a half.
static bool cancel(QuantizeOp op, DequantizeOp source) {
  Type codes = getElementType(op);
  std::optional<int64_t> zero = getUniformInteger(op.getZeroPoint());
  return codes == getElementType(source.getInput()) &&
         codes.getIntOrFloatBitWidth() <= 16 &&
         isa<Float32Type, Float64Type>(getElementType(source)) &&
         isOrdinary(op.getScale()) &&
         getSplatValue(op.getScale()) == getSplatValue(source.getScale()) &&
         zero && zero == getUniformInteger(source.getZeroPoint());
}

namespace {
class Walk {
public:
  explicit Walk(func::FuncOp function)
      : builder(function), constants(findConstants(function)) {}

  void visit(Operation *op);

private:
  Value rewrite(Operation *op);
  Value quantizeEarly(QuantizeOp op, Value input, int steps);
  Value requantize(QuantizeOp op, Value input);
  bool isScaledSum(Value value) const;
  bool isConstant(Value codes) const;

  OpBuilder builder;
  DenseSet<Value> constants;
  /// The numbers that stand for integer products.
  DenseSet<Value> products;
};
} // namespace

/// The views that this walk has put on constants are not listed.
bool Walk::isConstant(Value codes) const {
  while (isa_and_present<BroadcastOp, ReshapeOp, SliceOp, TransposeOp>(
      codes.getDefiningOp()))
    codes = codes.getDefiningOp()->getOperand(0);
  return constants.contains(codes);
}

bool Walk::isScaledSum(Value value) const {
  auto isProduct = [&](Value each) { return products.contains(each); };
  auto bias = value.getDefiningOp<AddOp>();
  return bias ? llvm::any_of(bias->getOperands(), isProduct) : isProduct(value);
}

/// As an op of its own, the division folds into the scale of the product.
Value Walk::requantize(QuantizeOp op, Value input) {
  Location loc = op.getLoc();
  Shape ones(getRank(input), 1);
  Value scale = build<ReshapeOp>(builder, loc, op.getScale(), ones);
  Value quotient = buildBroadcasting<DivOp>(builder, loc, input, scale);
  Value one =
      buildSplat(builder, loc, ones, builder.getOneAttr(getElementType(input)));
  auto result = applyTo(builder, op, quotient).getDefiningOp<QuantizeOp>();
  result.getScaleMutable().set(one);
  return result;
}

/// What the per-tensor `op` makes of `input`.
Value Walk::quantizeEarly(QuantizeOp op, Value input, int steps) {
  Operation *source = input.getDefiningOp();
  if (auto inverse = dyn_cast_if_present<DequantizeOp>(source);
      inverse && cancel(op, inverse))
    return inverse.getInput();
  if (isScaledSum(input) && getSplatValue(op.getScale()))
    return requantize(op, input);
  if (!isa_and_present<ConcatOp, ReshapeOp, TransposeOp>(source) ||
      !input.hasOneUse() || steps == kMaxSteps)
    return applyTo(builder, op, input);
  return rebuild(builder, source,
                 llvm::map_to_vector(source->getOperands(), [&](Value part) {
                   return quantizeEarly(op, part, steps + 1);
                 }));
}

/// The value that replaces `op`, or null.
Value Walk::rewrite(Operation *op) {
  if (auto quantize = dyn_cast<QuantizeOp>(op))
    return isPerTensor(quantize)
               ? quantizeEarly(quantize, quantize.getInput(), 0)
               : Value();
  if (auto dequantize = dyn_cast<DequantizeOp>(op))
    return shrinkZeroPoint(builder, dequantize);
  if (!isa<RuleOpInterface>(op) || op->getNumOperands() == 0)
    return {};
  Value input = op->getOperand(0);
  if (auto gather = dyn_cast<GatherOp>(op);
      gather && input.getDefiningOp<UnpackOp>())
    return gatherPacked(builder, gather, input);
  auto source = input.getDefiningOp<DequantizeOp>();
  if (!source)
    return {};
  if (!isa<MatMulOp, ConvOp>(op))
    return passDequantize(builder, op, source);
  auto weights = op->getOperand(1).getDefiningOp<DequantizeOp>();
  if (!weights)
    return {};
  Value product =
      multiplyInIntegers(builder, op, isConstant(weights.getInput()));
  if (product)
    products.insert(product);
  return product;
}

void Walk::visit(Operation *op) {
  builder.setInsertionPoint(op);
  Value replacement = rewrite(op);
  if (!replacement)
    return;
  Value old = op->getResult(0);
  // Equal extents can differ in form, and the users expect the old one.
  replacement =
      build<ReshapeOp>(builder, op->getLoc(), replacement, getShape(old));
  constants.erase(old);
  old.replaceAllUsesWith(replacement);
  op->erase();
}

namespace {
struct KeepQuantizedPass : plumb::impl::KeepQuantizedBase<KeepQuantizedPass> {
  void runOnOperation() override {
    SmallVector<Operation *> ops = getGraphOps(getOperation());
    if (llvm::none_of(ops, llvm::IsaPred<QuantizeOp, DequantizeOp, UnpackOp>))
      return markAllAnalysesPreserved();
    rewriteKeepingChecks(getOperation(), [&] {
      Walk walk(getOperation());
      for (Operation *op : ops)
        walk.visit(op);
    });
  }
};
} // namespace

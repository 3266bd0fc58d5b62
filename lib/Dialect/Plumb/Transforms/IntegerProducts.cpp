// Turns a product of dequantized tensors into one of their codes:
//
//   sum((x - zx) * sx * (w - zw) * sw)
//     = (sum(x * w) - zx * sum(w - zw) - zw * sum(x)) * (sx * sw)
//
// The terms may wrap in `i32`. Their total is right as long as it fits.

#include "IntegerProducts.h"

using namespace mlir;
using namespace plumb;

/// No sum of this many products of two differences of bytes overflows.
static constexpr int64_t kMaxDepth = INT32_MAX / (255 * 255);

std::optional<int64_t> plumb::getUniformInteger(Value value) {
  auto type = dyn_cast<IntegerType>(getElementType(value));
  if (!type)
    return std::nullopt;
  auto interpret = [&](const APInt &bits) {
    return isUnsigned(type) ? int64_t(bits.getZExtValue())
                            : bits.getSExtValue();
  };
  if (TypedAttr splat = getSplatValue(value))
    return interpret(cast<IntegerAttr>(splat).getValue());

  while (
      isa_and_present<ReshapeOp, SliceOp, TransposeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto unpack = value.getDefiningOp<UnpackOp>();
  ArrayRef<char> bytes = getLiteralBytes(unpack ? unpack.getInput() : value);
  if (type.getWidth() > 8 || bytes.empty() || !llvm::all_equal(bytes))
    return std::nullopt;
  APInt byte(8, uint8_t(bytes.front()));
  if (unpack && !byte.isSplat(type.getWidth()))
    return std::nullopt;
  return interpret(byte.trunc(type.getWidth()));
}

namespace {
/// A matmul or a convolution of two `dequantize`s.
class Product {
public:
  Product(OpBuilder &builder, Operation *op, DequantizeOp input,
          DequantizeOp weights);

  bool fitsIntegers();
  Value rewrite(bool hasConstantWeights);

private:
  template <typename Op, typename... Args>
  Value make(Args &&...args) {
    return build<Op>(builder, op->getLoc(), std::forward<Args>(args)...);
  }
  template <typename Op>
  Value combine(Value lhs, Value rhs) {
    return buildBroadcasting<Op>(builder, op->getLoc(), lhs, rhs);
  }
  Value splat(ArrayRef<Extent> shape, Type type, int64_t value) {
    return buildSplat(builder, op->getLoc(), shape,
                      builder.getIntegerAttr(type, value));
  }
  Value widen(Value value) { return make<CastOp>(value, builder.getI32Type()); }

  Value alignWeights(Value value);
  void makeWeightsSigned();
  void padWithZeroPoint();
  Value multiply(Value by);
  Value sumInputs();
  Value scale(Value sums);

  OpBuilder &builder;
  Operation *op;
  /// Null for a matmul.
  ConvOp conv;
  WindowLayout layout;
  DequantizeOp input, weights;
  /// The codes, and the zero point of `w` in `i32`.
  Value x, w, zw;
  /// The axes of the weights that are summed over.
  SmallVector<int64_t> summed;
  bool isPadded = false;
};
} // namespace

Product::Product(OpBuilder &builder, Operation *op, DequantizeOp input,
                 DequantizeOp weights)
    : builder(builder), op(op), conv(dyn_cast<ConvOp>(op)),
      layout{getRank(input), conv && conv.getChannelsFirst()}, input(input),
      weights(weights), x(input.getInput()), w(weights.getInput()) {
  for (int64_t axis : llvm::seq(getRank(w)))
    if (conv ? axis != layout.getWeightOutputAxis() : axis == getRank(w) - 2)
      summed.push_back(axis);
}

/// Whether `op` has no blocks, and one scale and zero point along `axes`.
static bool isUniformAlong(DequantizeOp op, ArrayRef<int64_t> axes) {
  for (Value parameter : {op.getScale(), op.getZeroPoint()})
    for (auto [axis, extent] : llvm::enumerate(getShape(parameter)))
      if (extent != 1 && (op.getBlocks()[axis] != 1 ||
                          llvm::is_contained(axes, int64_t(axis))))
        return false;
  return getElementType(op.getZeroPoint()) == getElementType(op.getInput());
}

bool Product::fitsIntegers() {
  Type codes = getElementType(w), real = getElementType(weights);
  // A matmul gains more by leaving narrow weights packed.
  bool widens = conv && isNarrow(codes) && isa<IntegerType>(codes);
  Extent depth = 1;
  for (int64_t axis : summed)
    depth *= getShape(w)[axis];
  auto inputAxes = llvm::to_vector(llvm::seq(layout.rank));
  return getElementType(x).isInteger(8) && (codes.isInteger(8) || widens) &&
         !real.isF64() &&
         (real.isInteger() || depth.getRange().high <= kMaxDepth) &&
         isUniformAlong(
             input, ArrayRef(inputAxes).take_back(conv ? layout.rank : 1)) &&
         isUniformAlong(weights, summed);
}

/// Gives a value for each column of the weights the axes of the result.
Value Product::alignWeights(Value value) {
  Shape own = getShape(value), shape(layout.rank, 1);
  if (conv)
    shape[layout.getChannelAxis()] = own[layout.getWeightOutputAxis()];
  else
    llvm::copy(own, shape.end() - own.size());
  return make<ReshapeOp>(value, shape);
}

/// Dot-product instructions want signed weights. Symmetric unsigned ones have
/// the zero point 128, and so lose it.
void Product::makeWeightsSigned() {
  Value flipped = make<XorOp>(w, splat(getShape(w), getElementType(w), 128));
  w = make<BitcastOp>(flipped, builder.getI8Type());
  zw = make<SubOp>(zw, splat(getShape(zw), builder.getI32Type(), 128));
}

void Product::padWithZeroPoint() {
  Shape low(layout.rank), high(layout.rank);
  llvm::copy(conv.getLow(), low.begin() + layout.getFirstSpatialAxis());
  llvm::copy(conv.getHigh(), high.begin() + layout.getFirstSpatialAxis());
  isPadded = low != Shape(layout.rank) || high != Shape(layout.rank);
  if (isPadded)
    x = make<PadOp>(PadMode::Constant, x,
                    make<ReshapeOp>(input.getZeroPoint(), Shape()), low, high);
}

Value Product::multiply(Value by) {
  if (!isPadded)
    return rebuild(builder, op, {x, by});
  return rebuild(builder, conv, {x, by}, [&](ConvOp copy) {
    copy.setLow(Shape(layout.getSpatialRank()));
    copy.setHigh(copy.getLow());
  });
}

/// The sum of the codes that each element of the result reads from `x`.
Value Product::sumInputs() {
  if (!conv)
    return make<ReduceOp>(ReduceKind::Sum, widen(x), ArrayRef(layout.rank - 1));
  Shape filter = getShape(w);
  int64_t groups = conv.getGroups(), axis = layout.getChannelAxis();
  Extent channels = std::exchange(filter[layout.getWeightOutputAxis()], groups);
  Value sums = multiply(splat(filter, builder.getI8Type(), 1));
  if (groups == 1 || channels == groups)
    return sums;
  Shape shape = getShape(sums), split = shape;
  split.insert(split.begin() + axis + 1, 1);
  sums = make<ReshapeOp>(sums, split);
  split[axis + 1] = floorDiv(channels, groups);
  shape[axis] = channels;
  return make<ReshapeOp>(make<BroadcastOp>(sums, split), shape);
}

Value Product::scale(Value sums) {
  Type real = getElementType(input);
  Type wide = real.isInteger() ? real : builder.getF32Type();
  Value left = make<CastOp>(input.getScale(), wide);
  Value right = make<CastOp>(alignWeights(weights.getScale()), wide);
  Value factor = combine<MulOp>(left, right);
  return make<CastOp>(combine<MulOp>(make<CastOp>(sums, wide), factor), real);
}

Value Product::rewrite(bool hasConstantWeights) {
  zw = widen(weights.getZeroPoint());
  if (isNarrow(getElementType(w)))
    w = make<CastOp>(w, builder.getI8Type());
  if (hasConstantWeights && isUnsigned(getElementType(w)))
    makeWeightsSigned();
  bool shiftsInput = getUniformInteger(input.getZeroPoint()) != 0;
  if (conv && shiftsInput)
    padWithZeroPoint();

  // The corrections come first, so that the sums can take them as an epilogue.
  SmallVector<Value, 2> corrections;
  if (shiftsInput) {
    Value totals =
        make<ReduceOp>(ReduceKind::Sum, combine<SubOp>(widen(w), zw), summed);
    Value zx = widen(input.getZeroPoint());
    corrections.push_back(combine<MulOp>(zx, alignWeights(totals)));
  }
  if (getUniformInteger(zw) != 0) {
    Value totals = sumInputs();
    corrections.push_back(combine<MulOp>(totals, alignWeights(zw)));
  }
  Value sums = multiply(w);
  for (Value correction : corrections)
    sums = combine<SubOp>(sums, correction);
  return scale(sums);
}

Value plumb::multiplyInIntegers(OpBuilder &builder, Operation *op,
                                bool hasConstantWeights) {
  Product product(builder, op, op->getOperand(0).getDefiningOp<DequantizeOp>(),
                  op->getOperand(1).getDefiningOp<DequantizeOp>());
  return product.fitsIntegers() ? product.rewrite(hasConstantWeights) : Value();
}

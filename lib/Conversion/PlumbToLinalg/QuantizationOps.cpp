// Lowers the ops between numbers and their codes, and matmuls that read codes.

#include "Scalar.h"

#include "plumb/Support/FloatFormats.h"

using namespace mlir;

namespace plumb::lowering {

/// The scale or the zero point of each element of `op`.
template <typename Op>
static Access readParameter(Lowering &l, Op op, Value original) {
  Access access = l.whole(l.get(original));
  Shape shape = getShape(original);
  for (auto [subscript, extent, block] :
       llvm::zip(access.subscripts, shape, op.getBlocks()))
    subscript =
        extent == 1 ? l.getAffineConstantExpr(0) : subscript.floorDiv(block);
  return access;
}

/// `body` gets an element, its scale and its zero point.
template <typename Op>
static Value mapWithParameters(Lowering &l, Op op, Body body) {
  return l.map({l.whole(l.get(op.getInput())),
                readParameter(l, op, op.getScale()),
                readParameter(l, op, op.getZeroPoint())},
               l.emptyLike(op), body);
}

Value lower(Lowering &l, QuantizeOp op) {
  Type real = getElementType(op.getScale()), codes = getElementType(op);
  Type wide = getAccumulatorType(real);
  return mapWithParameters(l, op, [&](ValueRange each) {
    Value quotient = l.convert(Scalar(l, each[0]) / each[1], real, wide);
    Scalar zero(l, l.convert(each[2], codes, wide));
    if (auto format = dyn_cast<FloatType>(codes))
      return encodeFloat(l, zero + quotient, {format, op.getSaturate()});
    return l.saturate(zero + l.make<math::RoundEvenOp>(quotient), codes);
  });
}

static Value decode(Lowering &l, DequantizeOp op, Value code, Value scale,
                    Value zeroPoint) {
  Type real = getElementType(op), wide = getAccumulatorType(real);
  Scalar number(l, l.convert(code, getElementType(op.getInput()), wide));
  Value centered =
      number - l.convert(zeroPoint, getElementType(op.getZeroPoint()), wide);
  if (!number.isFloat())
    return Scalar(l, centered) * scale;
  auto product =
      arith::MulFOp::create(l, centered, l.convert(scale, real, wide));
  product->setAttr(kRoundedAttr, l.getUnitAttr());
  return l.convert(product, wide, real);
}

Value lower(Lowering &l, DequantizeOp op) {
  return mapWithParameters(l, op, [&](ValueRange each) {
    return decode(l, op, each[0], each[1], each[2]);
  });
}

//===----------------------------------------------------------------------===//
// Packing
//===----------------------------------------------------------------------===//

/// Where the element of `type` lies in its byte, if `loop` counts those.
static Value getBitOffset(Lowering &l, int64_t loop, Type type) {
  Value offset = Scalar(l, l.index(loop)) * type.getIntOrFloatBitWidth();
  return l.make<arith::IndexCastOp>(l.getI8Type(), offset);
}

static Value extractElement(Lowering &l, Value byte, int64_t loop, Type type) {
  return l.dropHighBits(
      l.make<arith::ShRUIOp>(byte, getBitOffset(l, loop, type)), type);
}

Value lower(Lowering &l, UnpackOp op) {
  Access bytes = l.whole(l.get(op.getInput()));
  Shape split = getShape(op.getInput());
  split.push_back(countPerByte(op.getTo()));
  Value elements =
      l.map(bytes, l.empty(split, op.getTo()), [&](ValueRange each) {
        return extractElement(l, each[0], getRank(op), op.getTo());
      });
  return l.reshape(elements, split, getShape(op));
}

/// Joins axis 2 of `[blocks, bytes, elements, columns]` into one byte.
static Value pack(Lowering &l, Value codes, ArrayRef<Extent> shape, Type type) {
  Subscripts loops = l.loops(4);
  Value zeros =
      l.fill({shape[0], shape[1], shape[3]}, l.integer(l.getI8Type(), 0));
  return l.generic(
      {{codes, {loops[0], loops[1], loops[3], loops[2]}}}, l.whole(zeros),
      getIterators(3, 1), [&](ValueRange each) -> Value {
        Value element = l.dropHighBits(each[0], type);
        return Scalar(l, each[1]) |
               l.make<arith::ShLIOp>(element, getBitOffset(l, 3, type));
      });
}

//===----------------------------------------------------------------------===//
// Matmuls that decode their weights
//===----------------------------------------------------------------------===//

/// Splits `axis` into `parts`, after filling it up with zeros.
static Value splitAxis(Lowering &l, Value original, Shape shape, int64_t axis,
                       ArrayRef<Extent> parts) {
  Shape low(shape.size()), high = low;
  high[axis] = product(parts) - shape[axis];
  Value tensor = l.pad(l.get(original, shape), shape, low, high,
                       l.neutral(ReduceKind::Sum, getElementType(original)));
  shape[axis] = product(parts);
  Shape split = shape;
  split.insert(split.erase(split.begin() + axis), parts.begin(), parts.end());
  return l.reshape(tensor, shape, split);
}

/// A matrix at `subscripts`, without its axes of extent 1.
static Access readSqueezed(Lowering &l, Value original,
                           ArrayRef<AffineExpr> subscripts) {
  Shape shape = getShape(original), kept;
  Access access;
  for (auto [extent, subscript] : llvm::zip(shape, subscripts))
    if (extent != 1) {
      kept.push_back(extent);
      access.subscripts.push_back(subscript);
    }
  access.tensor = l.reshape(l.get(original), shape, kept);
  return access;
}

// The sum runs over blocks, their bytes, and the elements of a byte. Those are
// neighbours in a column, so one vector of bytes gives a few rows of weights,
// and a block's scales stay in registers.
Value multiplyByCodes(Lowering &l, MatMulOp op, DequantizeOp weights) {
  Shape shape = getShape(op), matrix = getShape(weights), left = shape;
  Type real = getElementType(op), type = getElementType(weights.getInput());
  int64_t rank = getRank(op), depth = matrix[0].getOffset();
  int64_t block = weights.getBlocks()[0], perByte = countPerByte(type);
  if (getShape(weights.getScale())[0] == 1 &&
      getShape(weights.getZeroPoint())[0] == 1)
    block = llvm::divideCeilSigned(depth, perByte) * perByte;
  if (block % perByte != 0)
    perByte = 1;
  Shape parts = {llvm::divideCeilSigned(depth, block), block / perByte,
                 perByte};

  Subscripts loops = l.loops(rank + 3);
  AffineExpr column = loops[rank - 1], blockLoop = loops[rank];
  left.back() = depth;
  Access lhs{splitAxis(l, op.getLhs(), left, rank - 1, parts), loops};
  lhs.subscripts.erase(lhs.subscripts.begin() + rank - 1);
  Value codes = splitAxis(l, weights.getInput(), matrix, 0, parts);
  parts.push_back(matrix[1]);
  Value bytes = perByte > 1
                    ? pack(l, codes, parts, type)
                    : l.reshape(codes, parts, {parts[0], parts[1], parts[3]});
  return sumProducts(
      l,
      {lhs,
       {bytes, {blockLoop, loops[rank + 1], column}},
       readSqueezed(l, weights.getScale(), {blockLoop, column}),
       readSqueezed(l, weights.getZeroPoint(), {blockLoop, column})},
      shape, 3, real, [&](ValueRange each) -> Value {
        Value code =
            perByte > 1 ? extractElement(l, each[1], rank + 2, type) : each[1];
        Type wide = getAccumulatorType(real);
        Value weight = decode(l, weights, code, each[2], each[3]);
        Scalar input(l, l.convert(each[0], real, wide));
        return input * l.convert(weight, real, wide);
      });
}

} // namespace plumb::lowering

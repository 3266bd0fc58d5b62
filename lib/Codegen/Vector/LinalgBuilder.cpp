// Builds the few ops on tensors that the layout passes add.

#include "LinalgBuilder.h"

#include "plumb/Dialect/Exec/Analysis/Roles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

SmallVector<AffineExpr> LinalgBuilder::loops(int64_t first, int64_t count) {
  return llvm::map_to_vector<6>(
      llvm::seq(first, first + count),
      [&](int64_t at) { return getAffineDimExpr(at); });
}

LinalgBuilder::Operand LinalgBuilder::whole(Value tensor) {
  return {tensor, loops(0, cast<ShapedType>(tensor.getType()).getRank())};
}

SmallVector<OpFoldResult> LinalgBuilder::sizes(ArrayRef<Extent> shape) {
  return llvm::map_to_vector(shape, [&](const Extent &extent) {
    return extents.buildFolded(*this, getLoc(), extent);
  });
}

Value LinalgBuilder::zero(Type element) {
  return arith::ConstantOp::create(*this, getZeroAttr(element));
}

Value LinalgBuilder::generic(ArrayRef<Operand> inputs, Value initial,
                             int64_t reductions, Body body) {
  Operand result = whole(initial);
  SmallVector iterators(result.subscripts.size(),
                        utils::IteratorType::parallel);
  iterators.append(reductions, utils::IteratorType::reduction);
  SmallVector<AffineMap> maps;
  for (const Operand &operand :
       llvm::concat<const Operand>(inputs, ArrayRef(result)))
    maps.push_back(
        AffineMap::get(iterators.size(), 0, operand.subscripts, getContext()));
  auto tensors =
      llvm::map_to_vector(inputs, [](auto &input) { return input.tensor; });
  // The body is built by this builder itself, which is moved into it.
  return linalg::GenericOp::create(*this, initial.getType(), tensors, initial,
                                   maps, iterators,
                                   [&](OpBuilder &, Location, ValueRange each) {
                                     linalg::YieldOp::create(*this, body(each));
                                   })
      .getResult(0);
}

Value LinalgBuilder::map(ArrayRef<Operand> inputs, ArrayRef<Extent> shape,
                         Type element, Body body) {
  return generic(inputs, tensor::EmptyOp::create(*this, sizes(shape), element),
                 0, [&](ValueRange each) { return body(each.drop_back()); });
}

Value LinalgBuilder::zeros(ArrayRef<Extent> shape, Type element) {
  Value value = zero(element);
  return map({}, shape, element, [&](ValueRange) { return value; });
}

Value LinalgBuilder::sum(ArrayRef<Operand> inputs, Value initial,
                         int64_t reductions, Body body) {
  return generic(inputs, initial, reductions, [&](ValueRange each) -> Value {
    Value term = body(each.drop_back());
    if (isa<FloatType>(term.getType()))
      return arith::AddFOp::create(*this, each.back(), term);
    return arith::AddIOp::create(*this, each.back(), term);
  });
}

Value LinalgBuilder::pad(Value tensor, ArrayRef<Extent> low,
                         ArrayRef<Extent> high, Value fill) {
  Shape shape = extents.getShape(tensor);
  for (auto [extent, before, after] : llvm::zip(shape, low, high))
    extent += before + after;
  return tensor::PadOp::create(*this,
                               exec::getTensorType(shape, fill.getType()),
                               tensor, sizes(low), sizes(high), fill);
}

Value LinalgBuilder::fillUp(Value tensor, size_t axis, int64_t step) {
  Shape shape = extents.getShape(tensor), low(shape.size()), high = low;
  high[axis] = ceilDiv(shape[axis], step) * step - shape[axis];
  return high[axis] == 0
             ? tensor
             : pad(tensor, low, high, zero(getElementTypeOrSelf(tensor)));
}

tensor::PadOp LinalgBuilder::findPad(Value tensor) {
  auto op = exec::skipReshapes(tensor).getDefiningOp<tensor::PadOp>();
  return op && extents.getShape(op) == extents.getShape(tensor) &&
                 matchPattern(op.getConstantPaddingValue(), m_Constant())
             ? op
             : nullptr;
}

Value LinalgBuilder::convert(Value tensor, Type element, Body body) {
  tensor::PadOp op = findPad(tensor);
  Value source = op ? op.getSource() : tensor;
  Value converted = map(whole(source), extents.getShape(source), element, body);
  if (!op)
    return converted;
  TypedAttr fill;
  matchPattern(op.getConstantPaddingValue(), m_Constant(&fill));
  return pad(converted, extents.getExtents(op.getMixedLowPad()),
             extents.getExtents(op.getMixedHighPad()),
             body(Value(arith::ConstantOp::create(*this, fill))));
}

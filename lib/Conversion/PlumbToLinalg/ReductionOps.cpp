// Lowers the ops that combine whole axes.

#include "Lowering.h"

using namespace mlir;

namespace plumb::lowering {

Type getAccumulatorType(Type type) {
  return type.isF16() || type.isBF16() ? Float32Type::get(type.getContext())
                                       : type;
}

/// Rounds accumulated `totals` to `element`.
static Value narrow(Lowering &l, Value totals, ArrayRef<Extent> shape,
                    Type element) {
  Type wide = getElementType(totals);
  if (wide == lowerType(element))
    return totals;
  return l.map(l.whole(totals), l.empty(shape, element), [&](ValueRange each) {
    return l.convert(each[0], wide, element);
  });
}

static bool isEmpty(const Access &access) {
  return llvm::is_contained(
      cast<RankedTensorType>(access.tensor.getType()).getShape(), 0);
}

namespace {
/// A loop nest over all axes of a tensor, which reduces some to extent 1.
struct Reduction {
  Shape shape;
  Subscripts subscripts;
  Iterators iterators;

  Reduction(Lowering &l, Value original, ArrayRef<int64_t> axes)
      : shape(getShape(original)), subscripts(l.loops(getRank(original))),
        iterators(getIterators(getRank(original), 0)) {
    for (int64_t axis : axes) {
      shape[axis] = 1;
      subscripts[axis] = l.getAffineConstantExpr(0);
      iterators[axis] = utils::IteratorType::reduction;
    }
  }

  /// Combines the values of `type` that `body` makes of the inputs' elements.
  Value run(Lowering &l, ReduceKind kind, Type type, ArrayRef<Access> inputs,
            Body body) const {
    Value initial = l.fill(shape, l.neutral(kind, type));
    if (isEmpty(inputs.front()))
      return initial;
    return l.generic(inputs, {initial, subscripts}, iterators,
                     [&](ValueRange each) {
                       return l.combine(kind, type, each.back(), body(each));
                     });
  }
};
} // namespace

Value lower(Lowering &l, ReduceOp op) {
  Value input = l.get(op.getInput());
  if (op.getAxes().empty())
    return input;
  ReduceKind kind = op.getKind();
  Type element = getElementType(op);
  Type wide = kind == ReduceKind::Sum || kind == ReduceKind::Product
                  ? getAccumulatorType(element)
                  : element;
  Reduction nest(l, op.getInput(), op.getAxes());
  Value totals = nest.run(l, kind, wide, l.whole(input), [&](ValueRange each) {
    return l.convert(each[0], element, wide);
  });
  return narrow(l, totals, nest.shape, element);
}

/// A NaN is always the best element, though it equals nothing.
static Value isBest(Lowering &l, Value element, Value best) {
  if (!isa<FloatType>(element.getType()))
    return l.make<arith::CmpIOp>(arith::CmpIPredicate::eq, element, best);
  Value same = l.make<arith::CmpFOp>(arith::CmpFPredicate::OEQ, element, best);
  return l.make<arith::OrIOp>(
      same, l.make<arith::CmpFOp>(arith::CmpFPredicate::UNO, element, element));
}

Value lower(Lowering &l, ArgReduceOp op) {
  Access input = l.whole(l.get(op.getInput()));
  Reduction nest(l, op.getInput(), op.getAxis());
  Value best = nest.run(l, op.getKind(), getElementType(op.getInput()), input,
                        [](ValueRange each) { return each[0]; });
  ReduceKind tie = op.getLast() ? ReduceKind::Max : ReduceKind::Min;
  Type i64 = l.getI64Type();
  return nest.run(
      l, tie, i64, {input, {best, nest.subscripts}}, [&](ValueRange each) {
        Value wins = isBest(l, each[0], each[1]);
        Value here = l.make<arith::IndexCastOp>(i64, l.index(op.getAxis()));
        return l.make<arith::SelectOp>(wins, here, l.neutral(tie, i64));
      });
}

Value sumProducts(Lowering &l, ArrayRef<Access> inputs, ArrayRef<Extent> shape,
                  int64_t reductions, Type element, Body multiply) {
  if (llvm::any_of(inputs, [](const Access &each) { return isEmpty(each); }))
    return l.fill(shape, l.neutral(ReduceKind::Sum, element));
  Type wide = getAccumulatorType(element);
  Value zeros = l.fill(shape, l.neutral(ReduceKind::Sum, wide));
  Value totals = l.generic(
      inputs, l.whole(zeros), getIterators(std::ssize(shape), reductions),
      [&](ValueRange each) {
        return l.combine(ReduceKind::Sum, wide, each.back(), multiply(each));
      });
  return narrow(l, totals, shape, element);
}

Value contract(Lowering &l, const Access &input, const Access &weight,
               ArrayRef<Extent> shape, int64_t reductions, Operation *op) {
  Type element = getElementType(op->getResult(0));
  Type wide = getAccumulatorType(element);
  return sumProducts(
      l, {input, weight}, shape, reductions, element, [&](ValueRange each) {
        Value lhs = l.convert(each[0], getElementType(op->getOperand(0)), wide);
        Value rhs = l.convert(each[1], getElementType(op->getOperand(1)), wide);
        return l.combine(ReduceKind::Product, wide, lhs, rhs);
      });
}

Value lower(Lowering &l, MatMulOp op) {
  if (auto weights = op.getRhs().getDefiningOp<DequantizeOp>();
      weights && weights.isDecodedInPlace())
    return multiplyByCodes(l, op, weights);
  int64_t rank = getRank(op);
  Shape shape = getShape(op), right = shape;
  right[rank - 2] = getShape(op.getLhs()).back();
  Subscripts rows = l.loops(rank), columns = rows;
  rows[rank - 1] = columns[rank - 2] = l.getAffineDimExpr(rank);

  size_t count = getRank(op.getRhs());
  Access lhs{l.get(op.getLhs()), rows};
  Access rhs{l.get(op.getRhs(), ArrayRef(right).take_back(count)),
             Subscripts(ArrayRef(columns).take_back(count))};
  return contract(l, lhs, rhs, shape, 1, op);
}

} // namespace plumb::lowering

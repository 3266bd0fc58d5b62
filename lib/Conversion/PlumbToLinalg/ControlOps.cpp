// Lowers branches, loops, measures and checks.

#include "Scalar.h"

#include "plumb/Support/Source.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace plumb::lowering {

//===----------------------------------------------------------------------===//
// Building `scf` ops
//===----------------------------------------------------------------------===//

// An op joins its block once its regions are built, so that the constants and
// extents which they add to the blocks around them precede it.
void Lowering::buildRegion(Region &region, TypeRange arguments,
                           function_ref<void(ValueRange)> build) {
  InsertionGuard guard(*this);
  Location loc = getLoc();
  scopes.emplace_back().block = createBlock(
      &region, {}, arguments, SmallVector<Location>(arguments.size(), loc));
  build(region.getArguments());
  scopes.pop_back();
  setLoc(loc);
}

void Lowering::buildYieldingRegion(Region &region, TypeRange arguments,
                                   Step step) {
  buildRegion(region, arguments, [&](ValueRange values) {
    Values results = step(values);
    scf::YieldOp::create(*this, results);
  });
}

Values Lowering::branch(Value condition, function_ref<Values()> onTrue,
                        function_ref<Values()> onFalse) {
  OperationState state(getLoc(), scf::IfOp::getOperationName(), condition, {});
  buildYieldingRegion(*state.addRegion(), {},
                      [&](ValueRange) { return onTrue(); });
  buildYieldingRegion(*state.addRegion(), {},
                      [&](ValueRange) { return onFalse(); });
  state.addTypes(getYielded(*state.regions.front()).getTypes());
  return OpBuilder::create(state)->getResults();
}

Values Lowering::loop(ArrayRef<Value> inits, Body condition, Step body) {
  SmallVector<Type> types(ValueRange(inits).getTypes());
  OperationState state(getLoc(), scf::WhileOp::getOperationName(), inits,
                       types);
  buildRegion(*state.addRegion(), types, [&](ValueRange carried) {
    Value proceed = condition(carried);
    scf::ConditionOp::create(*this, proceed, carried);
  });
  buildYieldingRegion(*state.addRegion(), types, body);
  return OpBuilder::create(state)->getResults();
}

Values Lowering::repeat(Value count, ArrayRef<Value> inits,
                        function_ref<Values(Value, ValueRange)> body) {
  Values operands = {size(0), count, size(1)};
  llvm::append_range(operands, inits);
  SmallVector<Type> types(ValueRange(operands).drop_front(2).getTypes());
  OperationState state(getLoc(), scf::ForOp::getOperationName(), operands,
                       ArrayRef(types).drop_front());
  buildYieldingRegion(*state.addRegion(), types, [&](ValueRange each) {
    return body(each.front(), each.drop_front());
  });
  return OpBuilder::create(state)->getResults();
}

//===----------------------------------------------------------------------===//
// Values that come by two paths
//===----------------------------------------------------------------------===//

namespace {
/// The lowered form of values that come from one of two sources. A tensor's
/// type is open where they differ, and a list brings its length if that does.
class Junction {
public:
  Junction(ValueRange first, ValueRange second) {
    for (auto [one, other] : llvm::zip(first.getTypes(), second.getTypes())) {
      Slot &slot = slots.emplace_back(Slot{one, getExtents(one)});
      for (auto [extent, second] : llvm::zip(slot.extents, getExtents(other)))
        if (extent != second)
          extent = varying;
    }
  }

  bool isSteady() const {
    return llvm::none_of(slots, [&](const Slot &slot) {
      return llvm::is_contained(slot.extents, varying);
    });
  }
  Values pack(Lowering &l, ValueRange originals) const;
  /// Makes `lowered` stand for `originals`, and defines their symbols.
  void unpack(Lowering &l, ValueRange lowered, ValueRange originals) const;

private:
  struct Slot {
    Type type;
    Shape extents;
  };

  /// No extent of a valid type is negative.
  const Extent varying = -1 - Extent::symbol("");
  SmallVector<Slot> slots;
};
} // namespace

Values Junction::pack(Lowering &l, ValueRange originals) const {
  Values lowered;
  for (auto [original, slot] : llvm::zip(originals, slots)) {
    auto list = dyn_cast<ListType>(original.getType());
    if (!list) {
      lowered.push_back(l.get(original, slot.extents));
      continue;
    }
    lowered.append(getListParts(l, original, slot.extents.front()));
    if (slot.extents.front() == varying)
      lowered.push_back(l.size(list.getLength()));
  }
  return lowered;
}

void Junction::unpack(Lowering &l, ValueRange lowered,
                      ValueRange originals) const {
  auto take = [&](size_t count) -> Values {
    return std::exchange(lowered, lowered.drop_front(count)).take_front(count);
  };
  for (auto [original, slot] : llvm::zip(originals, slots)) {
    Shape extents = getExtents(original.getType());
    if (auto list = dyn_cast<ListType>(original.getType())) {
      setListParts(l, original, take(countListParts(list)));
      if (slot.extents.front() == varying)
        l.define(extents.front(), Scalar(l, take(1).front()).max(0));
      else if (slot.extents != extents)
        l.define(extents.front(), l.size(slot.extents.front()));
      continue;
    }
    Value tensor = take(1).front();
    for (auto [axis, extent, common] : llvm::enumerate(extents, slot.extents))
      if (extent != common)
        l.define(extent, tensor::DimOp::create(l, tensor, l.size(axis)));
    l.getMapping().map(original, l.cast(tensor, extents));
  }
}

//===----------------------------------------------------------------------===//
// The ops
//===----------------------------------------------------------------------===//

/// The one element of a tensor.
static Value getOnlyElement(Lowering &l, Value original) {
  return load(l, l.get(original), Values(getRank(original), l.size(0)));
}

/// Lowers the ops of `region`, and returns what the original yields.
static ValueRange lowerRegion(Lowering &l, Region &region) {
  Location loc = l.getLoc();
  for (Operation &op : region.front().without_terminator())
    lowerOperation(l, &op);
  l.setLoc(loc);
  return getYielded(region);
}

void lower(Lowering &l, IfOp op) {
  Junction junction(getYielded(op.getThenRegion()),
                    getYielded(op.getElseRegion()));
  Values results = l.branch(
      getOnlyElement(l, op.getCondition()),
      [&] { return junction.pack(l, lowerRegion(l, op.getThenRegion())); },
      [&] { return junction.pack(l, lowerRegion(l, op.getElseRegion())); });
  junction.unpack(l, results, op.getResults());
}

/// How often `op` runs, if its last value only counts from 0 up to an extent.
static std::optional<Extent> findTripCount(WhileOp op) {
  Region &condition = op.getConditionRegion(), &body = op.getBodyRegion();
  auto test = getYielded(condition).front().getDefiningOp<CompareOp>();
  if (op.getInits().empty() || !test || getRank(test) != 0 ||
      test.getComparison() != Comparison::Lt ||
      test.getLhs() != condition.getArguments().back() ||
      !getElementType(test.getLhs()).isSignlessInteger(64) ||
      !llvm::all_of(condition.getOps(),
                    llvm::IsaPred<ConstantOp, ExtentsOp, CompareOp, YieldOp>))
    return std::nullopt;
  auto next = getYielded(body).back().getDefiningOp<AddOp>();
  std::optional<Shape> limit = getKnownExtents(test.getRhs());
  if (!limit || !next || next.getLhs() != body.getArguments().back() ||
      getKnownExtents(next.getRhs()) != Shape{1} ||
      getKnownExtents(op.getInits().back()) != Shape{0})
    return std::nullopt;
  // The limit must not be an extent that the loop changes.
  for (auto [init, carried] :
       llvm::zip(op.getInits().getTypes(), condition.getArgumentTypes()))
    for (auto [before, now] : llvm::zip(getExtents(init), getExtents(carried)))
      if (now != before && limit->front().uses(*now.getSymbol()))
        return std::nullopt;
  return max(limit->front(), 0);
}

/// `repeat` for values that change shape. MLIR's canonicaliser would fold the
/// first shape into the types of an `scf.for`.
static Values repeatReshaping(Lowering &l, Value count, Values inits,
                              function_ref<Values(Value, ValueRange)> body) {
  inits.push_back(l.size(0));
  Values results = l.loop(
      inits,
      [&](ValueRange now) -> Value { return Scalar(l, now.back()) < count; },
      [&](ValueRange now) {
        Values next = body(now.back(), now.drop_back());
        next.push_back(Scalar(l, now.back()) + 1);
        return next;
      });
  results.pop_back();
  return results;
}

/// Keeps the counter in an `index`, so that it costs no kernel and no memory.
/// False if the loop has none.
static bool lowerCountedLoop(Lowering &l, WhileOp op) {
  std::optional<Extent> count = findTripCount(op);
  if (!count)
    return false;
  Block &body = op.getBodyRegion().front();
  ValueRange inits = op.getInits().drop_back();
  ValueRange yielded = getYielded(op.getBodyRegion()).drop_back();
  Junction junction(inits, yielded);

  Value counter = body.getArguments().back();
  auto step = [&](Value index, ValueRange carried) {
    junction.unpack(l, carried, body.getArguments().drop_back());
    l.getMapping().map(counter, l.fill({}, Scalar(l, index).toI64()));
    for (Operation &inner : body.without_terminator()) {
      auto measure = dyn_cast<MeasureOp>(inner);
      if (measure && measure.getInput() == counter)
        l.define(measure.getSymbols().front(), Scalar(l, index).max(0));
      else
        lowerOperation(l, &inner);
    }
    return junction.pack(l, yielded);
  };
  Value trips = l.size(*count);
  Values first = junction.pack(l, inits);
  Values results = junction.isSteady() ? l.repeat(trips, first, step)
                                       : repeatReshaping(l, trips, first, step);
  junction.unpack(l, results, op.getResults().drop_back());
  l.getMapping().map(op.getResults().back(),
                     l.fill({}, Scalar(l, l.size(*count)).toI64()));
  return true;
}

void lower(Lowering &l, WhileOp op) {
  if (lowerCountedLoop(l, op))
    return;
  Junction junction(op.getInits(), getYielded(op.getBodyRegion()));
  auto enter = [&](Region &region, ValueRange carried) {
    junction.unpack(l, carried, region.getArguments());
    return lowerRegion(l, region);
  };
  Values results = l.loop(
      junction.pack(l, op.getInits()),
      [&](ValueRange carried) {
        return getOnlyElement(l, enter(op.getConditionRegion(), carried)[0]);
      },
      [&](ValueRange carried) {
        return junction.pack(l, enter(op.getBodyRegion(), carried));
      });
  junction.unpack(l, results, op.getResults());
}

void lower(Lowering &l, MeasureOp op) {
  Value input = l.get(op.getInput());
  auto strides = computeStrides(op.getInput().getType().getShape());
  for (auto [position, symbol] : llvm::enumerate(op.getSymbols())) {
    Values at;
    for (int64_t index : delinearize(int64_t(position), strides))
      at.push_back(l.size(index));
    Value element =
        l.convert(load(l, input, at), getElementType(input), l.getI64Type());
    l.check(l.make<arith::CmpIOp>(arith::CmpIPredicate::ule, element,
                                  l.integer(l.getI64Type(), kMaxElements)),
            "a size or an index is negative, or beyond 2^40");
    l.define(symbol, Scalar(l, element).toIndex().max(0));
  }
}

void lower(Lowering &l, EntropyOp op) {
  auto bits = func::CallOp::create(l, kEntropyFunction, l.getI64Type());
  l.getMapping().map(op.getResult(), l.fill({}, bits.getResult(0)));
}

void lower(Lowering &l, CheckOp op) {
  Value condition = op.getCondition();
  Extent count = product(getShape(condition));
  if (count == 1)
    l.check(getOnlyElement(l, condition), op.getMessage());
  else if (count != 0)
    l.checkElements(condition, op.getMessage(),
                    [&](Value holds) -> Value { return !Scalar(l, holds); });
}

} // namespace plumb::lowering

// Makes convolutions and pools channels-last, with few transposes.
//
// The walk builds a new graph beside the old one. Each old value has a stand-in
// that holds it in some order of its axes: with the order [0, 2, 3, 1], an NCHW
// value is held as NHWC. Most ops are rebuilt in the order of their operands.

#include "Rewriting.h"

#include "plumb/Dialect/Plumb/IR/AxisGroups.h"
#include "plumb/Dialect/Plumb/Transforms/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace plumb {
#define GEN_PASS_DEF_CHANNELSLAST
#include "plumb/Dialect/Plumb/Transforms/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;

using Order = SmallVector<int64_t>;

static Order getOwnOrder(Value value) {
  return llvm::to_vector(llvm::seq(getRank(value)));
}

static Order getChannelsLastOrder(Value value) {
  Order order = getOwnOrder(value);
  if (order.size() > 2)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

static Order withoutUnitAxes(ArrayRef<int64_t> order, ArrayRef<Extent> shape) {
  return llvm::filter_to_vector(order,
                                [&](int64_t axis) { return shape[axis] != 1; });
}

/// An order of all axes of `value` that keeps `partial`, the order of those
/// whose extent is not 1. The usual orders are tried first, to match
/// neighbours.
static Order addUnitAxes(Value value, ArrayRef<int64_t> partial) {
  Shape shape = getShape(value);
  Order order = getChannelsLastOrder(value);
  if (!llvm::is_sorted(partial) &&
      llvm::equal(withoutUnitAxes(order, shape), partial))
    return order;
  order = getOwnOrder(value);
  for (int64_t &axis : order)
    if (shape[axis] != 1)
      axis = partial.consume_front();
  return order;
}

/// The values that reach a convolution or a pool without meeting a matmul.
static DenseSet<Value> findImages(func::FuncOp function) {
  DenseSet<Value> images;
  SmallVector<Operation *> ops = getGraphOps(function);
  for (Operation *op : llvm::reverse(ops)) {
    if (isa<ConvOp, PoolOp>(op))
      images.insert(op->getOperand(0));
    else if (isa<RuleOpInterface>(op) && !isa<MatMulOp>(op) &&
             images.contains(op->getResult(0)))
      images.insert_range(op->getOperands());
  }
  return images;
}

namespace {
/// `value` is an old value, transposed by `order`.
struct StandIn {
  Value value;
  Order order;
};

/// Nothing for an op that stays, with its operands in their own order.
using Rebuilt = std::optional<StandIn>;

class LayoutWalk {
public:
  explicit LayoutWalk(func::FuncOp function)
      : builder(function), constants(findConstants(function)),
        images(findImages(function)) {}

  void visit(Operation *op);

private:
  StandIn lookup(Value old) const {
    auto found = standIns.find(old);
    return found == standIns.end() ? StandIn{old, getOwnOrder(old)}
                                   : found->second;
  }
  Value get(Value old, ArrayRef<int64_t> order);
  Value get(Value old) { return get(old, getOwnOrder(old)); }
  Order chooseOrder(Operation *op) const;

  /// Rebuilds an op on its first operand's stand-in. `adjust` gets the copy,
  /// and the order in which it must list its axes.
  template <typename Op, typename Adjust>
  Rebuilt follow(Op op, Adjust adjust) {
    StandIn input = lookup(op->getOperand(0));
    SmallVector<Value> operands{input.value};
    for (Value other : op->getOperands().drop_front())
      operands.push_back(get(other));
    auto reorder = [&](Op copy) { adjust(copy, input.order); };
    return StandIn{rebuild(builder, op, operands, reorder), input.order};
  }

  /// Rebuilds an op whose operands must all have one order.
  template <typename Op, typename Adjust>
  Rebuilt join(Op op, Adjust adjust) {
    Order order = chooseOrder(op);
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value each) { return get(each, order); });
    auto reorder = [&](Op copy) { adjust(copy, order); };
    return StandIn{rebuild(builder, op, operands, reorder), order};
  }

  template <typename Op>
  Rebuilt moveChannels(Op op);
  template <typename Op>
  Rebuilt followCodes(Op op);
  Rebuilt rename(TransposeOp op) const;
  Rebuilt regroup(ReshapeOp op);
  Rebuilt reorderWeights(MatMulOp op);
  Rebuilt reorder(Operation *op);

  OpBuilder builder;
  DenseSet<Value> constants, images;
  DenseMap<Value, StandIn> standIns;
  /// The transposes of stand-ins, by permutation.
  DenseMap<std::pair<Value, Attribute>, Value> transposed;
};
} // namespace

Value LayoutWalk::get(Value old, ArrayRef<int64_t> order) {
  StandIn held = lookup(old);
  if (llvm::equal(held.order, order))
    return held.value;
  Order moves = applyPermutation(invertPermutationVector(held.order), order);
  Value &value = transposed[{held.value, builder.getDenseI64ArrayAttr(moves)}];
  if (!value) {
    // In the stand-in's own block, it runs once and serves every later use.
    OpBuilder outside(held.value.getParentBlock()->findAncestorOpInBlock(
        *builder.getInsertionPoint()));
    value = buildTranspose(outside, old.getLoc(), held.value, moves);
  }
  return value;
}

/// Of the operands that would cost a transpose, one keeps its order: the one
/// that a later convolution wants or, if there is none, the model's own.
Order LayoutWalk::chooseOrder(Operation *op) const {
  Value result = op->getResult(0);
  Order wanted = images.contains(result) ? getChannelsLastOrder(result)
                                         : getOwnOrder(result);
  std::optional<Order> chosen;
  for (Value operand : op->getOperands()) {
    if (constants.contains(operand) || operand.getDefiningOp<BroadcastOp>())
      continue;
    Order order = lookup(operand).order;
    if (!chosen || order == wanted)
      chosen = order;
  }
  return chosen ? *chosen : lookup(op->getOperand(0)).order;
}

template <typename Op>
Rebuilt LayoutWalk::moveChannels(Op op) {
  if (!op.getChannelsFirst())
    return std::nullopt;
  Order order = getChannelsLastOrder(op);
  SmallVector<Value> operands{get(op.getInput(), order)};
  if constexpr (std::is_same_v<Op, ConvOp>) {
    Order filter(llvm::drop_begin(order));
    filter.push_back(0);
    operands.push_back(get(op.getWeight(), filter));
  }
  return StandIn{rebuild(builder, op, operands,
                         [](Op copy) { copy.setChannelsFirst(false); }),
                 order};
}

/// The scale and the zero point are small, so the input sets the order.
template <typename Op>
Rebuilt LayoutWalk::followCodes(Op op) {
  Order order = lookup(op.getInput()).order;
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value each) { return get(each, order); });
  auto moveBlocks = [&](Op copy) {
    copy.setBlocks(applyPermutation(op.getBlocks(), order));
  };
  return StandIn{rebuild(builder, op, operands, moveBlocks), order};
}

Rebuilt LayoutWalk::rename(TransposeOp op) const {
  StandIn input = lookup(op.getInput());
  return StandIn{input.value,
                 applyPermutation(invertPermutationVector(op.getPermutation()),
                                  input.order)};
}

/// The groups of axes that a reshape merges or splits can come in any order.
/// They take that of the input, which is transposed only to bring a group
/// together.
Rebuilt LayoutWalk::regroup(ReshapeOp op) {
  Value input = op.getInput();
  StandIn held = lookup(input);
  Shape from = getShape(input), to = getShape(op);
  Order fromAxes = withoutUnitAxes(getOwnOrder(input), from);
  Order toAxes = withoutUnitAxes(getOwnOrder(op), to);
  auto extentsOf = [](ArrayRef<int64_t> axes, const Shape &shape) {
    return llvm::map_to_vector(axes, [&](int64_t axis) { return shape[axis]; });
  };
  auto [source, target] =
      groupAxes(extentsOf(fromAxes, from), extentsOf(toAxes, to));
  // The old op stays whole, because a matmul may want to look through it.
  auto inOwnOrder = [&] {
    return StandIn{rebuild(builder, op, get(input)), getOwnOrder(op)};
  };
  if (source.groups.empty() || llvm::is_contained(from, 0) ||
      llvm::is_contained(to, 0))
    return inOwnOrder();

  Order heldAxes = withoutUnitAxes(held.order, from), fromOrder, toOrder;
  for (int64_t axis : heldAxes)
    for (auto [merged, split] : llvm::zip(source.groups, target.groups)) {
      if (axis < fromAxes[merged.front()] || axis > fromAxes[merged.back()] ||
          llvm::is_contained(fromOrder, axis))
        continue;
      llvm::append_range(
          fromOrder, ArrayRef(fromAxes).slice(merged.front(), merged.size()));
      llvm::append_range(toOrder,
                         ArrayRef(toAxes).slice(split.front(), split.size()));
    }
  // If elements must move, they may as well move to where the model has them.
  if (fromOrder != heldAxes && !images.contains(op))
    return inOwnOrder();
  Value value = fromOrder == heldAxes
                    ? held.value
                    : get(input, addUnitAxes(input, fromOrder));
  Order order = addUnitAxes(op, toOrder);
  return StandIn{build<ReshapeOp>(builder, op.getLoc(), value,
                                  applyPermutation(to, order)),
                 order};
}

/// Flattens an image as it is held, and puts the weights' rows in that order.
Rebuilt LayoutWalk::reorderWeights(MatMulOp op) {
  auto flatten = op.getLhs().getDefiningOp<ReshapeOp>();
  Value weights = op.getRhs();
  if (!flatten || hasOpenRequirements(flatten) ||
      !constants.contains(weights) || getRank(weights) != 2)
    return std::nullopt;
  StandIn image = lookup(flatten.getInput());
  Shape shape = getShape(flatten.getInput()), matrix = getShape(weights);
  int64_t batch = 0, rank = std::ssize(shape);
  while (batch < rank && image.order[batch] == batch)
    ++batch;
  while (batch >= 0 && product(ArrayRef(shape).drop_front(batch)) != matrix[0])
    --batch;
  if (batch < 0 || rank == kMaxRank || matrix[0] == 0 ||
      matrix[0] != flatten.getShape().back() ||
      movesOnlyUnitAxes(shape, image.order))
    return std::nullopt;

  std::fill_n(shape.begin(), batch, 1);
  shape.push_back(matrix[1]);
  image.order.push_back(rank);
  Location loc = weights.getLoc();
  weights = build<ReshapeOp>(builder, loc, get(weights), shape);
  weights = build<TransposeOp>(builder, loc, weights, image.order);
  weights = build<ReshapeOp>(builder, loc, weights, matrix);
  Value rows = rebuild(builder, flatten, image.value);
  return StandIn{rebuild(builder, op, {rows, weights}), getOwnOrder(op)};
}

Rebuilt LayoutWalk::reorder(Operation *op) {
  auto moveAxis = [](auto copy, const Order &order) {
    copy.setAxis(invertPermutationVector(order)[copy.getAxis()]);
  };
  auto moveShape = [](auto copy, const Order &order) {
    copy.setShape(applyPermutation(copy.getShape(), order));
  };
  if (isElementwise(op))
    return join(op, [](Operation *, const Order &) {});
  return TypeSwitch<Operation *, Rebuilt>(op)
      .Case<ConvOp, PoolOp>([&](auto window) { return moveChannels(window); })
      .Case<QuantizeOp, DequantizeOp>(
          [&](auto coding) { return followCodes(coding); })
      .Case([&](TransposeOp transpose) { return rename(transpose); })
      .Case([&](ReshapeOp reshape) { return regroup(reshape); })
      .Case([&](MatMulOp matmul) { return reorderWeights(matmul); })
      .Case([&](ConcatOp concat) { return join(concat, moveAxis); })
      .Case([&](BroadcastOp broadcast) { return follow(broadcast, moveShape); })
      .Case([&](ArgReduceOp reduce) { return follow(reduce, moveAxis); })
      .Case([&](GatherOp gather) {
        bool keepsAxes =
            getRank(gather.getIndices()) == 1 && gather.getBatchRank() == 0;
        return keepsAxes ? follow(gather, moveAxis) : std::nullopt;
      })
      .Case([&](ReduceOp reduce) {
        return follow(reduce, [](ReduceOp copy, const Order &order) {
          Order axes;
          for (auto [position, axis] : llvm::enumerate(order))
            if (llvm::is_contained(copy.getAxes(), axis))
              axes.push_back(int64_t(position));
          copy.setAxes(axes);
        });
      })
      .Case([&](PadOp pad) {
        return follow(pad, [](PadOp copy, const Order &order) {
          copy.setLow(applyPermutation(copy.getLow(), order));
          copy.setHigh(applyPermutation(copy.getHigh(), order));
        });
      })
      .Case([&](SliceOp slice) {
        return follow(slice, [](SliceOp copy, const Order &order) {
          copy.setStarts(applyPermutation(copy.getStarts(), order));
          copy.setSizes(applyPermutation(copy.getSizes(), order));
          copy.setSteps(applyPermutation(copy.getSteps(), order));
        });
      })
      .Case([&](ResizeOp resize) {
        return follow(resize, [&](ResizeOp copy, const Order &order) {
          moveShape(copy, order);
          copy.setScales(applyPermutation(copy.getScales(), order));
        });
      })
      .Default(std::nullopt);
}

void LayoutWalk::visit(Operation *op) {
  builder.setInsertionPoint(op);
  if (Rebuilt standIn = reorder(op)) {
    standIns[op->getResult(0)] = std::move(*standIn);
    return;
  }
  auto restoreOperands = [&](Operation *user) {
    for (OpOperand &use : user->getOpOperands())
      if (standIns.contains(use.get()))
        use.set(get(use.get()));
  };
  // The ops in a branch or a loop get their own visits.
  if (isa<IfOp, WhileOp>(op))
    restoreOperands(op);
  else
    op->walk(restoreOperands);
}

namespace {
struct ChannelsLastPass : plumb::impl::ChannelsLastBase<ChannelsLastPass> {
  void runOnOperation() override {
    rewriteKeepingChecks(getOperation(), [&] {
      LayoutWalk walk(getOperation());
      for (Operation *op : getGraphOps(getOperation()))
        walk.visit(op);
    });
  }
};
} // namespace

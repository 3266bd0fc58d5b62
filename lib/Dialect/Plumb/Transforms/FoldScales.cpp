// Merges chains of constant scales and shifts, and moves scales into weights.

#include "Rewriting.h"

#include "plumb/Dialect/Plumb/Transforms/Passes.h"

namespace plumb {
#define GEN_PASS_DEF_FOLDSCALES
#include "plumb/Dialect/Plumb/Transforms/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;

/// Beyond this, a constant can overflow a product or swallow a sum, and a model
/// may count on that.
static constexpr double kMaxMagnitude = 1 << 20;

template <typename Float>
static bool isModerate(ArrayRef<char> bytes, bool divides) {
  for (; !bytes.empty(); bytes = bytes.drop_front(sizeof(Float))) {
    Float value;
    std::memcpy(&value, bytes.data(), sizeof(Float));
    if (!(std::abs(value) <= kMaxMagnitude) ||
        (divides && std::abs(value) < 1 / kMaxMagnitude))
      return false;
  }
  return true;
}

/// A constant that is still to be computed passes.
static bool isModerate(Value constant, bool divides) {
  ArrayRef<char> bytes = getLiteralBytes(constant);
  return getElementType(constant).isF32() ? isModerate<float>(bytes, divides)
                                          : isModerate<double>(bytes, divides);
}

namespace {
/// An op that scales or shifts `input` by a constant for each channel.
struct Step {
  Operation *op;
  Value input;
  /// Of the input's rank, and not yet broadcast.
  Value constant;
  /// The one axis along which the constant varies, if any.
  std::optional<int64_t> axis;

  bool scales() const { return isa<MulOp, DivOp>(op); }
};

/// Steps along one axis, each the only use of the one before.
struct Chain {
  SmallVector<Step> steps;
  std::optional<int64_t> axis;

  bool append(const Step &step) {
    if (axis && step.axis && axis != step.axis)
      return false;
    axis = axis ? axis : step.axis;
    steps.push_back(step);
    return true;
  }
};

/// A matmul or a convolution, and where its output channels are.
struct Contraction {
  Operation *op;
  int64_t resultAxis, weightAxis;
};

class ScaleFolder {
public:
  explicit ScaleFolder(func::FuncOp function)
      : constants(findConstants(function)) {}

  void visit(Operation *op);

private:
  std::optional<Step> matchStep(Operation *op) const;
  std::optional<Contraction> matchContraction(Value value) const;

  DenseSet<Value> constants;
  DenseSet<Operation *> chained;
};
} // namespace

std::optional<Step> ScaleFolder::matchStep(Operation *op) const {
  if (!isa<AddOp, SubOp, MulOp, DivOp>(op))
    return std::nullopt;
  Value input = op->getOperand(0), other = op->getOperand(1);
  if (isa<AddOp, MulOp>(op) && constants.contains(getBroadcastSource(input)))
    std::swap(input, other);
  Step step{op, input, getBroadcastSource(other), std::nullopt};
  if (!isa<Float32Type, Float64Type>(getElementType(input)) ||
      input.getType() != other.getType() || constants.contains(input) ||
      !constants.contains(step.constant))
    return std::nullopt;
  Shape shape = getShape(step.constant);
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    if (extent == 1)
      continue;
    if (step.axis || extent != getShape(input)[axis])
      return std::nullopt;
    step.axis = axis;
  }
  if (!isModerate(step.constant, isa<DivOp>(op)))
    return std::nullopt;
  return step;
}

/// An op moves to its use when they merge, and must not move into a loop.
static bool isUsedOnceNearby(Value value) {
  return value.hasOneUse() &&
         !value.isUsedOutsideOfBlock(value.getParentBlock());
}

std::optional<Contraction> ScaleFolder::matchContraction(Value value) const {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<ConvOp, MatMulOp>(op) || !isUsedOnceNearby(value) ||
      !constants.contains(op->getOperand(1)))
    return std::nullopt;
  auto conv = dyn_cast<ConvOp>(op);
  if (!conv)
    return Contraction{op, getRank(value) - 1, getRank(op->getOperand(1)) - 1};
  WindowLayout layout{getRank(value), conv.getChannelsFirst()};
  return Contraction{op, layout.getChannelAxis(), layout.getWeightOutputAxis()};
}

/// The `scale` and the `shift` for which the chain is `x * scale + shift`.
/// Either is null if the chain has none.
static std::pair<Value, Value> composeSteps(OpBuilder &builder,
                                            const Chain &chain) {
  Value input = chain.steps.front().input, scale, shift;
  Shape shape(getRank(input), 1);
  if (chain.axis)
    shape[*chain.axis] = getShape(input)[*chain.axis];
  for (const Step &step : chain.steps) {
    Location loc = step.op->getLoc();
    Value constant = build<BroadcastOp>(builder, loc, step.constant, shape);
    Value &own = step.scales() ? scale : shift;
    if (step.scales() && shift)
      shift = rebuild(builder, step.op, {shift, constant});
    if (!own)
      own = buildSplat(builder, loc, shape,
                       builder.getFloatAttr(getElementType(input),
                                            step.scales() ? 1 : -0.0));
    own = rebuild(builder, step.op, {own, constant});
  }
  return {scale, shift};
}

static Value scaleWeights(OpBuilder &builder, Location loc,
                          const Contraction &contraction, Value scale) {
  Operation *op = contraction.op;
  Value weights = op->getOperand(1);
  Shape shape(getRank(weights), 1);
  shape[contraction.weightAxis] = product(getShape(scale));
  scale = build<BroadcastOp>(builder, loc,
                             build<ReshapeOp>(builder, loc, scale, shape),
                             getShape(weights));
  weights = build<MulOp>(builder, loc, weights, scale);
  return rebuild(builder, op, {op->getOperand(0), weights}, [&](Operation *to) {
    to->setLoc(builder.getFusedLoc({op->getLoc(), loc}));
  });
}

static void foldChain(const Chain &chain,
                      std::optional<Contraction> contraction) {
  SmallVector<Location> scaling, shifting;
  for (const Step &step : chain.steps)
    (step.scales() ? scaling : shifting).push_back(step.op->getLoc());
  if (scaling.size() <= (contraction ? 0 : 1) && shifting.size() <= 1)
    return;

  Operation *last = chain.steps.back().op;
  OpBuilder builder(last);
  auto [scale, shift] = composeSteps(builder, chain);
  Value value = chain.steps.front().input;
  Shape shape = getShape(value);
  if (Location loc = builder.getFusedLoc(scaling); scale)
    value = contraction
                ? scaleWeights(builder, loc, *contraction, scale)
                : build<MulOp>(builder, loc, value,
                               build<BroadcastOp>(builder, loc, scale, shape));
  if (Location loc = builder.getFusedLoc(shifting); shift)
    value = build<AddOp>(builder, loc, value,
                         build<BroadcastOp>(builder, loc, shift, shape));
  last->getResult(0).replaceAllUsesWith(value);
}

void ScaleFolder::visit(Operation *op) {
  std::optional<Step> step =
      chained.contains(op) ? std::nullopt : matchStep(op);
  if (!step)
    return;
  Chain chain;
  std::optional<Contraction> contraction = matchContraction(step->input);
  if (contraction && step->axis && step->axis != contraction->resultAxis)
    contraction.reset();
  if (contraction)
    chain.axis = contraction->resultAxis;
  while (step && chain.append(*step)) {
    op = step->op;
    chained.insert(op);
    step = isUsedOnceNearby(op->getResult(0)) ? matchStep(*op->user_begin())
                                              : std::nullopt;
    if (step && step->input != op->getResult(0))
      break;
  }
  foldChain(chain, contraction);
}

namespace {
struct FoldScalesPass : plumb::impl::FoldScalesBase<FoldScalesPass> {
  void runOnOperation() override {
    rewriteKeepingChecks(getOperation(), [&] {
      ScaleFolder folder(getOperation());
      for (Operation *op : getGraphOps(getOperation()))
        folder.visit(op);
    });
  }
};
} // namespace

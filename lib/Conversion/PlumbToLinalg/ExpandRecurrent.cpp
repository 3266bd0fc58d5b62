// Turns each recurrent layer into one product for all inputs, and a loop.

#include "plumb/Conversion/PlumbToLinalg/Passes.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"
#include "plumb/Import/Reduction.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plumb {
#define GEN_PASS_DEF_EXPANDRECURRENT
#include "plumb/Conversion/PlumbToLinalg/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;

static Tensor activate(GateAttr gate, Tensor x) {
  double alpha = gate.getAlpha().getValueAsDouble();
  double beta = gate.getBeta().getValueAsDouble();
  switch (gate.getActivation()) {
  case Activation::Affine:
    return x * alpha + beta;
  case Activation::Elu:
    return elu(x, alpha);
  case Activation::HardSigmoid:
    return clamp(x * alpha + beta, 0, 1);
  case Activation::LeakyRelu:
    return leakyRelu(x, alpha);
  case Activation::Relu:
    return relu(x);
  case Activation::ScaledTanh:
    return tanh(x * beta) * alpha;
  case Activation::Sigmoid:
    return sigmoid(x);
  case Activation::Softplus:
    return softplus(x);
  case Activation::Softsign:
    return softsign(x);
  case Activation::Tanh:
    return tanh(x);
  case Activation::ThresholdedRelu:
    return select(x > alpha, x, 0);
  }
  llvm_unreachable("all activations are handled");
}

namespace {
/// A layer, with all that its steps share already computed. Narrow floats are
/// widened, since the states would gather their rounding errors.
class Layer {
public:
  Layer(TensorBuilder &builder, RecurrentOp op);
  Tensors expand();

private:
  Tensor take(Value operand) {
    return operand ? widen(builder.wrap(operand)) : Tensor();
  }
  /// The columns of `count` gates, from the gate `first` on.
  Tensor pick(Tensor gates, int64_t first, int64_t count = 1) const {
    return narrow(gates, -1, size * first, size * count);
  }
  Tensor apply(size_t activation, Tensor x);
  Tensor open(size_t activation, Tensor gate);

  Tensor stepGRU(Tensor fromInput, Tensor hidden);
  Tensors stepLSTM(Tensor fromInput, Tensor hidden, Tensor cell);
  Tensors step(const Extent &time, ArrayRef<Tensor> states);

  TensorBuilder &builder;
  RecurrentOp op;
  Extent steps, size;
  Tensor fromInputs, recurrence, peepholes, resetBias, lengths;
  /// The part of a GRU's recurrence that has to wait for the reset gate.
  Tensor lateRecurrence;
};
} // namespace

Layer::Layer(TensorBuilder &builder, RecurrentOp op)
    : builder(builder), op(op), steps(getShape(op.getInput()).front()),
      size(getShape(op.getSequence()).back()),
      recurrence(take(op.getRecurrence())), peepholes(take(op.getPeepholes())),
      resetBias(take(op.getResetBias())) {
  Tensor products = matmul(take(op.getInput()), take(op.getWeight()));
  fromInputs = products + alongAxis(take(op.getBias()), products, -1);
  if (op.getKind() == Cell::GRU && !resetBias) {
    lateRecurrence = pick(recurrence, 2);
    recurrence = pick(recurrence, 0, 2);
  }
  if (!op.getLengths())
    return;
  lengths = reshape(cast(take(op.getLengths()), builder.ops.getI64Type()),
                    {products.extent(1), 1});
  check((lengths >= 0) & (lengths <= builder.extent(steps)),
        "a sequence's length is negative, or beyond the number of steps");
}

Tensor Layer::apply(size_t activation, Tensor x) {
  return activate(llvm::cast<GateAttr>(op.getActivations()[activation]), x);
}

Tensor Layer::open(size_t activation, Tensor gate) {
  if (FloatAttr clip = op.getClipAttr())
    gate = clamp(gate, -clip.getValueAsDouble(), clip.getValueAsDouble());
  return apply(activation, gate);
}

Tensor Layer::stepGRU(Tensor fromInput, Tensor hidden) {
  Tensor fromHidden = matmul(hidden, recurrence);
  Tensor update = open(0, pick(fromInput, 0) + pick(fromHidden, 0));
  Tensor reset = open(0, pick(fromInput, 1) + pick(fromHidden, 1));
  Tensor recalled = resetBias ? reset * (pick(fromHidden, 2) + resetBias)
                              : matmul(reset * hidden, lateRecurrence);
  Tensor fresh = (1 - update) * open(1, recalled + pick(fromInput, 2));
  return fresh + update * hidden;
}

Tensors Layer::stepLSTM(Tensor fromInput, Tensor hidden, Tensor cell) {
  Tensor gates = matmul(hidden, recurrence) + fromInput;
  auto openGate = [&](int64_t index) {
    Tensor gate = pick(gates, index);
    return open(0, peepholes ? gate + cell * pick(peepholes, index) : gate);
  };
  Tensor input = openGate(0);
  Tensor kept = (op.getCoupled() ? 1 - input : openGate(2)) * cell;
  cell = kept + input * open(1, pick(gates, 3));
  Tensor output = openGate(1);
  return {output * apply(2, cell), cell};
}

Tensors Layer::step(const Extent &time, ArrayRef<Tensor> states) {
  Tensor fromInput = getRow(fromInputs, time);
  Tensors next;
  if (op.getKind() == Cell::LSTM)
    next = stepLSTM(fromInput, states[0], states[1]);
  else if (op.getKind() == Cell::GRU)
    next = {stepGRU(fromInput, states[0])};
  else
    next = {open(0, matmul(states[0], recurrence) + fromInput)};
  if (lengths)
    for (auto [state, old] : llvm::zip(next, states))
      state = select(builder.extent(time) < lengths, state, old);
  return next;
}

// The loop fills a history: the initial `h`, and `h` after each step, in the
// order of the input's rows. A step reads one row of it and writes the next.
Tensors Layer::expand() {
  for (const auto &[condition, message] : getOpenRequirements(op))
    builder.require(condition, {}, "{0}", message);
  Shape shape = getShape(op.getSequence());
  ArrayRef<Extent> stateShape = ArrayRef(shape).drop_front();
  Tensor initial = reshape(take(op.getHidden()), stateShape);
  // A kernel cannot read the tensor that it writes into. So where the new `h`
  // needs the old one, and not only its product, `h` is carried as well.
  bool carriesHidden = lengths || op.getKind() == Cell::GRU;
  Tensors carried;
  if (carriesHidden)
    carried.push_back(initial);
  if (op.getCell())
    carried.push_back(reshape(take(op.getCell()), stateShape));
  carried.push_back(broadcastTo(initial, {steps + 1, shape[1], size}));

  int64_t ahead = op.getReverse() ? 0 : 1;
  carried =
      buildFor(steps, carried, [&](const Extent &index, ArrayRef<Tensor> old) {
        Extent time = op.getReverse() ? steps - 1 - index : index;
        Tensors states(old.drop_back());
        if (!carriesHidden)
          states.insert(states.begin(), getRow(old.back(), time + 1 - ahead));
        states = step(time, states);
        states.push_back(updateSlice(old.back(), unsqueeze(states[0], 0),
                                     {time + ahead, 0, 0}));
        return Tensors(llvm::drop_begin(states, !carriesHidden));
      });

  Tensor history = carried.pop_back_val();
  Tensor sequence = narrow(history, 0, ahead, steps);
  if (lengths)
    sequence =
        select(unsqueeze(builder.iota(steps), {1, 2}) < lengths, sequence, 0);
  if (!carriesHidden)
    carried.insert(carried.begin(), getRow(history, steps * ahead));
  carried.insert(carried.begin(), sequence);
  for (Tensor &result : carried)
    result = cast(result, getElementType(op.getSequence()));
  return carried;
}

static void reserveSymbols(func::FuncOp function, SymbolNames &names) {
  auto reserve = [&](StringRef name) { names.reserve(name); };
  function.walk([&](Block *block) {
    for (Type type : block->getArgumentTypes())
      walkSymbols(type, reserve);
    for (Operation &op : *block)
      for (const Extent &symbol : getDefinedSymbols(&op))
        symbol.walkSymbols(reserve);
  });
}

namespace {
struct ExpandRecurrentPass
    : plumb::impl::ExpandRecurrentBase<ExpandRecurrentPass> {
  void runOnOperation() override {
    SmallVector<RecurrentOp> layers;
    getOperation().walk([&](RecurrentOp op) { layers.push_back(op); });
    if (layers.empty())
      return markAllAnalysesPreserved();
    TensorBuilder builder(&getContext());
    reserveSymbols(getOperation(), builder.symbols);
    try {
      for (RecurrentOp op : layers) {
        builder.ops.setInsertionPoint(op);
        builder.loc = op.getLoc();
        op->replaceAllUsesWith(
            llvm::to_vector_of<Value>(Layer(builder, op).expand()));
        op.erase();
      }
    } catch (const ImportFailure &) {
      signalPassFailure();
    }
  }
};
} // namespace

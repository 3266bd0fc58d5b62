// Handlers of ONNX's optimisers, each of which takes one step of training.

#include "Node.h"

using namespace mlir;

namespace plumb::onnx_import {
namespace {
/// One tensor that is trained. The scalars have its element type.
struct Parameter {
  Tensor rate, steps, value;
  /// With the gradient of the penalty on its norm.
  Tensor gradient;
  Tensors states;
};
} // namespace

/// `update` gives a parameter's new value and states. The node lists all values
/// first, then all gradients, and then each kind of state.
static Handler optimiser(size_t states,
                         Tensors (*update)(Node &, const Parameter &)) {
  return [=](Node &node) {
    ArrayRef<Tensor> all = node.allInputs().drop_front(2);
    size_t count = all.size() / (states + 2);
    node.builder.require(all.size() % (states + 2) == 0, {},
                         "each parameter needs {0} inputs, but there are {1} "
                         "for all",
                         states + 2, all.size());
    Tensors results(count * (states + 1));
    for (size_t index : llvm::seq(count)) {
      Tensor value = all[index];
      Parameter parameter{cast(toScalar(node.input(0)), value.element()),
                          cast(toScalar(node.input(1)), value.element()), value,
                          value * node.getFloat("norm_coefficient") +
                              all[count + index]};
      for (size_t state : llvm::seq(states))
        parameter.states.push_back(all[(2 + state) * count + index]);
      for (auto [kind, result] : llvm::enumerate(update(node, parameter)))
        results[kind * count + index] = result;
    }
    return results;
  };
}

static Tensors adagrad(Node &node, const Parameter &p) {
  Tensor rate = p.rate / (p.steps * node.getFloat("decay_factor") + 1);
  Tensor squares = p.states[0] + p.gradient * p.gradient;
  Tensor size = sqrt(squares) + node.getFloat("epsilon");
  return {p.value - rate * p.gradient / size, squares};
}

static Tensors adam(Node &node, const Parameter &p) {
  double alpha = node.getFloat("alpha"), beta = node.getFloat("beta");
  auto getBias = [&](double decay) {
    return 1 - power(node.builder.scalar(p.steps.element(), decay), p.steps);
  };
  Tensor mean = p.states[0] * alpha + p.gradient * (1 - alpha);
  Tensor squares = p.states[1] * beta + p.gradient * p.gradient * (1 - beta);
  Tensor rate = select(p.steps > 0,
                       p.rate * sqrt(getBias(beta)) / getBias(alpha), p.rate);
  Tensor value =
      p.value - rate * mean / (sqrt(squares) + node.getFloat("epsilon"));
  return {value * (1 - node.getFloat("norm_coefficient_post")), mean, squares};
}

static Tensors momentum(Node &node, const Parameter &p) {
  double alpha = node.getFloat("alpha");
  Tensor velocity =
      p.states[0] * alpha +
      select(p.steps > 0, p.gradient * node.getFloat("beta"), p.gradient);
  bool looksAhead =
      node.choose<bool>("mode", {{"standard", false}, {"nesterov", true}});
  Tensor step = looksAhead ? p.gradient + velocity * alpha : velocity;
  return {p.value - p.rate * step, velocity};
}

void addTrainingHandlers(HandlerTable &table) {
  table["ai.onnx.preview.training::Adagrad"] = optimiser(1, adagrad);
  table["ai.onnx.preview.training::Adam"] = optimiser(2, adam);
  table["ai.onnx.preview.training::Momentum"] = optimiser(1, momentum);
}

} // namespace plumb::onnx_import

// Handlers of ONNX's RNN, GRU and LSTM. Each direction becomes one op.

#include "Schemas.h"

#include "plumb/Import/Quantization.h"

using namespace mlir;

namespace plumb::onnx_import {
namespace {
/// An activation, and the defaults of the parameters that it takes.
struct ActivationInfo {
  StringRef name;
  Activation activation;
  std::optional<double> alpha, beta;
};
} // namespace

static const ActivationInfo &findActivation(Node &node, StringRef name) {
  using enum Activation;
  static constexpr ActivationInfo kActivations[] = {
      {"Affine", Affine, 1, 0},
      {"Elu", Elu, 1},
      {"HardSigmoid", HardSigmoid, 0.2, 0.5},
      {"LeakyRelu", LeakyRelu, 0.01},
      {"Relu", Relu},
      {"ScaledTanh", ScaledTanh, 1, 1},
      {"Sigmoid", Sigmoid},
      {"Softplus", Softplus},
      {"Softsign", Softsign},
      {"Tanh", Tanh},
      {"ThresholdedRelu", ThresholdedRelu, 1}};
  for (const ActivationInfo &info : kActivations)
    if (info.name.equals_insensitive(name))
      return info;
  node.builder.fail(Code::Unsupported, "the activation {0} is unsupported",
                    quote(name));
}

/// The activations of all directions. Each takes the next alpha and beta, if it
/// has such a parameter.
static SmallVector<Attribute> readActivations(Node &node, Cell kind,
                                              size_t directions) {
  size_t count = RecurrentOp::countActivations(kind);
  SmallVector<StringRef> names = node.getStrings("activations");
  if (names.empty())
    for (size_t index : llvm::seq(count * directions))
      names.push_back(kind != Cell::RNN && index % count == 0 ? "Sigmoid"
                                                              : "Tanh");
  // RNN's own default names two, whatever the direction.
  if (kind == Cell::RNN && names.size() == 2)
    names.truncate(directions);
  node.builder.require(names.size() == count * directions, {},
                       "expected {0} activations, but found {1}",
                       count * directions, names.size());

  ArrayRef<float> alphas = node.getFloats("activation_alpha");
  ArrayRef<float> betas = node.getFloats("activation_beta");
  auto take = [&](ArrayRef<float> &given, std::optional<double> fallback) {
    return node.builder.ops.getF32FloatAttr(fallback && !given.empty()
                                                ? given.consume_front()
                                                : float(fallback.value_or(0)));
  };
  return llvm::map_to_vector(names, [&](StringRef name) -> Attribute {
    const ActivationInfo &info = findActivation(node, name);
    return GateAttr::get(node.builder.getContext(), info.activation,
                         take(alphas, info.alpha), take(betas, info.beta));
  });
}

/// `x`, with the batch after the first axis.
static Tensor putBatchSecond(Node &node, Tensor x) {
  return node.getFlag("layout") ? moveAxis(x, 0, 1) : x;
}

/// What an input with a row for each of `count` directions has for one of them.
/// Null if it is absent.
static Tensor pickDirection(Node &node, StringRef name, int64_t rank,
                            int64_t direction, int64_t count) {
  Tensor x = node.find(name);
  if (!x)
    return {};
  x.requireRank(rank, quote(name));
  if (name.starts_with("initial"))
    x = putBatchSecond(node, x);
  node.builder.require(Condition::equal(x.extent(0), count), extentOf(x, 0),
                       "{0} must have {1} directions, but has {2}", quote(name),
                       count, x.extent(0));
  return getRow(x, direction);
}

/// The sum of ONNX's two biases, and the part that a GRU may keep out of it.
static std::pair<Tensor, Tensor> combineBiases(Node &node, Tensor both,
                                               const Extent &gates,
                                               const Extent &size) {
  Tensors halves = split(both, 0, {gates, gates});
  if (!node.getFlag("linear_before_reset"))
    return {halves[0] + halves[1], {}};
  Tensors parts = split(halves[1], 0, {gates - size, size});
  return {halves[0] + padAxis(parts[0], 0, 0, size), parts[1]};
}

static Tensors importDirection(Node &node, Cell kind, int64_t direction,
                               ArrayRef<bool> reversed,
                               ArrayRef<Attribute> activations) {
  TensorBuilder &builder = node.builder;
  Tensor x = putBatchSecond(node, node.input());
  auto pick = [&](StringRef name, int64_t rank) {
    return pickDirection(node, name, rank, direction, std::ssize(reversed));
  };
  auto pickOrZeros = [&](StringRef name, ArrayRef<Extent> shape) {
    Tensor given = pick(name, std::ssize(shape) + 1);
    return given ? given : broadcastTo(builder.scalar(x.element(), 0), shape);
  };
  // DynamicQuantizeLSTM has its matrices transposed, and as codes.
  auto pickMatrix = [&](const std::string &name) {
    Tensor matrix = pick(name, 3), scale = node.find(name + "_scale");
    if (!scale)
      return transpose(matrix, {1, 0});
    int64_t rank = scale.rank() == 2 ? 2 : 1;
    return dequantize(matrix, {pick(name + "_scale", rank),
                               pick(name + "_zero_point", rank)});
  };
  Tensor weight = pickMatrix("W"), recurrence = pickMatrix("R");
  Extent size = node.has("hidden_size") ? node.getInt("hidden_size")
                                        : recurrence.extent(0);
  builder.require(Condition::equal(size, recurrence.extent(0)),
                  extentOf(recurrence, 0),
                  "'hidden_size' is {0}, but 'R' is for a size of {1}", size,
                  recurrence.extent(0));
  Extent gates = size * RecurrentOp::countGates(kind);
  auto [bias, resetBias] =
      combineBiases(node, pickOrZeros("B", gates * 2), gates, size);
  Shape state = {x.extent(1), size};
  Tensor hidden = pickOrZeros("initial_h", state);
  Tensor cell = kind == Cell::LSTM ? pickOrZeros("initial_c", state) : Tensor();
  Tensor peepholes = pick("P", 2), lengths = node.find("sequence_lens");
  FloatAttr clip = node.has("clip")
                       ? builder.ops.getF32FloatAttr(node.getFloat("clip"))
                       : nullptr;

  Tensors results = builder.createAll<RecurrentOp>(
      cell ? 3 : 2, kind, x, weight, recurrence, bias, hidden, cell, peepholes,
      resetBias, lengths, builder.ops.getArrayAttr(activations), clip,
      reversed[direction], node.getFlag("input_forget"));
  // ONNX leaves the last state of an empty sequence open; runtimes give zeros.
  if (lengths)
    for (Tensor &last : llvm::drop_begin(results))
      last = select(unsqueeze(lengths, 1) > 0, last, 0);
  return results;
}

static Tensors importLayer(Node &node, Cell kind) {
  node.input().requireRank(3, "the input");
  auto reversed = node.choose<SmallVector<bool>>(
      "direction", {{"forward", {false}},
                    {"reverse", {true}},
                    {"bidirectional", {false, true}}});
  SmallVector<Attribute> all = readActivations(node, kind, reversed.size());
  size_t each = RecurrentOp::countActivations(kind);

  SmallVector<Tensors> parts(kind == Cell::LSTM ? 3 : 2);
  for (int64_t direction : llvm::seq(std::ssize(reversed))) {
    Tensors results =
        importDirection(node, kind, direction, reversed,
                        ArrayRef(all).slice(direction * each, each));
    for (auto [list, result] : llvm::zip(parts, results))
      list.push_back(unsqueeze(result, -3));
  }
  return llvm::map_to_vector<4>(parts, [&](const Tensors &directions) {
    Tensor joined = concat(directions, -3);
    return node.getFlag("layout") ? moveAxis(joined, -2, 0) : joined;
  });
}

void addRecurrentHandlers(HandlerTable &table) {
  table["GRU"] = [](Node &n) { return importLayer(n, Cell::GRU); };
  table["LSTM"] = [](Node &n) { return importLayer(n, Cell::LSTM); };
  declare(table, "com.microsoft::DynamicQuantizeLSTM",
          {"X:float W:int R:int B?:float sequence_lens?:int initial_h?:float "
           "initial_c?:float P?:float W_scale:float W_zero_point:int "
           "R_scale:float R_zero_point:int",
           "activations:strings activation_alpha:floats activation_beta:floats "
           "clip:float direction:string hidden_size:int input_forget:int",
           3},
          table.lookup("LSTM"));
  table["RNN"] = [](Node &n) { return importLayer(n, Cell::RNN); };
}

} // namespace plumb::onnx_import

// Handlers of the float ops that onnxruntime runs and ONNX lacks, other than
// attention and fused normalisations.

#include "Schemas.h"

#include "plumb/Import/Reduction.h"

using namespace mlir;

namespace plumb::onnx_import {

//===----------------------------------------------------------------------===//
// Ops that onnxruntime's optimisers write
//===----------------------------------------------------------------------===//

static Tensor addBias(Node &node) {
  Tensor x = node.input(), bias = node.optionalInput(1);
  return bias ? x + alongAxis(bias, x, -1) : x;
}

static Tensor quickGelu(Node &node) {
  return node.input() * sigmoid(node.input() * node.getFloat("alpha"));
}

/// The standard op `kind`, whose inputs and attributes `node` has as well.
static Tensor importAs(Node &node, StringRef kind) {
  return getHandlers().at(kind)(node).tensors.front();
}

/// Applies the node's `activation`. `get` gives its parameters by position.
static Tensor activate(Node &node, Tensor x, function_ref<double(size_t)> get) {
  using Formula = std::function<Tensor()>;
  return node.choose<Formula>(
      "activation",
      {{"", [&] { return x; }},
       {"Clip", [&] { return clamp(x, get(0), get(1)); }},
       {"Elu", [&] { return elu(x, get(0)); }},
       {"HardSigmoid", [&] { return clamp(x * get(0) + get(1), 0, 1); }},
       {"HardSwish", [&] { return x * clamp(x / 6 + 0.5, 0, 1); }},
       {"LeakyRelu", [&] { return leakyRelu(x, get(0)); }},
       {"Relu", [&] { return relu(x); }},
       {"Selu", [&] { return elu(x, get(0)) * get(2); }},
       {"Sigmoid", [&] { return sigmoid(x); }},
       {"Softplus", [&] { return softplus(x); }},
       {"Softsign", [&] { return softsign(x); }},
       {"Tanh", [&] { return tanh(x); }},
       {"ThresholdedRelu", [&] { return select(x > get(0), x, 0); }}})();
}

static Tensor fusedConv(Node &node) {
  Tensor y = importAs(node, "Conv");
  if (Tensor addend = node.find("Z"))
    y = y + broadcastTo(addend, y.shape());
  return activate(node, y, [&](size_t index) {
    auto all = node.get("activation_params").toDoubles("'activation_params'");
    node.builder.require(index < all.size(), {},
                         "'activation_params' is too short");
    return all[index];
  });
}

static Tensor fusedGemm(Node &node) {
  static constexpr std::array<StringRef, 3> kNames = {
      "activation_alpha", "activation_beta", "activation_gamma"};
  return activate(node, importAs(node, "Gemm"),
                  [&](size_t index) { return node.getFloat(kNames[index]); });
}

static Tensor fusedMatMul(Node &node) {
  auto factor = [&](const std::string &name) {
    Tensor x = node.get(name);
    // The rows of such a factor come before its batch.
    if (node.getFlag("transBatch" + name))
      x = moveAxis(x, 0, -2);
    return node.getFlag("trans" + name) && x.rank() > 1 ? moveAxis(x, -1, -2)
                                                        : x;
  };
  Tensor a = factor("A"), b = factor("B");
  return matmul(a, b) * node.getFloat("alpha");
}

//===----------------------------------------------------------------------===//
// Ops that ONNX had on trial, and that old exporters wrote
//===----------------------------------------------------------------------===//

static Tensor scaleImage(Node &node) {
  Tensor y = node.input() * node.getFloat("scale");
  Tensor bias = node.find("bias");
  return bias ? y + alongAxis(cast(bias, y.element()), y, 1) : y;
}

static Tensor crop(Node &node) {
  Tensor x = node.input();
  x.requireRank(4, "the input");
  Shape border(node.getInts("border")), sizes(node.getInts("scale"));
  node.builder.require(border.size() == 4 &&
                           (sizes.empty() || sizes.size() == 2),
                       {}, "'border' must have 4 entries, and any 'scale' 2");
  if (sizes.empty())
    sizes = {x.extent(2) - border[1] - border[3],
             x.extent(3) - border[0] - border[2]};
  return narrow(narrow(x, 2, border[1], sizes[0]), 3, border[0], sizes[1]);
}

static Tensor fillConstant(Node &node) {
  Tensor like = node.optionalInput(0);
  Shape shape = node.getFlag("input_as_shape") ? node.getExtents("input")
                : like                         ? like.shape()
                                               : Shape(node.getInts("shape"));
  llvm::append_range(shape, node.getInts("extra_shape"));
  return broadcastTo(cast(node.get("value"), node.getType("dtype")), shape);
}

static Results normalizeMeanAndVariance(Node &node) {
  if (node.version >= 9)
    return node.expand();
  Tensor x = node.input();
  Axes axes = x.axesFrom(node.getFlag("across_channels") ? 1 : 2);
  axes.push_back(0);
  Moments moments(x, axes);
  return node.getFlag("normalize_variance")
             ? moments.standardize(1e-18)
             : cast(moments.centered, x.element());
}

static void addTrialOps(HandlerTable &table) {
  Declaration twoFactors = {"X:float", "alpha:float beta:float"};
  declare(table, "Affine", {"X:float", "alpha:float=1.0 beta:float=0.0"},
          [](Node &n) {
            return n.input() * n.getFloat("alpha") + n.getFloat("beta");
          });
  declare(table, "ParametricSoftplus", twoFactors, [](Node &n) {
    return softplus(n.input() * n.getFloat("beta")) * n.getFloat("alpha");
  });
  declare(table, "ScaledTanh", twoFactors, [](Node &n) {
    return tanh(n.input() * n.getFloat("beta")) * n.getFloat("alpha");
  });
  declare(table, "Scale", {"input:float", "scale:float=1.0"}, scaleImage);
  declare(table, "ImageScaler", {"input:float", "scale:float=1.0 bias:floats"},
          scaleImage);
  declare(table, "ConstantFill",
          {"input?", "dtype:int=1 extra_shape:ints input_as_shape:int "
                     "shape:ints value:float=0.0"},
          fillConstant);
  declare(table, "Crop", {"input:float", "border:ints scale:ints"}, crop);
  declare(table, "DynamicSlice", {"data starts:int ends:int axes?:int"},
          [](Node &n) { return importAs(n, "Slice"); });
  // These two became standard later.
  declare(table, "ThresholdedRelu", {"X:float", "alpha:float=1.0"},
          table.lookup("ThresholdedRelu"));
  declare(table, "MeanVarianceNormalization",
          {"input:float", "across_channels:int normalize_variance:int=1"},
          normalizeMeanAndVariance);
}

void addContribHandlers(HandlerTable &table) {
  addTrialOps(table);
  declare(table, "com.microsoft::FusedConv",
          {"X:float W:float B?:float Z?:float",
           "auto_pad:string dilations:ints group:int=1 kernel_shape:ints "
           "pads:ints strides:ints activation:string activation_params:floats"},
          fusedConv);
  declare(table, "com.microsoft::FusedGemm",
          {"A:float B:float C?:float",
           "transA:int transB:int alpha:float=1.0 beta:float=1.0 "
           "activation:string activation_alpha:float activation_beta:float "
           "activation_gamma:float"},
          fusedGemm);
  declare(table, "com.microsoft::FusedMatMul",
          {"A:float B:float", "transA:int transB:int transBatchA:int "
                              "transBatchB:int alpha:float=1.0"},
          fusedMatMul);

  auto exact = [](Node &node) { return gelu(addBias(node)); };
  declare(table, "com.microsoft::Gelu", {"X:float"}, exact);
  declare(table, "com.microsoft::BiasGelu", {"A:float B:float"}, exact);
  declare(table, "com.microsoft::FastGelu", {"X:float bias?:float"},
          [](Node &node) { return geluByTanh(addBias(node)); });
  declare(table, "com.microsoft::QuickGelu", {"X:float", "alpha:float=1.702"},
          quickGelu);
}

} // namespace plumb::onnx_import

// Handlers of ONNX's reductions and matrix products.

#include "Node.h"

#include "plumb/Import/Reduction.h"

#include <cmath>

using namespace mlir;

namespace plumb::onnx_import {

using AxisList = ArrayRef<int64_t>;

static Tensor applyKeepDims(Node &node, Tensor reduced, AxisList axes) {
  return node.getFlag("keepdims") ? reduced : squeeze(reduced, axes);
}

static Handler reduction(std::function<Tensor(Tensor, AxisList)> formula) {
  return [formula = std::move(formula)](Node &node) {
    Tensor x = node.input();
    Axes axes = node.findIntegers("axes").value_or(Axes());
    if (axes.empty() && !node.getFlag("noop_with_empty_axes"))
      axes = x.axesFrom(0);
    return applyKeepDims(node, formula(x, axes), axes);
  };
}

static Handler reduction(ReduceKind kind) {
  return reduction(
      [=](Tensor x, AxisList axes) { return reduce(kind, x, axes); });
}

/// `x` as floats that are wide enough for a root or a logarithm of its sums.
static Tensor toReal(Tensor x) {
  return x.isFloat() ? widen(x) : cast(x, x.builder().ops.getF64Type());
}

static Tensor euclideanNorm(Tensor x, AxisList axes) {
  Tensor real = toReal(x);
  return cast(sqrt(sum(real * real, axes)), x.element());
}

static Tensor logSum(Tensor x, AxisList axes) {
  return cast(log(sum(toReal(x), axes)), x.element());
}

static Handler argReduction(ReduceKind kind) {
  return [=](Node &node) {
    int64_t axis = node.getInt("axis");
    Tensor index =
        argReduce(kind, node.input(), axis, node.getFlag("select_last_index"));
    return applyKeepDims(node, index, axis);
  };
}

static Handler accumulation(ReduceKind kind) {
  return [=](Node &node) {
    return accumulate(kind, node.input(),
                      toScalar(node.input(1)).toIntegers("'axis'").front(),
                      node.getFlag("exclusive"), node.getFlag("reverse"));
  };
}

/// Before opset 13, these ops treat all axes from `axis` on as one.
static Handler rowwise(Tensor (*formula)(Tensor, AxisList)) {
  return [=](Node &node) {
    Tensor x = node.input();
    int64_t axis = x.axis(node.getInt("axis"));
    if (node.version >= 13 || axis == x.rank() - 1)
      return formula(x, axis);
    return reshape(formula(flatten(x, axis), 1), x.shape());
  };
}

static Tensor hardmax(Tensor x, AxisList axes) {
  int64_t axis = axes.front();
  // An empty axis has no peak.
  Tensor filled = padAxis(x, axis, 0, 1 - min(x.extent(axis), 1));
  Tensor peak = squeeze(argReduce(ReduceKind::Max, filled, axis), axis);
  return cast(oneHot(peak, x.extent(axis), axis), x.element());
}

static Tensor scaleBy(Node &node, Tensor x, StringRef name) {
  float factor = node.getFloat(name);
  if (x.isFloat() || factor == std::floor(factor))
    return x * factor;
  node.builder.refuse(typeOf(x), "a fractional {0} is unsupported for integers",
                      quote(name));
}

static Tensor gemm(Node &node) {
  auto matrix = [&](size_t index, StringRef flag) {
    Tensor x = node.input(index);
    x.requireRank(2, "each factor");
    return node.getFlag(flag) ? transpose(x, {1, 0}) : x;
  };
  Tensor a = matrix(0, "transA"), b = matrix(1, "transB");
  Tensor y = scaleBy(node, matmul(a, b), "alpha");
  Tensor c = node.optionalInput(2);
  if (!c || node.getFloat("beta") == 0)
    return y;
  return y + broadcastTo(scaleBy(node, c, "beta"), y.shape());
}

void addReductionHandlers(HandlerTable &table) {
  table["ArgMax"] = argReduction(ReduceKind::Max);
  table["ArgMin"] = argReduction(ReduceKind::Min);
  table["CumProd"] = accumulation(ReduceKind::Product);
  table["CumSum"] = accumulation(ReduceKind::Sum);
  table["ReduceL1"] =
      reduction([](Tensor x, AxisList axes) { return sum(abs(x), axes); });
  table["ReduceL2"] = reduction(euclideanNorm);
  table["ReduceLogSum"] = reduction(logSum);
  table["ReduceLogSumExp"] = reduction(logSumExp);
  table["ReduceMax"] = reduction(ReduceKind::Max);
  table["ReduceMean"] = reduction(mean);
  table["ReduceMin"] = reduction(ReduceKind::Min);
  table["ReduceProd"] = reduction(ReduceKind::Product);
  table["ReduceSum"] = reduction(sum);
  table["ReduceSumSquare"] =
      reduction([](Tensor x, AxisList axes) { return sum(x * x, axes); });

  table["Hardmax"] = rowwise(hardmax);
  table["LogSoftmax"] = rowwise(logSoftmax);
  table["Softmax"] = rowwise(softmax);

  table["Einsum"] = [](Node &n) {
    return einsum(n.getString("equation"), n.allInputs());
  };
  table["Gemm"] = gemm;
  table["MatMul"] = [](Node &n) { return matmul(n.input(0), n.input(1)); };
}

} // namespace plumb::onnx_import

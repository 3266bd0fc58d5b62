// Handlers of ONNX's reductions and matrix products.

#include "Node.h"

#include "plumb/Import/Broadcast.h"
#include "plumb/Import/Reduction.h"
#include "plumb/Import/Serial.h"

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
    if (node.version < 29)
      x.requireRank(2, "each factor");
    else if (index == 1)
      x.requireRank(2, "the right factor");
    return node.getFlag(flag) && x.rank() > 1 ? moveAxis(x, -1, -2) : x;
  };
  Tensor a = matrix(0, "transA"), b = matrix(1, "transB");
  Tensor y = scaleBy(node, matmul(a, b), "alpha");
  Tensor c = node.optionalInput(2);
  if (!c || node.getFloat("beta") == 0)
    return y;
  return y + broadcastLike(scaleBy(node, c, "beta"), y);
}

/// One product for each group that is chosen. ONNX's own body would copy a
/// matrix for each choice.
static Tensor groupedMatMul(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor x = node.input(0), weights = node.input(1), choices = node.input(2);
  x.requireRank(2, "the input");
  weights.requireRank(3, "the stack of weights");
  choices.requireRank(2, "the table of groups");
  if (node.getFlag("transB"))
    weights = moveAxis(weights, -1, -2);
  builder.require(Condition::equal(x.extent(0), choices.extent(0)),
                  {extentOf(x, 0), extentOf(choices, 0)},
                  "there are {0} rows, but groups for {1}", x.extent(0),
                  choices.extent(0));
  builder.require(Condition::equal(x.extent(1), weights.extent(1)),
                  {extentOf(x, 1), extentOf(weights, 1)},
                  "the rows have {0} elements, but the weights take {1}",
                  x.extent(1), weights.extent(1));
  Extent groups = weights.extent(0), width = weights.extent(2);
  Tensor chosen = cast(ravel(choices), builder.ops.getI64Type());
  check((chosen >= 0) & (chosen < builder.extent(groups)),
        "a group's index is out of range");

  auto addGroup = [&](const Extent &group, ArrayRef<Tensor> old) {
    Tensor places = findTrue(equal(chosen, builder.extent(group)));
    auto multiply = [&] {
      Tensor rows = places / builder.extent(max(choices.extent(1), 1));
      Tensor y = matmul(gather(x, rows, 0), getRow(weights, group));
      return Tensors{scatter(old[0], places, y)};
    };
    return buildIf(builder.extent(places.extent(0)) > 0, multiply,
                   [&] { return Tensors(old); });
  };
  Tensor zeros =
      broadcastTo(builder.scalar(x.element(), 0), {chosen.extent(0), width});
  Tensor y = buildFor(groups, zeros, addGroup)[0];
  if (Tensor bias = node.optionalInput(3))
    y = y + gather(broadcastTo(bias, {groups, width}), chosen, 0);
  return reshapeAxes(y, 0, 1, choices.shape());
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
  table["GroupedMatMul"] = groupedMatMul;
  table["MatMul"] = [](Node &n) { return matmul(n.input(0), n.input(1)); };
}

} // namespace plumb::onnx_import

// Finds moving averages and dropout by their structure.

#include "Inference.h"

#include "Variables.h"

using namespace mlir;

namespace plumb::tf_import {

static bool is(Port port, std::initializer_list<StringRef> ops) {
  return port && port.node->is(ops);
}

/// An input of the node at `port`, past whatever only passes it on.
static Port getOperand(Port port, size_t index) {
  constexpr int kMaxSteps = 16;
  port = port.node->input(index);
  for (int step = 0;
       step < kMaxSteps &&
       is(port, {"Cast", "Identity", "ReadVariableOp", "RefSwitch", "Switch"});
       ++step)
    port = port.node->input(0);
  return port;
}

static void becomeIdentity(GraphNode &node, Port of) {
  node.op = "Identity";
  node.inputs = {of};
}

//===----------------------------------------------------------------------===//
// Batch norm
//===----------------------------------------------------------------------===//

/// Gets the port that computes a statistic, and its moving average.
using StatisticFn = function_ref<void(Port, Port)>;

static void findStatistic(Port statistic, Port variable, StatisticFn visit,
                          int depth = 0) {
  constexpr int kMaxDepth = 4;
  if (!statistic || depth > kMaxDepth)
    return;
  GraphNode &node = *statistic.node;
  // Each result of tf.nn.moments ends in a Squeeze.
  if (node.op.starts_with("FusedBatchNorm") || node.op == "Squeeze") {
    visit(statistic, variable);
  } else if (node.is({"Merge", "Mul"}) && node.inputs.size() == 2) {
    // Past a choice of mode, or the removal of Bessel's correction.
    for (size_t index : {0, 1})
      findStatistic(getOperand(statistic, index), variable, visit, depth + 1);
  }
}

/// Makes the normalisation that computes `statistic` use `variable` instead.
static void useMovingAverage(Port statistic, Port variable) {
  GraphNode &node = *statistic.node;
  if (node.op == "Squeeze")
    becomeIdentity(node, variable);
  else if (node.inputs.size() == 5 &&
           (statistic.index == 1 || statistic.index == 2))
    node.inputs[2 + statistic.index] = variable;
}

/// Matches `variable -= (variable - statistic) * rate`.
static void followUpdate(Port update, StatisticFn visit) {
  if (!is(update, {"AssignSub", "AssignSubVariableOp"}))
    return;
  Port variable = getOperand(update, 0), change = getOperand(update, 1);
  // A debiased average is kept in a further variable, which this one only
  // feeds.
  if (!variable || !isVariable(*variable.node) || !is(change, {"Mul"}) ||
      StringRef(variable.node->name).ends_with("/biased"))
    return;
  for (size_t index : {0, 1})
    if (Port gap = getOperand(change, index);
        is(gap, {"Sub"}) && getOperand(gap, 0) == variable)
      findStatistic(getOperand(gap, 1), variable, visit);
}

//===----------------------------------------------------------------------===//
// Dropout
//===----------------------------------------------------------------------===//

/// The uniform noise that `port` is, after at most `steps` shifts and scalings.
static Port findNoise(Port port, int steps) {
  if (is(port, {"RandomUniform", "StatelessRandomUniform",
                "StatelessRandomUniformV2"}))
    return port;
  if (steps == 0 || !is(port, {"Add", "AddV2", "Mul"}))
    return {};
  Port noise = findNoise(getOperand(port, 0), steps - 1);
  return noise ? noise : findNoise(getOperand(port, 1), steps - 1);
}

namespace {
/// Both ports are missing where there is no dropout.
struct Dropout {
  Port input, noise;
};
} // namespace

/// Matches `x / keep * mask` and `select(mask, x * scale, 0)`.
static Dropout matchDropout(Port result) {
  if (!is(result, {"Mul", "Select", "SelectV2"}))
    return {};
  bool selects = result.node->op != "Mul";
  Port scaled = result.node->input(selects ? 1 : 0);
  Port mask = getOperand(result, selects ? 0 : 1);
  if (!is(mask, {"Floor", "GreaterEqual"}) ||
      !is(scaled, {"Div", "Mul", "RealDiv"}))
    return {};
  Dropout found{scaled.node->input(0), findNoise(getOperand(mask, 0), 3)};
  return found.input && found.noise ? found : Dropout();
}

void rewriteForInference(Graph &graph) {
  for (GraphNode &node : graph.nodes) {
    followUpdate({&node}, useMovingAverage);
    if (Port input = matchDropout({&node}).input)
      becomeIdentity(node, input);
  }
}

void findTrainingNodes(Graph &graph, TrainingNodes &nodes) {
  for (GraphNode &node : graph.nodes) {
    followUpdate({&node}, [&](Port statistic, Port) {
      // A variance is the mean of something that was squared.
      Port mean = getOperand(statistic, 0);
      if (is(statistic, {"Squeeze"}) && is(mean, {"Mean"}) &&
          is(getOperand(mean, 0), {"Square", "SquaredDifference"}))
        nodes[statistic.node] = Training::BatchNorm;
    });
    if (Port noise = matchDropout({&node}).noise)
      nodes[noise.node] = Training::Dropout;
  }
}

} // namespace plumb::tf_import

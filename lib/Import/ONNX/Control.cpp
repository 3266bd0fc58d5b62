// Handlers of the ONNX ops that branch or loop.

#include "FlowNode.h"

#include <functional>

using namespace mlir;
using onnx::GraphProto;

namespace plumb::onnx_import {

static Data importIf(FlowNode &node, Rest rest) {
  auto path = [&](StringRef name) {
    return node.scope.importBranch(node.proto, node.getGraph(name), rest);
  };
  return node.scope.model.flow.branch(
      node.getTensor(0), [&] { return path("then_branch"); },
      [&] { return path("else_branch"); }, /*canSplit=*/!rest);
}

/// Drops the axes of extent 1 from `axis` on. An open extent gives two paths.
static Data squeezeFrom(FlowNode &node, Tensor x, int64_t axis, Rest rest) {
  if (axis == x.rank())
    return proceed(rest, {x});
  return node.scope.model.flow.branch(
      equal(node.builder.extent(x.extent(axis)), 1),
      [&] { return squeezeFrom(node, squeeze(x, axis), axis, rest); },
      [&] { return squeezeFrom(node, x, axis + 1, rest); }, /*canSplit=*/!rest);
}

static Data importSqueeze(FlowNode &node, Rest rest) {
  Tensor x = node.getTensor(0);
  std::optional<Axes> axes = node.findIntegers("axes");
  return axes ? proceed(rest, {squeeze(x, *axes)})
              : squeezeFrom(node, x, 0, rest);
}

//===----------------------------------------------------------------------===//
// What the loops share
//===----------------------------------------------------------------------===//

namespace {
/// The graph of a loop. Its first outputs are carried to the next iteration,
/// and the others are collected in sequences. `skipped` outputs come before
/// those that the node has.
class Body {
public:
  Body(FlowNode &node, size_t carried, size_t skipped = 0);

  /// `state`, and then room for `count` of each output that is collected.
  Data addRoom(Data state, const Extent &count) const;
  /// The carried outputs, and then the last sequences of `state` with the other
  /// outputs written at their `position`.
  Data step(const Data &arguments, const Data &state,
            function_ref<Extent(size_t)> position) const;
  /// The collected output `index` along a new first axis.
  Tensor stack(size_t index, const Sequence &sequence) const;

  FlowNode &node;
  GraphProto &graph;
  const size_t carried;
  /// The names of the outputs, which are empty for those that nothing needs.
  std::vector<std::string> names;
};
} // namespace

Body::Body(FlowNode &node, size_t carried, size_t skipped)
    : node(node), graph(node.getGraph("body")), carried(carried) {
  size_t needed = std::max(carried, skipped + node.countOutputs());
  node.builder.require(size_t(graph.output_size()) >= needed, {},
                       "the body must give {0} outputs, but gives {1}", needed,
                       graph.output_size());
  for (size_t index : llvm::seq(needed)) {
    bool isNeeded = index < carried ||
                    node.scope.needs(node.proto.output(int(index - skipped)));
    names.push_back(isNeeded ? graph.output(int(index)).name() : "");
    node.builder.require(!isNeeded || !names.back().empty(), {},
                         "the body's output {0} has no name", index);
  }
}

Data Body::addRoom(Data state, const Extent &count) const {
  TensorBuilder &builder = node.builder;
  for (size_t index : llvm::seq(carried, names.size())) {
    // A wrong guess only costs one more attempt at the body.
    Type element = findElementType(
        builder.getContext(),
        graph.output(int(index)).type().tensor_type().elem_type());
    state.emplace_back();
    if (!names[index].empty())
      state.back() = Sequence(createList(
          builder, count, element ? element : builder.ops.getF32Type()));
  }
  return state;
}

Data Body::step(const Data &arguments, const Data &state,
                function_ref<Extent(size_t)> position) const {
  Data outputs;
  try {
    outputs = node.scope.importGraph(graph, arguments, names, nullptr);
  } catch (const Divergence &divergence) {
    divergence.fail(node.builder);
  }
  for (auto [index, output, sequence] :
       llvm::enumerate(llvm::drop_begin(outputs, carried),
                       ArrayRef(state).take_back(names.size() - carried))) {
    node.builder.require(bool(output) == bool(sequence), {},
                         "the body's output {0} is absent", carried + index);
    if (output)
      output = sequence.elements->set(
          position(index), output.toTensor("an output of each iteration"));
  }
  return outputs;
}

Tensor Body::stack(size_t index, const Sequence &sequence) const {
  node.builder.require(!sequence.isMixed(), Code::RankMismatch,
                       "an output of each iteration must keep its rank");
  Tensor list = sequence.toList();
  // No iteration can run, so only the model can tell the shape.
  Shape declared;
  for (const auto &dim :
       graph.output(int(index)).type().tensor_type().shape().dim())
    declared.push_back(std::max<int64_t>(dim.dim_value(), 0));
  return listStack(shapeBlankList(list, declared));
}

/// A loop over the indices below `count`.
static Data repeat(FlowNode &node, const Extent &count, const Data &inits,
                   Flow::Step step) {
  TensorBuilder &builder = node.builder;
  auto test = [&](Tensor index, const Data &) {
    return index < builder.extent(count);
  };
  try {
    return node.scope.model.flow.loop(0, inits, test, step);
  } catch (const Divergence &divergence) {
    builder.fail(Code::RankMismatch,
                 "a state must keep its rank, but goes from {0} to {1}",
                 describeType(divergence.one), describeType(divergence.other));
  }
}

//===----------------------------------------------------------------------===//
// Loop
//===----------------------------------------------------------------------===//

namespace {
/// The state has a value for each output of the body, the condition first.
class Loop {
public:
  explicit Loop(FlowNode &node);
  Data import(Rest rest) const;

private:
  bool keepsCondition() const;
  Tensor test(Tensor index, const Data &state) const;
  Data step(const Extent &index, const Data &state) const;
  Data run(int64_t first, const Data &state) const;
  Data getOutputs(const Data &state) const;

  FlowNode &node;
  TensorBuilder &builder;
  Body body;
  Tensor always, condition, limit;
  /// The number of iterations, unless the body may end the loop.
  std::optional<Extent> count;
};
} // namespace

Loop::Loop(FlowNode &node)
    : node(node), builder(node.builder),
      body(node, std::max<size_t>(node.data.size(), 2) - 1, /*skipped=*/1),
      always(builder.scalar(builder.ops.getI1Type(), 1)),
      condition(node.findTensor(1)), limit(node.findTensor(0)) {
  condition = condition ? toScalar(condition) : always;
  if (!limit)
    return;
  limit = toScalar(limit);
  if (!keepsCondition())
    return;
  Tensor trips = select(condition, maximum(limit, 0), 0);
  count = measureExtent(trips, "the trip count");
  limit = builder.extent(*count);
}

/// Whether the body's condition is true, whatever else the loop carries.
bool Loop::keepsCondition() const {
  GraphProto &graph = body.graph;
  llvm::StringSet<> inputs;
  for (const onnx::ValueInfoProto &input : graph.input())
    inputs.insert(input.name());
  Schedule work =
      schedule(builder, *graph.mutable_node(), body.names.front(), inputs);
  auto hasGraph = [](const onnx::NodeProto *each) {
    return llvm::any_of(each->attribute(), [](auto &a) { return a.has_g(); });
  };
  if (llvm::any_of(work.nodes, hasGraph))
    return false;
  for (auto [index, input] : llvm::enumerate(graph.input()))
    if (index != 1 && work.needed.contains(input.name()))
      return false;
  Data arguments(body.carried + 1);
  arguments[1] = always;
  bool isTrue = false;
  tryAndDiscard(builder, [&] {
    Tensor next =
        node.scope.importGraph(graph, arguments, body.names.front(), nullptr)
            .front()
            .tensor;
    isTrue = next && getKnownTruth(next) == true;
  });
  return isTrue;
}

Tensor Loop::test(Tensor index, const Data &state) const {
  Tensor proceeds = state.front().tensor;
  if (!limit)
    return proceeds;
  Tensor remains = index < limit;
  return count ? remains : remains & proceeds;
}

Data Loop::step(const Extent &index, const Data &state) const {
  Data arguments = {builder.extent(index), always};
  llvm::append_range(arguments, ArrayRef(state).slice(1, body.carried - 1));
  Data next = body.step(arguments, state, [&](size_t output) {
    const Sequence &collected = *state[body.carried + output].elements;
    return count.value_or(0) == 0 ? collected.length() : index;
  });
  Tensor proceeds = next[0].toTensor("the body's condition");
  builder.require(proceeds && proceeds.element().isInteger(1),
                  Code::TypeMismatch, "the body's first output must be a bool");
  next[0] = count ? Datum() : toScalar(proceeds);
  return next;
}

Data Loop::run(int64_t first, const Data &state) const {
  return node.scope.model.flow.loop(first, state,
                                    std::bind_front(&Loop::test, this),
                                    std::bind_front(&Loop::step, this));
}

Data Loop::getOutputs(const Data &state) const {
  Data outputs(llvm::drop_begin(state));
  for (size_t index : llvm::seq(body.carried, body.names.size()))
    if (Datum &output = outputs[index - 1])
      output = body.stack(index, *output.elements);
  return outputs;
}

Data Loop::import(Rest rest) const {
  Data state = {count ? Datum() : condition};
  for (size_t index : llvm::seq<size_t>(2, body.carried + 1))
    state.push_back(node.getDatum(index));
  state = body.addRoom(state, count.value_or(0));
  std::optional<Data> last;
  try {
    last = run(0, state);
  } catch (const Divergence &) {
    node.scope.model.flow.countRetry();
  }
  if (last)
    return proceed(rest, getOutputs(*last));

  // A value has another rank after the first iteration, which is peeled off.
  auto enter = [&] {
    try {
      last = run(1, step(0, state));
    } catch (const Divergence &divergence) {
      builder.fail(Code::RankMismatch,
                   "a carried value must keep its rank after the first "
                   "iteration, but goes from {0} to {1}",
                   describeType(divergence.one),
                   describeType(divergence.other));
    }
    return proceed(rest, getOutputs(*last));
  };
  return node.scope.model.flow.branch(
      test(builder.extent(0), state), enter,
      [&] { return proceed(rest, getOutputs(state)); },
      /*canSplit=*/!rest);
}

//===----------------------------------------------------------------------===//
// Scan
//===----------------------------------------------------------------------===//

/// The list attribute `name`, or `count` zeros.
static Axes getEach(FlowNode &node, StringRef name, size_t count) {
  Axes values = node.findIntegers(name).value_or(Axes(count, 0));
  node.builder.require(values.size() == count, {},
                       "{0} must have {1} entries, but has {2}", quote(name),
                       count, values.size());
  return values;
}

/// The extent that all `tensors` have on their one of `axes`.
static Extent getCommonExtent(ArrayRef<Tensor> tensors, ArrayRef<int64_t> axes,
                              StringRef what) {
  Extent first = tensors.front().extent(axes.front());
  for (auto [x, axis] : llvm::zip(tensors, axes))
    x.builder().require(Condition::equal(x.extent(axis), first),
                        {tensors.front(), x},
                        "the inputs must have one {0}, but have {1} and {2}",
                        what, first, x.extent(axis));
  return first;
}

/// A slice without `axis`. No run takes one of an empty axis, but the body
/// needs its type.
static Tensor pick(Tensor x, int64_t axis, const Extent &index) {
  if (x.extent(axis) == 0)
    return squeeze(padAxis(x, axis, 0, 1), axis);
  return squeeze(narrow(x, axis, index, 1), axis);
}

static size_t countStates(FlowNode &node, size_t inputs) {
  int64_t scanned = node.getInt("num_scan_inputs");
  node.builder.require(scanned >= 1 && scanned <= int64_t(inputs), {},
                       "'num_scan_inputs' must be from 1 to {0}, but is {1}",
                       inputs, scanned);
  return inputs - scanned;
}

/// Scans `inputs`, which are the states and then the scanned tensors.
static Data scan(FlowNode &node, ArrayRef<Tensor> inputs) {
  Body body(node, countStates(node, inputs.size()));
  ArrayRef<Tensor> scanned = inputs.drop_front(body.carried);
  size_t collected = body.graph.output_size() - body.carried;
  Axes axes = getEach(node, "scan_input_axes", scanned.size());
  Axes reads =
      getEach(node, node.version < 9 ? "directions" : "scan_input_directions",
              scanned.size());
  Axes outputAxes = getEach(node, "scan_output_axes", collected);
  Axes writes = getEach(node, "scan_output_directions", collected);
  Extent count = getCommonExtent(scanned, axes, "length");

  Data outputs = repeat(
      node, count, body.addRoom(Data(inputs.take_front(body.carried)), count),
      [&](const Extent &index, const Data &state) {
        auto place = [&](int64_t isBackward) {
          return count == 0 ? count : isBackward ? count - 1 - index : index;
        };
        Data arguments(state.begin(), state.begin() + body.carried);
        for (auto [x, axis, direction] : llvm::zip(scanned, axes, reads))
          arguments.push_back(pick(x, axis, place(direction)));
        return body.step(arguments, state,
                         [&](size_t output) { return place(writes[output]); });
      });
  for (size_t index : llvm::seq(body.carried, outputs.size()))
    if (Datum &output = outputs[index])
      output = moveAxis(body.stack(index, *output.elements), 0,
                        outputAxes[index - body.carried]);
  return outputs;
}

/// Opset 8 scans each row of a batch, up to that row's own length.
static Data scanBatch(FlowNode &node, ArrayRef<Tensor> inputs) {
  Tensor lengths = node.findTensor(0);
  size_t states = countStates(node, inputs.size());
  Extent batch = getCommonExtent(inputs, Axes(inputs.size(), 0), "batch size");
  Extent longest = getCommonExtent(inputs.drop_front(states),
                                   Axes(inputs.size() - states, 1), "length");
  if (lengths)
    getCommonExtent({inputs.front(), lengths}, {0, 0}, "batch size");
  Body rows(node, /*carried=*/0);

  auto scanRow = [&](const Extent &row, Data state) {
    Extent length =
        lengths ? measureExtent(pick(lengths, 0, row), "a length") : longest;
    Tensors own;
    for (auto [index, x] : llvm::enumerate(inputs))
      own.push_back(index < states ? pick(x, 0, row)
                                   : narrow(pick(x, 0, row), 0, 0, length));
    Data outputs = scan(node, own);
    for (auto [index, sequence] : llvm::enumerate(state)) {
      if (!sequence)
        continue;
      Tensor x = outputs[index].toTensor("a state");
      if (index >= states)
        x = padAxis(x, 0, 0, longest - length);
      sequence = sequence.elements->set(batch == 0 ? batch : row, x);
    }
    return state;
  };
  Data outputs = repeat(node, batch, rows.addRoom({}, batch), scanRow);
  for (auto [index, output] : llvm::enumerate(outputs))
    if (output)
      output = rows.stack(index, *output.elements);
  return outputs;
}

static Data importScan(FlowNode &node) {
  Tensors inputs;
  for (size_t index : llvm::seq<size_t>(node.version < 9, node.data.size()))
    inputs.push_back(node.getTensor(index));
  return node.version < 9 ? scanBatch(node, inputs) : scan(node, inputs);
}

//===----------------------------------------------------------------------===//
// SequenceMap
//===----------------------------------------------------------------------===//

static Data importSequenceMap(FlowNode &node) {
  Body body(node, /*carried=*/0);
  Extent count = node.getSequence(0).length();
  for (const Datum &input : node.data)
    if (input.isSequence)
      node.builder.require(Condition::equal(input.elements->length(), count),
                           {node.builder.extent(0)},
                           "the sequences must have one length");
  if (count == 0)
    return body.addRoom({}, count);
  return repeat(node, count, body.addRoom({}, count),
                [&](const Extent &index, const Data &state) {
                  Data arguments = node.data;
                  for (Datum &argument : arguments)
                    if (argument.isSequence)
                      argument = argument.elements->at(index);
                  return body.step(arguments, state,
                                   [&](size_t) { return index; });
                });
}

void addControlHandlers(FlowHandlerTable &table) {
  table["If"] = importIf;
  table["Loop"] = [](FlowNode &node, Rest rest) {
    return Loop(node).import(rest);
  };
  table["Scan"] = onOnePath(importScan);
  table["SequenceMap"] = onOnePath(importSequenceMap);
  table["Squeeze"] = importSqueeze;
}

} // namespace plumb::onnx_import

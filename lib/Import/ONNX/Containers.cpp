// Handlers of the ONNX ops on sequences and optionals.

#include "FlowNode.h"

using namespace mlir;

namespace plumb::onnx_import {

//===----------------------------------------------------------------------===//
// Sequences
//===----------------------------------------------------------------------===//

/// The position that input `index` gives, counted from the start. It may be as
/// late as `last`, which is also the default.
static Extent getPosition(FlowNode &node, size_t index,
                          const Sequence &sequence, const Extent &last) {
  Tensor given = node.findTensor(index);
  Extent length = sequence.length();
  if (!given) {
    node.builder.require(Condition::atLeast(last, 0), {node.builder.extent(0)},
                         "the sequence is empty");
    return last;
  }
  Extent asked = measureExtent(given, "the position", Sign::Any);
  Extent position = asked + length * min(max(-asked, 0), 1);
  node.builder.require(
      Condition::atLeast(min(position, last - position), 0), {given},
      "{0} is outside the sequence{1}",
      asked.isConstant() ? "position " + asked.str() : "the position",
      length.isConstant() ? ", whose length is " + length.str() : "");
  return position;
}

static Datum importAt(FlowNode &node) {
  Sequence sequence = node.getSequence(0);
  return sequence.at(getPosition(node, 1, sequence, sequence.length() - 1));
}

static Datum importInsert(FlowNode &node) {
  Sequence sequence = node.getSequence(0);
  return sequence.insert(getPosition(node, 2, sequence, sequence.length()),
                         node.getTensor(1));
}

static Datum importErase(FlowNode &node) {
  Sequence sequence = node.getSequence(0);
  return sequence.erase(getPosition(node, 1, sequence, sequence.length() - 1));
}

static Datum importConstruct(FlowNode &node) {
  Tensors elements;
  for (size_t index : llvm::seq(node.data.size()))
    elements.push_back(node.getTensor(index));
  return Sequence(node.builder, elements.front().element(), elements);
}

static Datum importConcat(FlowNode &node) {
  Sequence sequence = node.getSequence(0);
  node.builder.require(Condition::atLeast(sequence.length(), 1),
                       {node.builder.extent(0)}, "the sequence is empty");
  return sequence.join(node.getInt("axis"), node.getFlag("new_axis"));
}

/// Parts of `size` along `axis`, of which the last may be shorter.
static Sequence splitEvenly(Tensor x, int64_t axis, const Extent &size) {
  TensorBuilder &builder = x.builder();
  builder.require(Condition::atLeast(size, 1), {x},
                  "the size of the parts must be positive");
  Extent total = x.extent(axis), count = ceilDiv(total, size);
  if (count * size == total)
    return Sequence(unstackToList(
        moveAxis(reshapeAxes(x, axis, 1, {count, size}), axis, 0)));
  Tensor each = builder.extent(size);
  return Sequence(splitToList(
      x, minimum(builder.extent(total) - builder.iota(count) * each, each),
      axis));
}

static Datum importSplit(FlowNode &node) {
  Tensor x = node.getTensor(0), sizes = node.findTensor(1);
  int64_t axis = x.axis(node.getInt("axis"));
  // PyTorch writes `unbind` with a 'split' of 1, and onnxruntime obliges.
  bool isSliced = !sizes || (sizes.rank() == 0 &&
                             findExtents(sizes, "'split'").front() == 1);
  if (isSliced && !node.getFlag("keepdims"))
    return Sequence(unstackToList(moveAxis(x, axis, 0)));
  if (!sizes || sizes.rank() == 0)
    return splitEvenly(x, axis, sizes ? measureExtent(sizes, "'split'") : 1);
  sizes.requireRank(1, "'split'");
  if (!isFoldable(llvm::cast<RankedTensorType>(Value(sizes).getType())))
    return Sequence(splitToList(x, sizes, axis));
  return Sequence(node.builder, x.element(),
                  split(x, axis, measureExtents(sizes, "'split'")));
}

//===----------------------------------------------------------------------===//
// Optionals
//===----------------------------------------------------------------------===//

static Datum importOptional(FlowNode &node) {
  if (!node.data.empty() && node.data.front())
    return node.data.front().wrap();
  TensorBuilder &builder = node.builder;
  builder.require(node.has("type"), {}, "an empty optional needs a 'type'");
  const onnx::TypeProto &type = node.findOwn("type")->tp();
  Datum empty = Sequence(
      builder, requireElementType(builder, getTensorProto(type).elem_type()));
  empty.isSequence = type.has_sequence_type();
  empty.isPresent = builder.scalar(builder.ops.getI1Type(), 0);
  return empty;
}

static Datum importHasElement(FlowNode &node) {
  Datum datum = node.data.empty() ? Datum() : node.data.front();
  if (datum.isPresent)
    return datum.isPresent;
  return node.builder.scalar(node.builder.ops.getI1Type(), datum ? 1 : 0);
}

void addContainerHandlers(FlowHandlerTable &table) {
  auto add = [&](StringRef op, Datum (*handler)(FlowNode &)) {
    table[op] = onOnePath([=](FlowNode &node) { return Data{handler(node)}; });
  };
  add("ConcatFromSequence", importConcat);
  add("Identity", [](FlowNode &n) { return n.getDatum(0); });
  add("Optional", importOptional);
  add("OptionalGetElement", [](FlowNode &n) { return n.getDatum(0).unwrap(); });
  add("OptionalHasElement", importHasElement);
  add("SequenceAt", importAt);
  add("SequenceConstruct", importConstruct);
  add("SequenceEmpty", [](FlowNode &n) -> Datum {
    return Sequence(n.builder, n.getType("dtype", n.builder.ops.getF32Type()));
  });
  add("SequenceErase", importErase);
  add("SequenceInsert", importInsert);
  add("SequenceLength", [](FlowNode &n) -> Datum {
    return n.builder.extent(n.getSequence(0).length());
  });
  add("SplitToSequence", importSplit);
}

} // namespace plumb::onnx_import

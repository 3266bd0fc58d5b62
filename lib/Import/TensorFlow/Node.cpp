// Checked access to a node's inputs and attributes.

#include "Node.h"

#include "TensorData.h"

using namespace mlir;

namespace plumb::tf_import {

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

Datum Node::datum(size_t index) const {
  builder.require(index < countInputs(), {},
                  "expected at least {0} inputs, but found {1}", index + 1,
                  countInputs());
  Port port = source.inputs[index];
  Datum datum = scope.evaluate(port);
  if (const auto *tensor = std::get_if<Tensor>(&datum); tensor && !*tensor)
    builder.fail(Code::Unsupported, "{0} has no output {1} that Plumb computes",
                 SourceNode{port.node->name, port.node->op}.str(), port.index);
  return datum;
}

Data Node::data(size_t first) const {
  Data all;
  for (size_t index = first; index < countInputs(); ++index)
    all.push_back(datum(index));
  return all;
}

Tensor Node::input(size_t index) const {
  return scope.model.builder.read(scope.model.toTensor(datum(index)));
}

Tensors Node::inputs(size_t spare) const {
  datum(spare);
  Tensors all;
  for (size_t index : llvm::seq(countInputs() - spare))
    all.push_back(input(index));
  return all;
}

Node Node::producer(size_t index) const {
  datum(index);
  Port port = skipIdentities(source.inputs[index]);
  return {scope, port ? *port.node : *source.inputs[index].node};
}

Shape Node::extents(size_t index, StringRef what, Sign sign) const {
  return measureExtents(input(index), what, sign);
}

template <typename List>
static auto getOnly(const Node &node, const List &list, StringRef what) {
  node.builder.require(list.size() == 1, {},
                       "{0} must be one number, but has {1}", what,
                       list.size());
  return list.front();
}

Extent Node::extent(size_t index, StringRef what, Sign sign) const {
  return getOnly(*this, extents(index, what, sign), what);
}

Axes Node::integers(size_t index, StringRef what) const {
  return input(index).toIntegers(what);
}

int64_t Node::integer(size_t index, StringRef what) const {
  return getOnly(*this, integers(index, what), what);
}

double Node::number(size_t index, StringRef what) const {
  return getOnly(*this, input(index).toDoubles(what), what);
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

using proto::AttrValue;

const AttrValue *Node::findAttribute(StringRef name, AttrValue::ValueCase kind,
                                     bool optional) const {
  const AttrValue *value = source.findAttribute(name);
  if (value && value->value_case() == AttrValue::VALUE_NOT_SET)
    value = nullptr;
  builder.require(value || optional, {}, "the attribute {0} is missing", name);
  builder.require(!value || value->value_case() == kind, {},
                  "the attribute {0} holds the wrong kind of value", name);
  return value;
}

int64_t Node::getInt(StringRef name, std::optional<int64_t> fallback) const {
  const AttrValue *value = findAttribute(name, AttrValue::kI, bool(fallback));
  return value ? value->i() : *fallback;
}

bool Node::getFlag(StringRef name, bool fallback) const {
  const AttrValue *value = findAttribute(name, AttrValue::kB, true);
  return value ? value->b() : fallback;
}

float Node::getFloat(StringRef name, std::optional<float> fallback) const {
  const AttrValue *value = findAttribute(name, AttrValue::kF, bool(fallback));
  return value ? value->f() : *fallback;
}

StringRef Node::getString(StringRef name,
                          std::optional<StringRef> fallback) const {
  const AttrValue *value = findAttribute(name, AttrValue::kS, bool(fallback));
  return value ? StringRef(value->s()) : *fallback;
}

Type Node::getType(StringRef name, proto::DataType fallback) const {
  const AttrValue *value =
      findAttribute(name, AttrValue::kType, fallback != proto::DT_INVALID);
  return getElementType(builder, value ? value->type() : fallback);
}

StringRef Node::getFunction(StringRef name) const {
  return findAttribute(name, AttrValue::kFunc, false)->func().name();
}

const AttrValue::List &Node::getList(StringRef name) const {
  const AttrValue *value = findAttribute(name, AttrValue::kList, true);
  return value ? value->list() : AttrValue::List::default_instance();
}

Axes Node::getInts(StringRef name) const {
  const auto &values = getList(name).i();
  return {values.begin(), values.end()};
}

} // namespace plumb::tf_import

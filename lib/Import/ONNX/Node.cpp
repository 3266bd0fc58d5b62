// Reads a node's inputs and attributes, with the help of ONNX's schemas.

#include "Node.h"

#include "Scope.h"

#include "onnx/defs/schema.h"

using namespace mlir;
using onnx::AttributeProto;

namespace plumb::onnx_import {

Node::Node(Scope &scope, onnx::NodeProto &proto, const onnx::OpSchema &schema,
           Tensors inputs)
    : builder(scope.model.builder), options(scope.model.builder.options),
      version(schema.since_version()), scope(scope), proto(proto),
      schema(schema), inputs(std::move(inputs)) {
  // ONNX refuses a deprecated op outright, but exporters wrote them.
  if (schema.deprecated()) {
    builder.require(proto.output_size() == 1 &&
                        proto.input_size() <= schema.max_input(),
                    {}, "there are too many inputs or outputs");
  } else {
    schema.Verify(proto);
  }
  checkInputTypes();
}

void Node::checkInputTypes() const {
  for (auto [index, input] : llvm::enumerate(inputs)) {
    const auto &formal = getFormal(schema.inputs(), index);
    if (input && !accepts(formal, getTypeCode(input.element())))
      builder.fail(typeOf(input),
                   "input {0} cannot be {1} in opset {2}, only {3}",
                   quote(formal.GetName()), getElementName(input.element()),
                   scope.opset, listAccepted(formal));
  }
}

Tensor Node::optionalInput(size_t index) const {
  return index < inputs.size() ? inputs[index] : Tensor();
}

Tensor Node::input(size_t index) const {
  Tensor tensor = optionalInput(index);
  builder.require(bool(tensor), {}, "input {0} is missing", index);
  return tensor;
}

ArrayRef<Tensor> Node::allInputs() const {
  for (size_t index : llvm::seq(inputs.size()))
    input(index);
  return inputs;
}

size_t Node::countOutputs() const { return proto.output_size(); }

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

AttributeProto *Node::findOwn(StringRef name) const {
  for (AttributeProto &attribute : *proto.mutable_attribute())
    if (attribute.name() == name)
      return &attribute;
  return nullptr;
}

const AttributeProto *Node::findAttribute(StringRef name, bool optional) const {
  if (const AttributeProto *own = findOwn(name))
    return own;
  auto formal = schema.attributes().find(name.str());
  if (formal != schema.attributes().end() &&
      formal->second.default_value.has_type())
    return &formal->second.default_value;
  builder.require(optional, {}, "the attribute {0} is missing", quote(name));
  return nullptr;
}

bool Node::has(StringRef name) const { return findOwn(name); }

int64_t Node::getInt(StringRef name, std::optional<int64_t> fallback) const {
  const AttributeProto *attribute = findAttribute(name, fallback.has_value());
  return attribute ? attribute->i() : *fallback;
}

float Node::getFloat(StringRef name, std::optional<float> fallback) const {
  const AttributeProto *attribute = findAttribute(name, fallback.has_value());
  return attribute ? attribute->f() : *fallback;
}

StringRef Node::getString(StringRef name,
                          std::optional<StringRef> fallback) const {
  const AttributeProto *attribute = findAttribute(name, fallback.has_value());
  return attribute ? attribute->s() : *fallback;
}

ArrayRef<int64_t> Node::getInts(StringRef name) const {
  const AttributeProto *list = findOwn(name);
  return list ? ArrayRef(list->ints().data(), list->ints_size())
              : ArrayRef<int64_t>();
}

ArrayRef<float> Node::getFloats(StringRef name) const {
  const AttributeProto *list = findOwn(name);
  return list ? ArrayRef(list->floats().data(), list->floats_size())
              : ArrayRef<float>();
}

SmallVector<StringRef> Node::getStrings(StringRef name) const {
  const AttributeProto *list = findOwn(name);
  return list ? llvm::to_vector_of<StringRef>(list->strings())
              : SmallVector<StringRef>();
}

Type Node::getType(StringRef name, Type fallback) const {
  if (fallback && !has(name))
    return fallback;
  return requireElementType(builder, getInt(name));
}

//===----------------------------------------------------------------------===//
// Attributes or inputs
//===----------------------------------------------------------------------===//

Tensor Node::find(StringRef name) const {
  for (auto [index, formal] : llvm::enumerate(schema.inputs()))
    if (formal.GetName() == name)
      return optionalInput(index);
  const AttributeProto *attribute = findAttribute(name, /*optional=*/true);
  if (!attribute)
    return {};
  if (attribute->type() == AttributeProto::SPARSE_TENSOR)
    return scope.readConstant(*findOwn(name)->mutable_sparse_tensor(),
                              proto.output(0));
  return attribute->type() == AttributeProto::TENSOR
             ? scope.readConstant(*findOwn(name)->mutable_t(), proto.output(0))
             : scope.model.reader.read(*attribute);
}

Tensor Node::get(StringRef name) const {
  Tensor tensor = find(name);
  builder.require(bool(tensor), {}, "{0} is missing", quote(name));
  return tensor;
}

std::optional<Shape> Node::findExtents(StringRef name) const {
  Tensor tensor = find(name);
  return tensor ? std::optional(measureExtents(tensor, quote(name)))
                : std::nullopt;
}

Shape Node::getExtents(StringRef name, Sign sign) const {
  return measureExtents(get(name), quote(name), sign);
}

std::optional<Axes> Node::findIntegers(StringRef name) const {
  Tensor tensor = find(name);
  return tensor ? std::optional(tensor.toIntegers(quote(name))) : std::nullopt;
}

Axes Node::getIntegers(StringRef name) const {
  return get(name).toIntegers(quote(name));
}

double Node::getNumber(StringRef name) const {
  return toScalar(get(name)).toDoubles(quote(name)).front();
}

//===----------------------------------------------------------------------===//
// Bodies
//===----------------------------------------------------------------------===//

/// The latest of `versions` that `opset` has, or else the first.
static int pickVersion(ArrayRef<int> versions, int opset) {
  const int *later = llvm::upper_bound(versions, opset);
  return later == versions.begin() ? *later : later[-1];
}

Tensors Node::expand() {
  onnx::FunctionProto body;
  if (schema.HasContextDependentFunction()) {
    std::vector<onnx::TypeProto> types;
    for (Tensor input : inputs)
      types.push_back(input ? getTypeProto(input) : onnx::TypeProto());
    builder.require(
        schema.BuildContextDependentFunction(
            onnx::FunctionBodyBuildContextImpl(proto, types), body,
            pickVersion(schema.context_dependent_function_opset_versions(),
                        scope.opset)),
        {}, "ONNX does not define the op for these inputs and attributes");
  } else {
    body = *schema.GetFunction(
        pickVersion(schema.function_opset_versions(), scope.opset));
  }
  for (const auto &[name, formal] : schema.attributes())
    if (formal.default_value.has_type())
      *body.add_attribute_proto() = formal.default_value;
  return llvm::map_to_vector<4>(
      scope.importCall(proto, std::move(body), Data(ArrayRef(inputs)),
                       /*isBuiltIn=*/true, nullptr),
      [](const Datum &output) { return output.tensor; });
}

} // namespace plumb::onnx_import

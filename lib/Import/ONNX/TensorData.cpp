// Turns `TensorProto`s into constants without copying their data twice.

#include "TensorData.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"
#include "plumb/Import/Options.h"
#include "plumb/Import/Quantization.h"
#include "plumb/Import/Serial.h"
#include "plumb/Support/Source.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using onnx::TensorProto;

namespace plumb::onnx_import {

static constexpr std::pair<int, StringLiteral> kElementTypes[] = {
    {TensorProto::FLOAT, "float32"},
    {TensorProto::INT64, "int64"},
    {TensorProto::BOOL, "bool"},
    {TensorProto::FLOAT16, "float16"},
    {TensorProto::BFLOAT16, "bfloat16"},
    {TensorProto::DOUBLE, "float64"},
    {TensorProto::INT8, "int8"},
    {TensorProto::INT16, "int16"},
    {TensorProto::INT32, "int32"},
    {TensorProto::UINT8, "uint8"},
    {TensorProto::UINT16, "uint16"},
    {TensorProto::UINT32, "uint32"},
    {TensorProto::UINT64, "uint64"},
    {TensorProto::FLOAT8E4M3FN, "float8_e4m3fn"},
    {TensorProto::FLOAT8E4M3FNUZ, "float8_e4m3fnuz"},
    {TensorProto::FLOAT8E5M2, "float8_e5m2"},
    {TensorProto::FLOAT8E5M2FNUZ, "float8_e5m2fnuz"},
    {TensorProto::FLOAT8E8M0, "float8_e8m0fnu"},
    {TensorProto::FLOAT4E2M1, "float4_e2m1fn"},
    {TensorProto::INT4, "int4"},
    {TensorProto::UINT4, "uint4"},
    {TensorProto::INT2, "int2"},
    {TensorProto::UINT2, "uint2"}};

Type findElementType(MLIRContext *context, int64_t code) {
  for (auto [known, name] : kElementTypes)
    if (known == code)
      return parseElementType(context, name);
  return {};
}

Type requireElementType(TensorBuilder &builder, int64_t code) {
  if (Type type = findElementType(builder.getContext(), code))
    return type;
  bool named =
      llvm::isInt<32>(code) && TensorProto::DataType_IsValid(int(code));
  builder.fail(Code::Unsupported, "the element type {0} is unsupported",
               named ? StringRef(TensorProto::DataType_Name(code)).lower()
                     : std::to_string(code));
}

int getTypeCode(Type element) {
  std::string wanted = getElementName(element);
  for (auto [code, name] : kElementTypes)
    if (name == wanted)
      return code;
  llvm_unreachable("ONNX has every element type of the dialect");
}

onnx::TypeProto getTypeProto(Tensor tensor) {
  onnx::TypeProto type;
  type.mutable_tensor_type()->set_elem_type(getTypeCode(tensor.element()));
  onnx::TensorShapeProto *shape = type.mutable_tensor_type()->mutable_shape();
  for (const Extent &extent : tensor.shape()) {
    onnx::TensorShapeProto::Dimension *dim = shape->add_dim();
    if (extent.isConstant())
      dim->set_dim_value(extent.getOffset());
  }
  return type;
}

std::string listAccepted(const Formal &formal) {
  SmallVector<StringRef> names;
  for (auto [code, name] : kElementTypes)
    if (accepts(formal, code))
      names.push_back(name);
  std::string last = names.empty() ? "no tensor" : names.pop_back_val().str();
  return names.empty() ? last : llvm::join(names, ", ") + " or " + last;
}

bool accepts(const Formal &formal, int code) {
  onnx::TypeProto type;
  type.mutable_tensor_type()->set_elem_type(code);
  return formal.GetTypes().contains(onnx::Utils::DataTypeUtils::ToType(type));
}

Tensor makeDense(Tensor values, Tensor indices, ArrayRef<Extent> shape) {
  TensorBuilder &builder = values.builder();
  Tensor zeros = broadcastTo(builder.scalar(values.element(), 0), shape);
  if (indices.rank() == 1) {
    zeros = ravel(zeros);
    indices = unsqueeze(indices, 1);
  }
  check((indices >= 0) & (indices < builder.extents(zeros.shape())),
        "an index lies outside the sparse tensor");
  return reshape(scatterND(zeros, indices, values), shape);
}

/// The low `width` bytes of each number. The numbers' own memory is freed.
template <typename Number>
static std::string takeBytes(google::protobuf::RepeatedField<Number> *field,
                             size_t width) {
  google::protobuf::RepeatedField<Number> numbers;
  numbers.Swap(field);
  std::string bytes;
  bytes.reserve(numbers.size() * width);
  for (const Number &number : numbers)
    bytes.append(reinterpret_cast<const char *>(&number), width);
  return bytes;
}

static std::string takeBytes(TensorProto &proto, size_t width) {
  if (proto.has_raw_data())
    return std::move(*proto.mutable_raw_data());
  switch (proto.data_type()) {
  case TensorProto::FLOAT:
    return takeBytes(proto.mutable_float_data(), width);
  case TensorProto::DOUBLE:
    return takeBytes(proto.mutable_double_data(), width);
  case TensorProto::INT64:
    return takeBytes(proto.mutable_int64_data(), width);
  case TensorProto::UINT32:
  case TensorProto::UINT64:
    return takeBytes(proto.mutable_uint64_data(), width);
  default:
    return takeBytes(proto.mutable_int32_data(), width);
  }
}

static size_t getWidth(RankedTensorType type) {
  return llvm::divideCeil(type.getElementTypeBitWidth(), 8);
}

Tensor TensorReader::read(TensorProto &proto, StringRef name) {
  RankedTensorType type =
      builder.makeType(Shape(proto.dims().begin(), proto.dims().end()),
                       requireElementType(builder, proto.data_type()));
  int64_t perByte = countPerByte(type.getElementType());
  if (perByte == 1)
    return readBytes(proto, type, name);

  // Rows stay rows if they end on a byte, so that they can be gathered packed.
  Shape shape = getShape(type), packed = shape;
  if (shape.empty() || mod(shape.back(), perByte) != 0)
    packed = {product(shape)};
  Extent count = std::exchange(packed.back(), ceilDiv(packed.back(), perByte));
  Type byte = builder.ops.getIntegerType(8, /*isSigned=*/false);
  Tensor bytes = readBytes(proto, builder.makeType(packed, byte), name);
  return reshape(unpack(bytes, type.getElementType(), count), shape);
}

Tensor TensorReader::readBytes(TensorProto &proto, RankedTensorType type,
                               StringRef name) {
  if (proto.data_location() == TensorProto::EXTERNAL) {
    auto [bytes, file] =
        external.map(proto, type.getNumElements() * getWidth(type));
    return builder.constant(type, name, bytes, file);
  }
  auto bytes = std::make_shared<std::string>(takeBytes(proto, getWidth(type)));
  return builder.constant(type, name, *bytes, bytes);
}

Tensor TensorReader::read(const onnx::AttributeProto &attribute) {
  TensorProto proto;
  switch (attribute.type()) {
  case onnx::AttributeProto::INT:
    proto.add_int64_data(attribute.i());
    break;
  case onnx::AttributeProto::FLOAT:
    proto.add_float_data(attribute.f());
    break;
  case onnx::AttributeProto::INTS:
    proto.add_dims(attribute.ints_size());
    *proto.mutable_int64_data() = attribute.ints();
    break;
  case onnx::AttributeProto::FLOATS:
    proto.add_dims(attribute.floats_size());
    *proto.mutable_float_data() = attribute.floats();
    break;
  default:
    builder.fail(Code::Unsupported, "the attribute {0} is unsupported",
                 quote(attribute.name()));
  }
  bool isFloat = attribute.type() == onnx::AttributeProto::FLOAT ||
                 attribute.type() == onnx::AttributeProto::FLOATS;
  proto.set_data_type(isFloat ? TensorProto::FLOAT : TensorProto::INT64);
  return read(proto, attribute.name());
}

} // namespace plumb::onnx_import

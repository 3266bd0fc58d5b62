// Reads TensorFlow's element types, shapes and constant tensors.

#include "TensorData.h"

#include "plumb/Import/Movement.h"

using namespace mlir;

namespace plumb::tf_import {

static StringRef getTypeName(proto::DataType type) {
  constexpr int kReferenceOffset = 100;
  switch (type % kReferenceOffset) {
  case proto::DT_HALF:
    return "f16";
  case proto::DT_BFLOAT16:
    return "bf16";
  case proto::DT_FLOAT:
    return "f32";
  case proto::DT_DOUBLE:
    return "f64";
  case proto::DT_BOOL:
    return "bool";
  case proto::DT_INT8:
  case proto::DT_QINT8:
    return "i8";
  case proto::DT_INT16:
  case proto::DT_QINT16:
    return "i16";
  case proto::DT_INT32:
  case proto::DT_QINT32:
    return "i32";
  case proto::DT_INT64:
    return "i64";
  case proto::DT_UINT8:
  case proto::DT_QUINT8:
    return "u8";
  case proto::DT_UINT16:
  case proto::DT_QUINT16:
    return "u16";
  case proto::DT_UINT32:
    return "u32";
  case proto::DT_UINT64:
    return "u64";
  default:
    return "";
  }
}

Type findElementType(MLIRContext *context, proto::DataType type) {
  StringRef name = getTypeName(type);
  return name.empty() ? Type() : parseElementType(context, name);
}

Type getElementType(TensorBuilder &builder, proto::DataType type) {
  if (Type element = findElementType(builder.getContext(), type))
    return element;
  builder.fail(Code::Unsupported, "the element type {0} is unsupported",
               proto::DataType_IsValid(type) ? proto::DataType_Name(type)
                                             : std::to_string(type));
}

std::optional<std::vector<InputExtent>>
readPartialShape(const proto::TensorShape &shape) {
  if (shape.unknown_rank())
    return std::nullopt;
  std::vector<InputExtent> extents;
  for (const proto::TensorShape::Dim &dim : shape.dim())
    extents.push_back(dim.size() < 0 ? InputExtent() : Extent(dim.size()));
  return extents;
}

Shape readShape(const proto::TensorShape &shape) {
  Shape extents;
  for (const proto::TensorShape::Dim &dim : shape.dim())
    extents.push_back(dim.size());
  return extents;
}

/// The bytes of the elements that `data` lists in the field for their type.
static std::string packListed(const proto::TensorData &data, Type element) {
  size_t width = llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
  auto pack = [&](const auto &values) {
    std::string bytes;
    for (auto value : values)
      bytes.append(reinterpret_cast<const char *>(&value), width);
    return bytes;
  };
  if (element.isF32())
    return pack(data.float_val());
  if (element.isF64())
    return pack(data.double_val());
  if (isa<FloatType>(element))
    return pack(data.half_val());
  if (element.isInteger(1))
    return pack(data.bool_val());
  if (element.isUnsignedInteger(64))
    return pack(data.uint64_val());
  if (element.isUnsignedInteger(32))
    return pack(data.uint32_val());
  return element.isInteger(64) ? pack(data.int64_val()) : pack(data.int_val());
}

Tensor readTensor(TensorBuilder &builder, const proto::TensorData &data,
                  StringRef name, std::shared_ptr<void> storage) {
  Type element = getElementType(builder, data.dtype());
  Shape shape = readShape(data.tensor_shape());
  RankedTensorType type = builder.makeType(shape, element);
  int64_t count = type.getNumElements();
  if (!data.tensor_content().empty() || count == 0)
    return builder.constant(type, name, data.tensor_content(),
                            std::move(storage));

  // The last listed element, or else zero, fills the rest of the tensor.
  std::string bytes = packListed(data, element);
  int64_t listed =
      std::ssize(bytes) / llvm::divideCeil(type.getElementTypeBitWidth(), 8);
  if (listed >= count)
    return builder.constant(type, name, bytes);
  if (listed == 0)
    return broadcastTo(builder.scalar(element, 0), shape);
  Tensor head =
      builder.constant(builder.makeType(Extent(listed), element), name, bytes);
  if (listed == 1)
    return broadcastTo(toScalar(head), shape);
  return reshape(pad(head, Extent(0), Extent(count - listed), PadMode::Edge),
                 shape);
}

} // namespace plumb::tf_import

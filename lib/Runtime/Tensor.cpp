// Sizes, spellings and element access for tensors.

#include "plumb/Runtime/Tensor.h"
#include "plumb/Runtime/Error.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

using namespace plumb::runtime;

namespace {
/// What a format does with its highest codes.
enum class Special : uint8_t { None, Infinity, LastIsNaN, NegativeZeroIsNaN };

struct ElementInfo {
  std::string_view name;
  int bits;
  // The rest describes floats of less than 32 bits.
  int exponentBits = 0, fractionBits = 0, bias = 0;
  Special special = Special::None;
};
} // namespace

static constexpr ElementInfo elementInfo[numElementTypes] = {
    {"bool", 8},
    {"i8", 8},
    {"i16", 16},
    {"i32", 32},
    {"i64", 64},
    {"u8", 8},
    {"u16", 16},
    {"u32", 32},
    {"u64", 64},
    {"f16", 16, 5, 10, 15, Special::Infinity},
    {"bf16", 16, 8, 7, 127, Special::Infinity},
    {"f32", 32},
    {"f64", 64},
    {"f8e4m3fn", 8, 4, 3, 7, Special::LastIsNaN},
    {"f8e4m3fnuz", 8, 4, 3, 8, Special::NegativeZeroIsNaN},
    {"f8e5m2", 8, 5, 2, 15, Special::Infinity},
    {"f8e5m2fnuz", 8, 5, 2, 16, Special::NegativeZeroIsNaN},
    {"f8e8m0fnu", 8, 8, 0, 127, Special::LastIsNaN},
    {"f4e2m1fn", 4, 2, 1, 1},
    {"i4", 4},
    {"u4", 4},
    {"i2", 2},
    {"u2", 2}};

static const ElementInfo &getInfo(ElementType type) {
  return elementInfo[static_cast<int>(type)];
}

std::string_view plumb::runtime::toString(ElementType type) {
  return getInfo(type).name;
}

std::optional<ElementType>
plumb::runtime::parseElementType(std::string_view name) {
  for (int i = 0; i < numElementTypes; ++i)
    if (elementInfo[i].name == name)
      return static_cast<ElementType>(i);
  return std::nullopt;
}

size_t plumb::runtime::byteSize(ElementType type) {
  return (getInfo(type).bits + 7) / 8;
}

bool plumb::runtime::isFloat(ElementType type) {
  return getInfo(type).exponentBits != 0 || type == ElementType::F32 ||
         type == ElementType::F64;
}

std::optional<size_t> plumb::runtime::byteSize(ElementType type, Shape shape) {
  // The strides of an empty tensor must not overflow either.
  int64_t size = byteSize(type);
  bool empty = false;
  for (int64_t extent : shape) {
    empty |= extent == 0;
    if (extent < 0 ||
        __builtin_mul_overflow(size, std::max<int64_t>(extent, 1), &size))
      return std::nullopt;
  }
  return empty ? 0 : size;
}

std::string plumb::runtime::toString(ElementType type, Shape shape) {
  std::string extents;
  for (int64_t extent : shape)
    extents += concat(extents.empty() ? "" : ",", extent);
  return concat(toString(type), "[", extents, "]");
}

size_t TensorView::numElements() const {
  size_t count = 1;
  for (int64_t extent : shape)
    count *= extent;
  return count;
}

Bytes TensorView::bytes() const {
  return {static_cast<const std::byte *>(data), numElements() * byteSize(type)};
}

static float widen(unsigned code, const ElementInfo &format) {
  unsigned signMask = 1U << (format.exponentBits + format.fractionBits);
  unsigned one = 1U << format.fractionBits, size = code & (signMask - 1);
  int exponent = int(size / one);
  // Without fraction bits there are no subnormal numbers.
  bool isSubnormal = exponent == 0 && one > 1;
  float magnitude =
      std::ldexp(float(size % one + (isSubnormal ? 0 : one)),
                 exponent + isSubnormal - format.bias - format.fractionBits);
  if (format.special == Special::Infinity && size >= signMask - one)
    magnitude = size % one ? NAN : INFINITY;
  if ((format.special == Special::LastIsNaN && size == signMask - 1) ||
      (format.special == Special::NegativeZeroIsNaN && code == signMask))
    return NAN;
  return code & signMask ? -magnitude : magnitude;
}

template <typename T>
static T load(const TensorView &tensor, size_t index) {
  T value;
  std::memcpy(&value, static_cast<const T *>(tensor.data) + index, sizeof(T));
  return value;
}

/// Calls `visit` with an element, in a C++ type that holds it exactly.
template <typename Visitor>
static auto visitElement(const TensorView &tensor, size_t index,
                         Visitor visit) {
  const ElementInfo &info = getInfo(tensor.type);
  int unused = 8 - info.bits;
  switch (tensor.type) {
  case ElementType::I8:
    return visit(load<int8_t>(tensor, index));
  case ElementType::I16:
    return visit(load<int16_t>(tensor, index));
  case ElementType::I32:
    return visit(load<int32_t>(tensor, index));
  case ElementType::I64:
    return visit(load<int64_t>(tensor, index));
  case ElementType::Bool:
  case ElementType::U8:
    return visit(load<uint8_t>(tensor, index));
  case ElementType::U16:
    return visit(load<uint16_t>(tensor, index));
  case ElementType::U32:
    return visit(load<uint32_t>(tensor, index));
  case ElementType::U64:
    return visit(load<uint64_t>(tensor, index));
  case ElementType::I4:
  case ElementType::I2:
    return visit(int8_t(load<uint8_t>(tensor, index) << unused) >> unused);
  case ElementType::U4:
  case ElementType::U2:
    return visit(load<uint8_t>(tensor, index) & (0xff >> unused));
  case ElementType::F32:
    return visit(load<float>(tensor, index));
  case ElementType::F64:
    return visit(load<double>(tensor, index));
  default:
    return visit(widen(isNarrow(tensor.type) ? load<uint8_t>(tensor, index)
                                             : load<uint16_t>(tensor, index),
                       info));
  }
}

double TensorView::valueAt(size_t index) const {
  return visitElement(*this, index, [](auto value) { return double(value); });
}

std::string TensorView::textAt(size_t index) const {
  if (type == ElementType::Bool)
    return valueAt(index) != 0 ? "true" : "false";
  return visitElement(*this, index, [](auto value) {
    char text[32];
    return std::string(text, std::to_chars(text, std::end(text), value).ptr);
  });
}

Tensor Tensor::allocate(ElementType type, Shape shape) {
  std::optional<size_t> size = byteSize(type, shape);
  if (!size)
    throw Error::input("a tensor cannot be ", toString(type, shape));
  return {type, {shape.begin(), shape.end()}, Buffer(*size)};
}

std::vector<NamedView>
plumb::runtime::viewsOf(std::span<const NamedTensor> tensors) {
  std::vector<NamedView> views;
  for (const auto &[name, tensor] : tensors)
    views.push_back({name, tensor.view()});
  return views;
}

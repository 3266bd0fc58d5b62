// Element types, and dense row-major tensors in memory.

#ifndef PLUMB_RUNTIME_TENSOR_H
#define PLUMB_RUNTIME_TENSOR_H

#include "plumb/Runtime/Buffer.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace plumb::runtime {

/// The numbers are those of the C API, so new types go last.
enum class ElementType {
  Bool,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F16,
  BF16,
  F32,
  F64,
  /// From here on an element takes one byte, and lies in its low bits.
  F8E4M3FN,
  F8E4M3FNUZ,
  F8E5M2,
  F8E5M2FNUZ,
  F8E8M0FNU,
  F4E2M1FN,
  I4,
  U4,
  I2,
  U2,
};
constexpr int numElementTypes = static_cast<int>(ElementType::U2) + 1;

/// "bool", "i8", "u64", "bf16" and so on.
std::string_view toString(ElementType type);
std::optional<ElementType> parseElementType(std::string_view name);
size_t byteSize(ElementType type);
bool isFloat(ElementType type);
/// Floats of up to 8 bits, and integers of 4 or 2.
inline bool isNarrow(ElementType type) { return type > ElementType::F64; }

using Shape = std::span<const int64_t>;

/// Nothing, if an extent is negative or the size does not fit in an int64_t.
std::optional<size_t> byteSize(ElementType type, Shape shape);

/// Spells a tensor's type, as in "f32[1,3,224,224]".
std::string toString(ElementType type, Shape shape);

/// Borrows a tensor's shape and data.
struct TensorView {
  ElementType type = ElementType::F32;
  Shape shape;
  const void *data = nullptr;

  size_t numElements() const;
  Bytes bytes() const;
  /// The element at a flat index. A 64-bit integer may be rounded.
  double valueAt(size_t index) const;
  /// The element at a flat index, as text that tells it from any other.
  std::string textAt(size_t index) const;
};

struct Tensor {
  /// Leaves the elements uninitialised.
  static Tensor allocate(ElementType type, Shape shape);

  TensorView view() const { return {type, shape, storage.data()}; }

  ElementType type = ElementType::F32;
  std::vector<int64_t> shape;
  /// May be larger than the elements need.
  Buffer storage;
};

struct NamedView {
  std::string_view name;
  TensorView tensor;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

std::vector<NamedView> viewsOf(std::span<const NamedTensor> tensors);

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_TENSOR_H

// The shapes and element types of `plumb` tensors.

#ifndef PLUMB_DIALECT_PLUMB_IR_TYPES_H
#define PLUMB_DIALECT_PLUMB_IR_TYPES_H

#include "plumb/Support/Extent.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace plumb {

inline constexpr int64_t kMaxRank = 16;
inline constexpr int64_t kMaxElements = int64_t(1) << 40;

/// The type with this shape. It has an encoding only if an extent is open.
mlir::RankedTensorType getTensorType(llvm::ArrayRef<Extent> shape,
                                     mlir::Type element);

Shape getShape(mlir::Type tensor);
inline Shape getShape(mlir::Value tensor) { return getShape(tensor.getType()); }
int64_t getRank(mlir::Value tensor);
mlir::Type getElementType(mlir::Value tensor);

/// A tensor's shape, or a list's length.
Shape getExtents(mlir::Type type);
mlir::Type withExtents(mlir::Type type, llvm::ArrayRef<Extent> extents);
/// Whether `withExtents` can turn one tensor or list type into the other.
bool differOnlyInExtents(mlir::Type lhs, mlir::Type rhs);

/// "float32", "uint8" or "bool": the names that users know from NumPy.
std::string getElementName(mlir::Type element);
/// "float32 1x3x224x224", or "list of 3 float32 ?x4".
std::string describeType(mlir::Type type);

enum class ElementClass : uint8_t {
  /// Numbers and booleans. No class has the narrow types.
  Ordered,
  Boolean,
  Float,
  /// Floats and integers, but not booleans.
  Number,
  /// Booleans and integers.
  Bits
};
bool isInClass(mlir::Type element, ElementClass accepted);

/// The types that are only moved and converted: floats of up to 8 bits, and
/// integers of 4 or 2.
bool isNarrow(mlir::Type element);

/// How many elements a byte of packed data holds; 1 from 8 bits on.
int64_t countPerByte(mlir::Type element);

/// `i32` and `i64`: the types of indices and of extents.
bool isIndexType(mlir::Type element);

/// Booleans and `ui` types: those that widen with zeros.
bool isUnsigned(mlir::Type element);

} // namespace plumb

#endif // PLUMB_DIALECT_PLUMB_IR_TYPES_H

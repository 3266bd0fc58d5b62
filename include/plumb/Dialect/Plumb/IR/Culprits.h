// What a broken requirement blames: an extent, the rank or the element type of
// each value involved. Trace.h follows these back to where they came from.

#ifndef PLUMB_DIALECT_PLUMB_IR_CULPRITS_H
#define PLUMB_DIALECT_PLUMB_IR_CULPRITS_H

#include "plumb/Support/Code.h"

#include "mlir/IR/Value.h"

#include <concepts>

namespace plumb {

struct Culprit {
  enum class Aspect : uint8_t { Shape, Extent, Count, Rank, ElementType };

  /// A bare value blames its whole shape.
  template <std::convertible_to<mlir::Value> T>
  Culprit(const T &value, Aspect aspect = Aspect::Shape, int64_t axis = 0)
      : value(value), aspect(aspect), axis(axis) {}

  mlir::Value value;
  Aspect aspect;
  /// May count from the end.
  int64_t axis;
};

inline Culprit extentOf(mlir::Value value, int64_t axis) {
  return {value, Culprit::Aspect::Extent, axis};
}
/// The number of elements.
inline Culprit countOf(mlir::Value value) {
  return {value, Culprit::Aspect::Count};
}
inline Culprit rankOf(mlir::Value value) {
  return {value, Culprit::Aspect::Rank};
}
inline Culprit typeOf(mlir::Value value) {
  return {value, Culprit::Aspect::ElementType};
}

/// The values at fault, or just the code of an error that blames none.
class Culprits : public llvm::SmallVector<Culprit, 3> {
public:
  Culprits() = default;
  Culprits(std::initializer_list<Culprit> all) : SmallVector(all) {}
  template <std::convertible_to<Culprit> T>
  Culprits(const T &only) : SmallVector({Culprit(only)}) {}
  Culprits(llvm::ArrayRef<mlir::Value> all)
      : SmallVector(all.begin(), all.end()) {}
  Culprits(Code code) : code(code) {}

  /// The code that was given, or else the one that the first culprit implies.
  Code getCode() const;

  std::optional<Code> code;
};

} // namespace plumb

#endif // PLUMB_DIALECT_PLUMB_IR_CULPRITS_H

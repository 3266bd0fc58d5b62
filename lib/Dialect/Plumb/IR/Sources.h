// One step back through the graph: the operands from which a value got an
// extent, its rank, its shape or its element type.

#ifndef PLUMB_LIB_DIALECT_PLUMB_IR_SOURCES_H
#define PLUMB_LIB_DIALECT_PLUMB_IR_SOURCES_H

#include "plumb/Dialect/Plumb/IR/Rule.h"

namespace plumb {

/// The shape of a tensor or of a list's elements, or nothing if it is unknown.
std::optional<Shape> findShape(mlir::Type type);

/// The text of one aspect of `type`: "224", "rank 4", "1x3" or "float32".
std::string describeAspect(mlir::Type type, Culprit::Aspect aspect,
                           int64_t axis);

struct Sources {
  /// None if the value sets the aspect itself.
  llvm::SmallVector<Culprit, 2> parts;
  /// " + " or " x ", if an extent joins several parts.
  llvm::StringRef joiner;
};

/// An axis must count from the start. `Count` is no aspect to follow.
Sources findSources(const Culprit &at);

/// The operands' extents from which the rule of `op` makes `condition`.
Culprits findCulprits(mlir::Operation *op, const Condition &condition);

/// What an op's attributes do along the axis of `at`, if it slides a window
/// there or pads it: "a window of 3x3 and strides [2, 2]". Otherwise empty.
std::string describeAttributes(const Culprit &at);

} // namespace plumb

#endif // PLUMB_LIB_DIALECT_PLUMB_IR_SOURCES_H

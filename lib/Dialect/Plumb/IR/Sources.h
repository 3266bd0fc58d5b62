// One step back through the graph: the operands from which a value got an
// extent, its rank, its shape or its element type.

#ifndef PLUMB_LIB_DIALECT_PLUMB_IR_SOURCES_H
#define PLUMB_LIB_DIALECT_PLUMB_IR_SOURCES_H

#include "plumb/Dialect/Plumb/IR/Culprits.h"
#include "plumb/Support/Extent.h"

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

/// Whether the op that gives `at` slides a window along its axis.
bool slidesWindow(const Culprit &at);

} // namespace plumb

#endif // PLUMB_LIB_DIALECT_PLUMB_IR_SOURCES_H

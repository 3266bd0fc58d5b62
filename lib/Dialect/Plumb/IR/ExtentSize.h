// Bounds on the formulas of extents. Their algebra recurses, and a model can
// double a formula's size with each node.

#ifndef PLUMB_LIB_DIALECT_PLUMB_IR_EXTENTSIZE_H
#define PLUMB_LIB_DIALECT_PLUMB_IR_EXTENTSIZE_H

#include "plumb/Support/Extent.h"

namespace plumb {

/// In symbols and operations, for an extent of a type.
inline constexpr int64_t kMaxExtentSize = 4096;
/// Shape arithmetic that would give more is left to run time.
inline constexpr int64_t kMaxFoldedExtentSize = 512;

/// The symbols and operations in `extent`, counted only until they pass
/// `bound`.
inline int64_t countAtoms(const Extent &extent, int64_t bound) {
  int64_t count = 0;
  for (const Term &term : extent.getTerms())
    for (const AtomRef &atom : term.factors) {
      if (++count > bound)
        return count;
      for (const Extent &operand : atom->operands)
        count += countAtoms(operand, bound - count);
    }
  return count;
}

inline bool isWithin(const Extent &extent, int64_t bound) {
  return countAtoms(extent, bound) <= bound;
}

} // namespace plumb

#endif // PLUMB_LIB_DIALECT_PLUMB_IR_EXTENTSIZE_H

// Finds the input sizes nearest to those given that meet a model's conditions,
// and the rule that such sizes follow.

#ifndef PLUMB_LIB_EXPLAIN_SIZESEARCH_H
#define PLUMB_LIB_EXPLAIN_SIZESEARCH_H

#include "Conditions.h"

namespace plumb {

/// An axis of an input, which the conditions know as `symbol`.
struct OpenAxis {
  std::string symbol;
  size_t input;
  size_t axis;
  int64_t given;
  /// The extent that the model fixes for it, if any.
  std::optional<int64_t> declared;
};

struct SizeSolution {
  /// One for each axis.
  std::vector<int64_t> sizes;
  /// If all axes that change get one size: "299 (it must be from 299 to 330)".
  std::string description;
};

/// Conditions on other symbols are taken to hold.
std::optional<SizeSolution>
findNearestSizes(llvm::ArrayRef<OpenAxis> axes,
                 llvm::ArrayRef<PlacedCondition> all);

} // namespace plumb

#endif // PLUMB_LIB_EXPLAIN_SIZESEARCH_H

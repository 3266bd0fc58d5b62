// Sorting, searching and scattering `Tensor`s. All indices that these give are
// `i64`.

#ifndef PLUMB_IMPORT_SERIAL_H
#define PLUMB_IMPORT_SERIAL_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

struct Selection {
  Tensor values, indices;
};

/// The `k` largest elements along `axis`, in order. Equal ones keep theirs.
Selection topK(Tensor x, const Extent &k, int64_t axis = -1,
               bool smallest = false);

/// A row of coordinates for each element that is not zero.
Tensor nonZero(Tensor x);

/// The positions of a vector's true elements.
Tensor findTrue(Tensor flags);

/// The groups of equal rows in a tensor. A row with a NaN equals no other.
struct Distinct {
  /// Where each group first occurs.
  Tensor firsts;
  /// Each row's group.
  Tensor numbers;
  /// How many rows each group has.
  Tensor counts;
};
/// The groups are `sorted` by their elements, or else in order of appearance.
Distinct findDistinct(Tensor x, bool sorted);

/// For each row of `queries`, the first equal one of `keys`, or their count.
Tensor lookUp(Tensor keys, Tensor queries);

/// Reverses the first `lengths` elements along `time`, for each index of
/// `batch`.
Tensor reverseWithin(Tensor x, Tensor lengths, int64_t batch, int64_t time);

/// See `plumb.nms`; the values are the scores. All but `boxes` and `scores`
/// have one element, of any type. Without a `sigma`, the suppression is hard.
Selection nonMaxSuppression(Tensor boxes, Tensor scores, Tensor limit,
                            Tensor iouThreshold, Tensor scoreThreshold,
                            Tensor sigma = {});

/// Writes `updates` to the rows of `x` that `indices`, of any shape, names.
/// With a `kind`, they are combined with what is there.
Tensor scatter(Tensor x, Tensor indices, Tensor updates,
               std::optional<ReduceKind> kind = std::nullopt);
/// The same, where the last axis of `indices` holds coordinates into the first
/// axes of `x`.
Tensor scatterND(Tensor x, Tensor indices, Tensor updates,
                 std::optional<ReduceKind> kind = std::nullopt);

/// The inverse of `gatherElements`.
Tensor scatterElements(Tensor x, Tensor indices, Tensor updates, int64_t axis,
                       std::optional<ReduceKind> kind = std::nullopt);

} // namespace plumb

#endif // PLUMB_IMPORT_SERIAL_H

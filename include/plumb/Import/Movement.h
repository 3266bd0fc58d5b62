// Reshaping, slicing and indexing `Tensor`s. Any axis may count from the end.

#ifndef PLUMB_IMPORT_MOVEMENT_H
#define PLUMB_IMPORT_MOVEMENT_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

/// NumPy's broadcast of two shapes, which `culprits` are blamed for.
Shape broadcastShapes(TensorBuilder &builder, llvm::ArrayRef<Extent> lhs,
                      llvm::ArrayRef<Extent> rhs,
                      llvm::ArrayRef<mlir::Value> culprits);
/// Adds leading axes to `x`, and repeats those of extent 1.
Tensor broadcastTo(Tensor x, llvm::ArrayRef<Extent> shape);
/// `vector`, which has an element for each index of `axis`, in the shape of
/// `x`.
Tensor alongAxis(Tensor vector, Tensor x, int64_t axis);

Tensor reshape(Tensor x, llvm::ArrayRef<Extent> shape);
/// One extent may be -1, and takes the elements that the others leave.
Tensor reshapeWithWildcard(Tensor x, Shape shape);
/// Replaces `count` axes from `first` on by `extents`.
Tensor reshapeAxes(Tensor x, int64_t first, int64_t count,
                   llvm::ArrayRef<Extent> extents);
/// The matrix whose rows are made of the first `rowAxes` axes.
Tensor flatten(Tensor x, int64_t rowAxes);
/// All elements of `x`, as a vector.
Tensor ravel(Tensor x);
/// The one element of `x`, at rank 0.
Tensor toScalar(Tensor x);
Tensor squeeze(Tensor x, llvm::ArrayRef<int64_t> axes);
/// Drops every axis of extent 1.
Tensor squeeze(Tensor x);
/// `axes` are those of the result.
Tensor unsqueeze(Tensor x, llvm::ArrayRef<int64_t> axes);

Tensor transpose(Tensor x, llvm::ArrayRef<int64_t> permutation);
Tensor moveAxis(Tensor x, int64_t from, int64_t to);

/// Python's `start:stop:step`. A bound beyond 2^62 is no bound.
struct SliceRange {
  static constexpr int64_t kUnbounded = int64_t(1) << 62;
  int64_t axis;
  Extent start, stop;
  int64_t step = 1;
};
/// `index`, plus `size` if it is negative. An unbounded one becomes -1 or
/// `size`.
Extent resolveIndex(const Extent &index, const Extent &size);
Tensor slice(Tensor x, llvm::ArrayRef<SliceRange> ranges);
/// The same for one axis, with `i64` scalars that only a run may know. Walking
/// backward, a start before the first element is moved to it.
Tensor sliceByData(Tensor x, int64_t axis, Tensor start, Tensor stop,
                   Tensor step);
/// `size` elements of an axis. They must exist: nothing is clamped.
Tensor narrow(Tensor x, int64_t axis, const Extent &start, const Extent &size);
/// What `x` has at one index of its first axis, without that axis.
Tensor getRow(Tensor x, const Extent &row);
/// `x` with `update` written over it, from `starts` on.
Tensor updateSlice(Tensor x, Tensor update, llvm::ArrayRef<Extent> starts);
Tensor reverse(Tensor x, llvm::ArrayRef<int64_t> axes);
Tensors split(Tensor x, int64_t axis, llvm::ArrayRef<Extent> sizes);
Tensor concat(llvm::ArrayRef<Tensor> parts, int64_t axis);
Tensor tile(Tensor x, llvm::ArrayRef<Extent> repeats);

/// A negative width crops. Without a `value`, the constant is zero.
Tensor pad(Tensor x, llvm::ArrayRef<Extent> low, llvm::ArrayRef<Extent> high,
           PadMode mode = PadMode::Constant, Tensor value = {});
Tensor padAxis(Tensor x, int64_t axis, const Extent &low, const Extent &high,
               Tensor value = {});

// Indices may count from the end, and one that is out of range fails the run.

/// `indices` into an axis of `x`, as `i64` that count from its start.
Tensor resolveIndices(Tensor indices, Tensor x, int64_t axis);

Tensor gather(Tensor x, Tensor indices, int64_t axis, int64_t batchRank = 0);
/// NumPy's `take_along_axis`.
Tensor gatherElements(Tensor x, Tensor indices, int64_t axis);
/// The last axis of `indices` holds coordinates into the axes after the batch.
Tensor gatherND(Tensor x, Tensor indices, int64_t batchRank);
/// `x` with the axes that those coordinates name merged into one, and the
/// positions along it.
std::pair<Tensor, Tensor> flattenCoordinates(Tensor x, Tensor indices,
                                             int64_t batchRank);

/// Whether each index of a new `axis`, of extent `depth`, equals `indices`.
Tensor oneHot(Tensor indices, const Extent &depth, int64_t axis);
/// The matrix of each element's column less its row.
Tensor diagonalOffsets(TensorBuilder &builder, const Extent &rows,
                       const Extent &columns);

/// How many steps of `delta` from `start` stay short of `limit`. All are
/// scalars.
Extent countRange(Tensor start, Tensor limit, Tensor delta);

} // namespace plumb

#endif // PLUMB_IMPORT_MOVEMENT_H

// Lists of tensors, which a `Tensor` can stand for.
//
// A list's type follows what is written to it, so a model need not declare the
// shape of the elements. Lengths and indices are extents: see `measureExtent`.
// An index that is out of range fails the run.

#ifndef PLUMB_IMPORT_LIST_H
#define PLUMB_IMPORT_LIST_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

/// A blank list: no element has been written, and their shape is unknown.
Tensor createList(TensorBuilder &builder, const Extent &length,
                  mlir::Type element);
/// If `list` is blank, makes its elements zeros of `shape`. Call this before a
/// read for which the model declares a whole shape.
Tensor shapeBlankList(Tensor list, llvm::ArrayRef<Extent> shape);
/// The slices of `x` along its first axis.
Tensor unstackToList(Tensor x);
/// The parts of `x` that have these `lengths` along `axis`.
Tensor splitToList(Tensor x, Tensor lengths, int64_t axis = 0);

/// Fails if `list` is a tensor.
ListType getListType(Tensor list);
Extent listLength(Tensor list);
/// `list` under a type that also allows elements of type `element`.
Tensor widenList(Tensor list, mlir::TensorType element);

Tensor listGet(Tensor list, const Extent &index);
/// With `grow`, an index beyond the end lengthens the list.
Tensor listSet(Tensor list, const Extent &index, Tensor value,
               bool grow = false);
Tensor listResize(Tensor list, const Extent &length);
Tensor listPush(Tensor list, Tensor value);
/// The shorter list, and its former last element.
std::pair<Tensor, Tensor> listPop(Tensor list);

/// Joins the elements along a new first axis.
Tensor listStack(Tensor list);
/// Joins the elements along their first axis. The second tensor has each
/// element's extent on that axis, as `i64`.
std::pair<Tensor, Tensor> listConcat(Tensor list);

} // namespace plumb

#endif // PLUMB_IMPORT_LIST_H

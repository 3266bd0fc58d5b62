// An ONNX sequence, in the cheapest form that can hold it.

#ifndef PLUMB_LIB_IMPORT_ONNX_SEQUENCE_H
#define PLUMB_LIB_IMPORT_ONNX_SEQUENCE_H

#include "plumb/Import/List.h"

namespace plumb::onnx_import {

/// Most sequences only pass a few tensors between nodes, so one whose elements
/// are known is a vector of them and costs a run nothing. Any other is a list.
/// A list has one rank, so a sequence that mixes ranks takes two: the flattened
/// elements, and their shapes.
///
/// A position counts from the start, and the caller has checked it.
class Sequence {
public:
  Sequence(TensorBuilder &builder, mlir::Type element,
           llvm::ArrayRef<Tensor> elements = {});
  /// With `shapes`, it is mixed; see `flatten`.
  explicit Sequence(Tensor list, Tensor shapes = {});

  TensorBuilder &builder() const { return *owner; }
  mlir::Type element() const { return elementType; }
  Extent length() const;
  bool isMixed() const;
  /// Nothing if it is mixed, or no element has been written.
  std::optional<int64_t> getRank() const;
  /// Whether it can hold no element of any shape yet.
  bool isBlank() const { return !getRank() && !isMixed(); }

  /// Refuses a sequence that is mixed.
  Tensor toList() const;
  /// A list of the elements as vectors, and a list of their shapes, each filled
  /// up with -1 to `width` extents.
  std::pair<Tensor, Tensor> flatten(int64_t width = kMaxRank) const;

  Tensor at(const Extent &position) const;
  /// Writes over an element, or appends one if `position` is the length.
  Sequence set(const Extent &position, Tensor value) const;
  Sequence insert(const Extent &position, Tensor value) const;
  Sequence erase(const Extent &position) const;
  /// Joins the elements along `axis`, which may be a new one.
  Tensor join(int64_t axis, bool isNewAxis) const;

private:
  struct Known;
  llvm::ArrayRef<Tensor> getElements() const;
  /// Applies `change` to each list, with the part of `value` that it stores.
  Sequence edit(Tensor value,
                llvm::function_ref<Tensor(Tensor, Tensor)> change) const;
  void requireElementType(Tensor value) const;

  TensorBuilder *owner;
  mlir::Type elementType;
  std::shared_ptr<Known> known;
  Tensor list, shapes;
};

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_SEQUENCE_H

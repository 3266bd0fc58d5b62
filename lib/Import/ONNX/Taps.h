// Reading a tensor between its elements, as a weighted sum of those nearby.

#ifndef PLUMB_LIB_IMPORT_ONNX_TAPS_H
#define PLUMB_LIB_IMPORT_ONNX_TAPS_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb::onnx_import {

/// The elements of one axis that make up each of some positions. Both tensors
/// are floats, and have the positions' shape after an axis for the taps.
struct Taps {
  /// The one element at each of `positions`, which are whole.
  static Taps exactly(Tensor positions);
  // A scalar `shrink` below 1 widens the kernel by its inverse, to at most
  // `limit` times its width.
  static Taps linear(Tensor positions, Tensor shrink = {},
                     const Extent &limit = 1);
  static Taps cubic(Tensor positions, double a, Tensor shrink = {},
                    const Extent &limit = 1);

  /// Takes the weight off those that lie outside an axis of `size`.
  void dropOutside(const Extent &size);
  /// The nearest elements within an axis of `size`, as `i64`.
  Tensor getIndices(const Extent &size) const;

  Tensor places, weights;
};

/// Taps into several axes that are merged into one.
struct JointTaps {
  /// Each combination of one tap from every axis. Their positions broadcast.
  JointTaps(llvm::ArrayRef<Taps> axes, llvm::ArrayRef<Extent> sizes);

  Tensor indices, weights;
};

/// The product, but 0 where the weight is, even if the value is not finite.
Tensor weigh(Tensor values, Tensor weights);

/// `extent`, as a scalar of the type that `like` has.
Tensor toReal(const Extent &extent, Tensor like);

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_TAPS_H

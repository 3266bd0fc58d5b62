// Between `Tensor`s of numbers and of the codes that stand for them.

#ifndef PLUMB_IMPORT_QUANTIZATION_H
#define PLUMB_IMPORT_QUANTIZATION_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

/// The scale and the zero point are each one element, a vector along `axis`, or
/// of the codes' rank. With a `block`, that many neighbours on `axis` share
/// one.
struct Coding {
  Tensor scale;
  /// Null for zero.
  Tensor zeroPoint = {};
  int64_t axis = 1;
  int64_t block = 0;
};

/// Divides in the scale's type. Without a zero point the codes are `fallback`.
Tensor quantize(Tensor x, const Coding &coding, mlir::Type fallback,
                bool saturate = false);

/// Has the scale's type.
Tensor dequantize(Tensor codes, const Coding &coding);

/// Integer codes less their zero point, which may be null, in `i32`. A matmul
/// or a convolution of two of these is computed from the codes themselves.
Tensor center(Tensor codes, Tensor zeroPoint, int64_t axis);

/// Sums of products as codes: `sums * (unit / coding.scale)`, in `f32`.
Tensor requantize(Tensor sums, Tensor unit, const Coding &coding,
                  mlir::Type fallback);

/// The coding in `ui8` that spans the elements of `x`, and zero.
Coding findCoding(Tensor x);

/// The first `count` elements that the bytes on the last axis hold.
Tensor unpack(Tensor bytes, mlir::Type element, const Extent &count);

} // namespace plumb

#endif // PLUMB_IMPORT_QUANTIZATION_H

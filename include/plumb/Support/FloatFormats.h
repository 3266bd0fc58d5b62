// Conversions between `f32` and the bits of any smaller float format, as
// integer arithmetic on scalars or vectors. The format's `fltSemantics` give
// the widths, the bias and the special values.

#ifndef PLUMB_SUPPORT_FLOATFORMATS_H
#define PLUMB_SUPPORT_FLOATFORMATS_H

#include "mlir/IR/Builders.h"

namespace plumb {

/// A unit attribute on a float op whose result must be rounded before it is
/// used, so that it cannot fuse into a sum.
inline constexpr llvm::StringLiteral kRoundedAttr = "plumb.rounded";

/// The `f32` for the low bits of `bits`, an integer of 8 or 16. It is exact.
mlir::Value decodeFloat(mlir::ImplicitLocOpBuilder &builder, mlir::Value bits,
                        mlir::FloatType format);

struct FloatEncoding {
  mlir::FloatType format;
  /// Whether what is out of range becomes the nearest number of the format,
  /// instead of its infinity or NaN. A format with neither always saturates,
  /// and turns NaN into zero.
  bool saturate = false;
  /// Only a format without fraction bits heeds this, and its halves round up.
  /// The others round to the nearest, halves to even.
  llvm::RoundingMode rounding = llvm::RoundingMode::NearestTiesToEven;
};

/// The bits for an `f32` or an `f64`, rounded once, in an `i8` or an `i16`.
mlir::Value encodeFloat(mlir::ImplicitLocOpBuilder &builder, mlir::Value number,
                        const FloatEncoding &encoding);

/// An `f64` as an `f32` whose last bit is set if any were lost. Rounding that
/// to a smaller format gives what rounding the `f64` would.
mlir::Value roundToOdd(mlir::ImplicitLocOpBuilder &builder, mlir::Value number);

/// `type`, a scalar or a vector, with another element type.
mlir::Type withElement(mlir::Type type, mlir::Type element);

} // namespace plumb

#endif // PLUMB_SUPPORT_FLOATFORMATS_H

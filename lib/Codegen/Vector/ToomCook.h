// The matrices of Winograd's minimal filtering, for any tile and window size.
//
// On one axis, `outputs` results of a window of `taps` weights g over the
// n = outputs + taps - 1 inputs d take n multiplications:
//
//   y = output * ((weight * g) . (input * d))
//
// A window with a stride is the sum of as many shorter ones without, each on
// its own phase of the inputs.

#ifndef PLUMB_LIB_CODEGEN_VECTOR_TOOMCOOK_H
#define PLUMB_LIB_CODEGEN_VECTOR_TOOMCOOK_H

#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace plumb::codegen {

struct ToomCook {
  /// More points than this would lose too many of a float's digits.
  static constexpr int64_t kMaxPoints = 6;

  /// `taps` must exceed `stride`, and each phase take at most `kMaxPoints`.
  ToomCook(int64_t outputs, int64_t taps, int64_t stride);
  static int64_t countPoints(int64_t outputs, int64_t taps, int64_t stride) {
    return (outputs - 1) * stride + taps;
  }

  /// As many as there are inputs.
  int64_t points;
  /// Row-major: points x points, points x taps, and outputs x points.
  llvm::SmallVector<float> input, weight, output;
};

} // namespace plumb::codegen

#endif // PLUMB_LIB_CODEGEN_VECTOR_TOOMCOOK_H

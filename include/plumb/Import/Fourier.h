// The discrete Fourier transform, in O(n log n) for any length, fixed or open.

#ifndef PLUMB_IMPORT_FOURIER_H
#define PLUMB_IMPORT_FOURIER_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

struct Complex {
  /// Applies a linear function to each part.
  Complex map(llvm::function_ref<Tensor(Tensor)> function) const {
    return {function(real), imaginary ? function(imaginary) : Tensor()};
  }

  /// Real numbers have a null imaginary part.
  Tensor real, imaginary;
};

/// Transforms the last axis. The result has both parts.
Complex fourier(const Complex &signal);
/// The inverse, which divides by the length.
Complex inverseFourier(const Complex &spectrum);

} // namespace plumb

#endif // PLUMB_IMPORT_FOURIER_H

// Random `Tensor`s, from the Philox 4x32 generator of Salmon et al. with 10
// rounds. Each block of four words depends only on a key and a counter, so
// drawing is elementwise arithmetic. The numbers are those of TensorFlow.

#ifndef PLUMB_IMPORT_RANDOM_H
#define PLUMB_IMPORT_RANDOM_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

/// Three `ui64` scalars.
struct Generator {
  /// Each `stream` of a seed has numbers of its own.
  static Generator fromSeed(TensorBuilder &builder, uint64_t seed,
                            uint64_t stream = 0);
  /// Mixes two `ui64` scalars, so that similar seeds give unrelated numbers.
  static Generator scramble(Tensor first, Tensor second);
  /// One that starts anew each time that a run gets here.
  static Generator fromEntropy(TensorBuilder &builder);

  Tensor key, counterLow, counterHigh;
};

/// `x` as `ui64`.
Tensor toBits(Tensor x);

/// Floats from 0 to below 1.
Tensor drawUniform(const Generator &generator, llvm::ArrayRef<Extent> shape,
                   mlir::Type element);
/// Floats with mean 0 and variance 1.
Tensor drawNormal(const Generator &generator, llvm::ArrayRef<Extent> shape,
                  mlir::Type element);
/// Integers from `low` to below `high`, which are scalars.
Tensor drawIntegers(const Generator &generator, llvm::ArrayRef<Extent> shape,
                    Tensor low, Tensor high);

} // namespace plumb

#endif // PLUMB_IMPORT_RANDOM_H

// A fixed length is split into small factors, each a matrix product. A large
// prime or an open length becomes a convolution whose length is a power of two.

#include "plumb/Import/Fourier.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"
#include "plumb/Import/Reduction.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace plumb {

/// The largest factor that is split off.
constexpr int64_t kMaxRadix = 32;
/// Up to here, a length without such a factor is one matrix product.
constexpr int64_t kMaxMatrix = 256;

/// The complex form of a `product` of reals. `rhs` has both parts.
static Complex multiply(const Complex &lhs, const Complex &rhs,
                        function_ref<Tensor(Tensor, Tensor)> product) {
  Complex z = rhs.map([&](Tensor part) { return product(lhs.real, part); });
  if (!lhs.imaginary)
    return z;
  return {z.real - product(lhs.imaginary, rhs.imaginary),
          z.imaginary + product(lhs.imaginary, rhs.real)};
}

static Complex operator*(const Complex &lhs, const Complex &rhs) {
  return multiply(lhs, rhs, [](Tensor a, Tensor b) { return a * b; });
}

static Complex conjugate(const Complex &z) {
  return {z.real, z.imaginary ? -z.imaginary : Tensor()};
}

static Complex reshape(const Complex &z, ArrayRef<Extent> shape) {
  return z.map([&](Tensor x) { return reshape(x, shape); });
}

/// `exp(-2 pi i * steps / period)` for integers, in the type of `like`.
static Complex turn(Tensor steps, const Extent &period, const Complex &like) {
  TensorBuilder &builder = steps.builder();
  Type wide = builder.ops.getF64Type(), element = like.real.element();
  Tensor whole = builder.extent(max(period, 1));
  Tensor angle =
      cast(steps % whole, wide) / cast(whole, wide) * (-2 * std::numbers::pi);
  return {cast(cos(angle), element), cast(sin(angle), element)};
}

/// The turns by each product of a row's and a column's index.
static Complex tabulateTurns(int64_t rows, int64_t columns, int64_t period,
                             const Complex &like) {
  TensorBuilder &builder = like.real.builder();
  Tensor steps = unsqueeze(builder.iota(rows), 1);
  return turn(steps * builder.iota(columns), period, like);
}

/// Cooley and Tukey's method, for `[rows, radix * rest]`.
static Complex transformByFactors(const Complex &z, int64_t radix,
                                  int64_t rest) {
  auto swap = [](Tensor x) { return transpose(x, {0, 2, 1}); };
  Shape shape = z.real.shape();
  Complex partial = fourier(reshape(z, {shape[0], radix, rest}).map(swap));
  partial = partial * tabulateTurns(rest, radix, radix * rest, z);
  return reshape(fourier(partial.map(swap)).map(swap), shape);
}

/// Stockham's method, for `[rows, 2^stages]`: each stage is the same gather.
static Complex transformInStages(const Complex &z, const Extent &stages) {
  TensorBuilder &builder = z.real.builder();
  Extent length = z.real.extent(1), half = floorDiv(length, 2);
  Tensor index = builder.iota(length);
  Complex turns = turn(index, length, z);
  auto stage = [&](const Extent &, ArrayRef<Tensor> old) {
    Tensor run = old[2], block = index / run, isOdd = block & 1;
    Tensor start = block / 2 * run, source = start + index % run;
    Complex sums = Complex{old[0], old[1]}.map([&](Tensor x) {
      Tensor second = gather(x, source + builder.extent(half), 1);
      return gather(x, source, 1) + select(isOdd > 0, -second, second);
    });
    Complex next =
        sums * turns.map([&](Tensor x) { return gather(x, start * isOdd, 0); });
    return Tensors{next.real, next.imaginary, run * 2};
  };
  Tensors last =
      buildFor(stages, {z.real, z.imaginary, builder.extent(1)}, stage);
  return {last[0], last[1]};
}

/// Bluestein's method, for `[rows, length]`: the product of two indices is half
/// of their squares, less the square of their difference.
static Complex transformByConvolution(const Complex &z) {
  TensorBuilder &builder = z.real.builder();
  Extent length = z.real.extent(1);
  SmallVector<double> exact;
  for (int bit : llvm::seq(llvm::Log2_64(kMaxElements) + 2))
    exact.push_back(std::ldexp(1, bit));
  Tensor powers = builder.vector(builder.ops.getI64Type(), exact);
  Tensor count =
      sum(cast(powers < builder.extent(length * 2 - 1), powers.element()), 0);
  Extent stages = measureExtent(count, "the number of stages");
  Extent size = measureExtent(gather(powers, count, 0), "the padded length");
  auto transform = [&](const Complex &x) {
    return size.isConstant() ? fourier(x) : transformInStages(x, stages);
  };

  Tensor index = builder.iota(size);
  Tensor distance = minimum(index, builder.extent(size) - index);
  Complex ring = turn(unsqueeze(distance * distance, 0), length * 2, z);
  auto cut = [&](Tensor x) { return narrow(x, 1, 0, length); };
  Complex chirp = ring.map(cut);
  Complex padded = (z * chirp).map(
      [&](Tensor x) { return padAxis(x, 1, 0, size - length); });
  Complex spectrum = transform(padded) * transform(conjugate(ring));
  Tensor scale = cast(builder.extent(size), z.real.element());
  return conjugate(transform(conjugate(spectrum))).map(cut) *
         chirp.map([&](Tensor x) { return x / scale; });
}

/// The factor of `length` that is nearest below its root, and no larger than
/// `kMaxRadix`.
static int64_t findRadix(int64_t length) {
  int64_t radix = std::min(kMaxRadix, int64_t(std::sqrt(double(length))));
  while (length % radix != 0)
    --radix;
  return radix;
}

static Complex transformRows(const Complex &z) {
  std::optional<int64_t> length = z.real.extent(1).getConstant();
  if (!length)
    return transformByConvolution(z);
  if (int64_t radix = *length > kMaxRadix * 2 ? findRadix(*length) : 1;
      radix > 1)
    return transformByFactors(z, radix, *length / radix);
  if (*length > kMaxMatrix)
    return transformByConvolution(z);
  return multiply(z, tabulateTurns(*length, *length, *length, z), matmul);
}

Complex fourier(const Complex &signal) {
  Complex rows = signal.map([](Tensor x) { return flatten(x, -1); });
  Complex spectrum = transformRows(rows);
  if (!signal.imaginary) {
    // A bin that mirrors itself is real. Rounding must not give it a phase.
    TensorBuilder &builder = rows.real.builder();
    Extent length = rows.real.extent(1);
    Tensor bin = builder.iota(length);
    Tensor isReal = equal(bin, 0) | equal(bin * 2, builder.extent(length));
    spectrum.imaginary = select(isReal, 0, spectrum.imaginary);
  }
  return reshape(spectrum, signal.real.shape());
}

Complex inverseFourier(const Complex &spectrum) {
  Tensor real = spectrum.real;
  Tensor length = cast(real.builder().extent(real.extent(-1)), real.element());
  return conjugate(fourier(conjugate(spectrum))).map([&](Tensor x) {
    return x / length;
  });
}

} // namespace plumb

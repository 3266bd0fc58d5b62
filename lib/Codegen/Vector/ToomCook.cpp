// Derives the matrices from Lagrange interpolation at fixed points, of which
// the last is infinity. Upstream has tables for three square sizes only.

#include "ToomCook.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <cmath>

using namespace llvm;

namespace plumb::codegen {

/// Sizes near 1 keep the coefficients small, and pairs of opposite sign make
/// many of them 0. All are exact in binary.
static SmallVector<double> getFinitePoints(int64_t count) {
  if (count == 5)
    return {0, 0.625, -0.625, 1.5, -1.5};
  SmallVector<double> points = {0, 1, -1, 2};
  points.truncate(count);
  return points;
}

/// The coefficients, lowest first, of the product of all (x - root).
static SmallVector<double> expand(ArrayRef<double> roots) {
  SmallVector<double> product = {1};
  for (double root : roots) {
    product.insert(product.begin(), 0);
    for (size_t power : seq(product.size() - 1))
      product[power] -= root * product[power + 1];
  }
  return product;
}

ToomCook::ToomCook(int64_t outputs, int64_t taps)
    : points(outputs + taps - 1), input(points * points), weight(points * taps),
      output(outputs * points) {
  SmallVector<double> finite = getFinitePoints(points - 1);
  for (auto [row, point] : enumerate(finite)) {
    SmallVector<double> others = finite;
    erase(others, point);
    copy(expand(others), input.begin() + row * points);
    double scale = 1;
    for (double other : others)
      scale *= point - other;
    for (int64_t tap : seq(taps))
      weight[row * taps + tap] = float(std::pow(point, tap) / scale);
    for (int64_t result : seq(outputs))
      output[result * points + row] = float(std::pow(point, result));
  }
  copy(expand(finite), input.end() - points);
  weight.back() = output.back() = 1;
}

} // namespace plumb::codegen

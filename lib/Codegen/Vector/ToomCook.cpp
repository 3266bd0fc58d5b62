// Derives the matrices from Lagrange interpolation at fixed points, of which
// the last is infinity. Upstream has tables for three square sizes only.

#include "ToomCook.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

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

ToomCook::ToomCook(int64_t outputs, int64_t taps, int64_t stride)
    : points(countPoints(outputs, taps, stride)), input(points * points),
      weight(points * taps), output(outputs * points) {
  int64_t row = 0;
  for (int64_t phase : seq(stride)) {
    int64_t length = divideCeilSigned(taps - phase, stride);
    // Each gives the coefficients of one multiplication, lowest first.
    auto addPoint = [&](ArrayRef<double> inputs, auto getWeight,
                        auto getShare) {
      for (auto [at, coefficient] : enumerate(inputs))
        input[row * points + int64_t(at) * stride + phase] = float(coefficient);
      for (int64_t tap : seq(length))
        weight[row * taps + tap * stride + phase] = float(getWeight(tap));
      for (int64_t result : seq(outputs))
        output[result * points + row] = float(getShare(result));
      ++row;
    };
    auto only = [](int64_t one) {
      return [=](int64_t at) { return at == one; };
    };
    if (length == 1) {
      for (SmallVector<double> unit = {1}; std::ssize(unit) <= outputs;
           unit.insert(unit.begin(), 0))
        addPoint(unit, only(0), only(std::ssize(unit) - 1));
      continue;
    }

    SmallVector<double> finite = getFinitePoints(outputs + length - 2);
    for (double point : finite) {
      SmallVector<double> others = finite;
      erase(others, point);
      double scale = 1;
      for (double other : others)
        scale *= point - other;
      addPoint(
          expand(others),
          [&](int64_t tap) { return std::pow(point, tap) / scale; },
          [&](int64_t result) { return std::pow(point, result); });
    }
    addPoint(expand(finite), only(length - 1), only(outputs - 1));
  }
}

} // namespace plumb::codegen

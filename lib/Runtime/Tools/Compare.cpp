// Finds where two tensors differ by more than a tolerance.

#include "plumb/Runtime/Tools/Compare.h"
#include "plumb/Runtime/Error.h"

#include <algorithm>
#include <cmath>
#include <cstring>

using namespace plumb::runtime;

static double largestFinite(const TensorView &tensor) {
  double largest = 0;
  for (size_t i = 0, e = tensor.numElements(); i < e; ++i)
    if (double value = tensor.valueAt(i); std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  return largest;
}

static std::string describeIndex(size_t flat, Shape shape) {
  std::string text;
  for (size_t axis = shape.size(); axis--; flat /= shape[axis])
    text.insert(0, concat(axis ? "," : "", flat % shape[axis]));
  return concat("[", text, "]");
}

std::optional<std::string>
plumb::runtime::findDifference(const TensorView &actual,
                               const TensorView &expected, double tolerance) {
  if (actual.type != expected.type ||
      !std::ranges::equal(actual.shape, expected.shape))
    return concat("got ", toString(actual.type, actual.shape), ", expected ",
                  toString(expected.type, expected.shape));

  bool exact = !isFloat(expected.type);
  double slack = exact ? 0 : largestFinite(expected) / 10;
  size_t size = byteSize(expected.type);
  Bytes actualBytes = actual.bytes(), expectedBytes = expected.bytes();
  auto agrees = [&](size_t i) {
    if (exact && isNarrow(expected.type))
      return actual.valueAt(i) == expected.valueAt(i);
    if (exact)
      return !std::memcmp(&actualBytes[i * size], &expectedBytes[i * size],
                          size);
    double got = actual.valueAt(i), wanted = expected.valueAt(i);
    if (!std::isfinite(got) || !std::isfinite(wanted))
      return got == wanted || (std::isnan(got) && std::isnan(wanted));
    return std::abs(got - wanted) <=
           tolerance * std::abs(wanted) + tolerance * slack;
  };

  size_t total = expected.numElements(), differing = 0, first = 0;
  for (size_t i = 0; i < total; ++i)
    if (!agrees(i) && differing++ == 0)
      first = i;
  if (!differing)
    return std::nullopt;
  return concat(differing, " of ", total, " elements differ, first at ",
                describeIndex(first, expected.shape), ": got ",
                actual.textAt(first), ", expected ", expected.textAt(first));
}

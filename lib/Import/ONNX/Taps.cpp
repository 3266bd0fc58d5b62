// The kernels of interpolation.

#include "Taps.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"

using namespace mlir;

namespace plumb::onnx_import {

Tensor toReal(const Extent &extent, Tensor like) {
  return cast(like.builder().extent(extent), like.element());
}

Tensor weigh(Tensor values, Tensor weights) {
  return select(equal(weights, 0), 0, values * weights);
}

Taps Taps::exactly(Tensor positions) {
  Tensor places = unsqueeze(positions, 0);
  return {places, broadcastTo(toReal(1, places), places.shape())};
}

/// The places within `radius` of each position, and their distances from it.
static std::pair<Tensor, Tensor> findNeighbours(Tensor positions,
                                                int64_t radius, Tensor shrink,
                                                const Extent &limit) {
  TensorBuilder &builder = positions.builder();
  Extent reach = radius;
  if (shrink) {
    Tensor most = toReal(limit * radius, shrink);
    Tensor wanted = ceil(radius / shrink);
    reach = measureExtent(
        cast(select(wanted < most, wanted, most), builder.ops.getI64Type()),
        "the kernel's width");
  }
  Tensor steps = builder.iota(reach * 2) - builder.extent(reach - 1);
  steps = reshapeAxes(steps, 1, 0, Shape(positions.rank(), 1));
  Tensor places = cast(steps, positions.element()) + floor(positions);
  Tensor distances = abs(places - positions);
  return {places, shrink ? distances * shrink : distances};
}

Taps Taps::linear(Tensor positions, Tensor shrink, const Extent &limit) {
  auto [places, distances] = findNeighbours(positions, 1, shrink, limit);
  return {places, relu(1 - distances)};
}

Taps Taps::cubic(Tensor positions, double a, Tensor shrink,
                 const Extent &limit) {
  auto [places, d] = findNeighbours(positions, 2, shrink, limit);
  Tensor near = (d * (a + 2) - (a + 3)) * d * d + 1;
  Tensor far = (((d - 5) * d + 8) * d - 4) * a;
  return {places, select(d < 1, near, select(d < 2, far, 0))};
}

void Taps::dropOutside(const Extent &size) {
  weights = select((places >= 0) & (places < toReal(size, places)), weights, 0);
}

Tensor Taps::getIndices(const Extent &size) const {
  TensorBuilder &builder = places.builder();
  // NaN, or a float beyond `i64`, would convert to any index.
  Tensor bounded = select(places > 0, minimum(places, kMaxElements), 0);
  return minimum(cast(bounded, builder.ops.getI64Type()),
                 builder.extent(size - 1));
}

JointTaps::JointTaps(ArrayRef<Taps> axes, ArrayRef<Extent> sizes)
    : indices(axes.front().getIndices(sizes.front())),
      weights(axes.front().weights) {
  auto merge = [](Tensor x) {
    return reshapeAxes(x, 0, 2, x.extent(0) * x.extent(1));
  };
  for (auto [taps, size] : llvm::drop_begin(llvm::zip_equal(axes, sizes))) {
    Tensor starts = unsqueeze(indices, 1) * indices.builder().extent(size);
    indices = merge(starts + taps.getIndices(size));
    weights = merge(unsqueeze(weights, 1) * taps.weights);
  }
}

} // namespace plumb::onnx_import

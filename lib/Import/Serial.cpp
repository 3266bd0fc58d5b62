// Sorting, searching and scattering.

#include "plumb/Import/Serial.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"
#include "plumb/Import/Reduction.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace plumb {

Selection topK(Tensor x, const Extent &k, int64_t axis, bool smallest) {
  Tensor rows = moveAxis(x, axis, -1);
  Tensor indices = x.builder().create<TopKOp>(rows, ArrayRef(k), smallest);
  Tensor values = gather(rows, indices, -1, x.rank() - 1);
  return {moveAxis(values, -1, axis), moveAxis(indices, -1, axis)};
}

Tensor nonZero(Tensor x) {
  TensorBuilder &builder = x.builder();
  return builder.createAll<NonZeroOp>(1, cast(x, builder.ops.getI1Type()),
                                      builder.makeSymbols("count", 1))[0];
}

Tensor findTrue(Tensor flags) { return squeeze(nonZero(flags), 1); }

static Tensor findOrder(Tensor vector) {
  return topK(vector, vector.extent(0), 0, /*smallest=*/true).indices;
}

/// The order of a matrix's rows, by one stable sort for each column.
static Tensor sortRows(Tensor matrix) {
  Extent width = matrix.extent(1);
  auto sortBy = [&](const Extent &step, ArrayRef<Tensor> order) {
    Tensor column = squeeze(narrow(matrix, 1, width - 1 - step, 1), 1);
    return Tensors{gather(order[0], findOrder(gather(column, order[0], 0)), 0)};
  };
  return buildFor(width, matrix.builder().iota(matrix.extent(0)), sortBy)[0];
}

Distinct findDistinct(Tensor x, bool sorted) {
  TensorBuilder &builder = x.builder();
  Extent count = x.extent(0);
  Tensor matrix = flatten(x, 1), places = builder.iota(count);
  if (x.element().isInteger(1))
    matrix = cast(matrix, builder.ops.getI8Type());
  Tensor order = sortRows(matrix), rows = gather(matrix, order, 0);
  Tensor differs = notEqual(rows, gather(rows, maximum(places - 1, 0), 0));
  Tensor isNew =
      squeeze(reduce(ReduceKind::Max, differs, 1), 1) | equal(places, 0);
  Tensor starts = findTrue(isNew);
  Tensor groups = accumulate(ReduceKind::Sum, cast(isNew, places.element()), 0,
                             /*exclusive=*/false, /*backward=*/false);
  Tensor ends = padAxis(starts, 0, -1, 1, builder.extent(count));
  Distinct all{gather(order, starts, 0), scatter(places, order, groups - 1),
               ends - starts};
  if (sorted)
    return all;
  Tensor byFirst = findOrder(all.firsts);
  Tensor ranks = scatter(byFirst, byFirst, builder.iota(byFirst.extent(0)));
  return {gather(all.firsts, byFirst, 0), gather(ranks, all.numbers, 0),
          gather(all.counts, byFirst, 0)};
}

Tensor lookUp(Tensor keys, Tensor queries) {
  Extent count = keys.extent(0);
  Distinct all = findDistinct(concat({keys, queries}, 0), /*sorted=*/true);
  Tensor groups = narrow(all.numbers, 0, count, queries.extent(0));
  return minimum(gather(all.firsts, groups, 0), keys.builder().extent(count));
}

Tensor reverseWithin(Tensor x, Tensor lengths, int64_t batch, int64_t time) {
  TensorBuilder &builder = x.builder();
  Axes order = x.axes({batch, time});
  for (int64_t axis : llvm::seq(x.rank()))
    if (!llvm::is_contained(order, axis))
      order.push_back(axis);
  lengths.requireRank(1, "the list of lengths");
  lengths = unsqueeze(cast(lengths, builder.ops.getI64Type()), 1);
  check((lengths >= 0) & (lengths <= builder.extent(x.extent(time))),
        "a sequence's length is negative, or beyond the number of steps");
  Tensor steps = builder.iota(x.extent(time));
  Tensor sources = select(steps < lengths, lengths - steps - 1, steps);
  return transpose(gather(transpose(x, order), sources, 1, 1),
                   invertPermutationVector(order));
}

Selection nonMaxSuppression(Tensor boxes, Tensor scores, Tensor limit,
                            Tensor iouThreshold, Tensor scoreThreshold,
                            Tensor sigma) {
  TensorBuilder &builder = boxes.builder();
  Tensor wide = widen(boxes);
  auto real = [&](Tensor x) { return cast(toScalar(x), wide.element()); };
  Tensors results = builder.createAll<NmsOp>(
      2, wide, cast(scores, wide.element()),
      cast(toScalar(limit), builder.ops.getI64Type()), real(iouThreshold),
      real(scoreThreshold),
      sigma ? real(sigma) : builder.scalar(wide.element(), 0),
      builder.makeSymbols("selected", 1));
  return {cast(results[1], scores.element()), results[0]};
}

Tensor scatter(Tensor x, Tensor indices, Tensor updates,
               std::optional<ReduceKind> kind) {
  TensorBuilder &builder = x.builder();
  int64_t rank = indices.rank();
  builder.require(updates.rank() >= rank, {rankOf(indices), rankOf(updates)},
                  "updates of shape {0} have too few axes for indices of shape "
                  "{1}",
                  toString(updates.shape()), toString(indices.shape()));
  for (int64_t axis : llvm::seq(rank))
    builder.require(
        Condition::equal(indices.extent(axis), updates.extent(axis)),
        {extentOf(indices, axis), extentOf(updates, axis)},
        "the indices and the updates must agree on axis {0}, but have {1} and "
        "{2}",
        axis, indices.extent(axis), updates.extent(axis));
  Extent count = product(indices.shape());
  return builder.create<ScatterOp>(
      kind ? ReduceKindAttr::get(builder.getContext(), *kind) : nullptr, x,
      reshape(indices, count), reshapeAxes(updates, 0, rank, count));
}

Tensor scatterND(Tensor x, Tensor indices, Tensor updates,
                 std::optional<ReduceKind> kind) {
  auto [rows, positions] = flattenCoordinates(x, indices, 0);
  return reshape(scatter(rows, positions, updates, kind), x.shape());
}

Tensor scatterElements(Tensor x, Tensor indices, Tensor updates, int64_t axis,
                       std::optional<ReduceKind> kind) {
  TensorBuilder &builder = x.builder();
  axis = x.axis(axis);
  indices.requireRank(x.rank(), "the tensor of indices");
  Tensor positions = builder.extent(0);
  for (int64_t other : llvm::seq(x.rank())) {
    if (other != axis)
      builder.require(
          Condition::atLeast(x.extent(other), indices.extent(other)),
          {extentOf(x, other), extentOf(indices, other)},
          "the indices have {0} elements on axis {1}, but the input only {2}",
          indices.extent(other), other, x.extent(other));
    Tensor coordinate = other == axis
                            ? resolveIndices(indices, x, axis)
                            : builder.create<IotaOp>(indices.shape(), other);
    positions = positions * builder.extent(x.extent(other)) + coordinate;
  }
  return reshape(scatter(ravel(x), positions, updates, kind), x.shape());
}

} // namespace plumb

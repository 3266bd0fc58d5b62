// Reductions, normalisations and the matrix product.

#include "plumb/Import/Reduction.h"

#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"

using namespace mlir;

namespace plumb {

Tensor reduce(ReduceKind kind, Tensor x, ArrayRef<int64_t> axes) {
  Axes sorted = x.axes(axes);
  llvm::sort(sorted);
  return x.builder().create<ReduceOp>(kind, x, sorted);
}

Tensor sum(Tensor x, ArrayRef<int64_t> axes) {
  return cast(reduce(ReduceKind::Sum, widen(x), axes), x.element());
}

Tensor mean(Tensor x, ArrayRef<int64_t> axes) {
  Extent count = 1;
  for (int64_t axis : axes)
    count *= x.extent(axis);
  Tensor total = sum(widen(x), axes);
  return cast(total / cast(x.builder().extent(count), total.element()),
              x.element());
}

Tensor logSumExp(Tensor x, ArrayRef<int64_t> axes) {
  Tensor real = x.isFloat() ? widen(x) : cast(x, x.builder().ops.getF64Type());
  Tensor peak = reduce(ReduceKind::Max, real, axes);
  // Taking an infinite peak from itself would give NaN.
  peak = select(abs(peak) < std::numeric_limits<double>::infinity(), peak, 0);
  return cast(log(sum(exp(real - peak), axes)) + peak, x.element());
}

Tensor argReduce(ReduceKind kind, Tensor x, int64_t axis, bool last) {
  return x.builder().create<ArgReduceOp>(kind, x, x.axis(axis), last);
}

Tensor accumulate(ReduceKind kind, Tensor x, int64_t axis, bool exclusive,
                  bool backward) {
  auto orient = [&](Tensor y) { return backward ? reverse(y, axis) : y; };
  Tensor terms = orient(widen(x));
  if (exclusive)
    terms = padAxis(
        terms, axis, 1, -1,
        x.builder().scalar(terms.element(), kind == ReduceKind::Sum ? 0 : 1));
  Tensor totals = x.builder().create<ScanOp>(kind, terms, x.axis(axis));
  return cast(orient(totals), x.element());
}

static Tensor subtractPeak(Tensor x, ArrayRef<int64_t> axes) {
  return x - reduce(ReduceKind::Max, x, axes);
}

Tensor softmax(Tensor x, ArrayRef<int64_t> axes) {
  Tensor weights = exp(subtractPeak(widen(x), axes));
  return cast(weights / sum(weights, axes), x.element());
}

Tensor logSoftmax(Tensor x, ArrayRef<int64_t> axes) {
  Tensor shifted = subtractPeak(widen(x), axes);
  return cast(shifted - log(sum(exp(shifted), axes)), x.element());
}

Moments::Moments(Tensor x, ArrayRef<int64_t> axes) : element(x.element()) {
  Tensor wide = widen(x);
  mean = plumb::mean(wide, axes);
  centered = wide - mean;
  variance = plumb::mean(centered * centered, axes);
}

Tensor Moments::deviation(double epsilon) const {
  return sqrt(variance + epsilon);
}

Tensor Moments::standardize(double epsilon) const {
  return cast(centered * (1 / deviation(epsilon)), element);
}

Tensor batchNorm(Tensor x, int64_t axis, Tensor gamma, Tensor beta, Tensor mean,
                 Tensor variance, double epsilon) {
  Type wide = x.element().isF64() ? x.element() : x.builder().ops.getF32Type();
  for (Tensor *vector : {&gamma, &beta, &mean, &variance}) {
    // Checked here, where the error can still name the vector's own node.
    alongAxis(*vector, x, axis);
    *vector = cast(*vector, wide);
  }
  Tensor scale = gamma / sqrt(variance + epsilon);
  Tensor shift = beta - mean * scale;
  Tensor scaled = x * alongAxis(cast(scale, x.element()), x, axis);
  return scaled + alongAxis(cast(shift, x.element()), x, axis);
}

Tensor matmul(Tensor lhs, Tensor rhs) {
  TensorBuilder &builder = lhs.builder();
  builder.require(lhs.rank() > 0 && rhs.rank() > 0, {rankOf(lhs), rankOf(rhs)},
                  "a matrix product cannot take a scalar");
  if (rhs.rank() == 1)
    return squeeze(matmul(lhs, unsqueeze(rhs, 1)), -1);
  if (lhs.rank() == 1)
    return squeeze(matmul(unsqueeze(lhs, 0), rhs), -2);

  Shape left = lhs.shape(), right = rhs.shape();
  ArrayRef<Extent> rightBatch = ArrayRef(right).drop_back(2);
  Shape batch = broadcastShapes(builder, ArrayRef(left).drop_back(2),
                                rightBatch, {lhs, rhs});
  auto batched = [&](Tensor x) {
    Shape shape = batch;
    shape.append({x.extent(-2), x.extent(-1)});
    return broadcastTo(x, shape);
  };
  // A right operand that the whole batch shares stays one matrix.
  bool shared = product(rightBatch) == 1;
  lhs = batched(lhs);
  rhs = shared ? reshape(rhs, ArrayRef(right).take_back(2)) : batched(rhs);
  return cast(builder.create<MatMulOp>(lhs, rhs), lhs.element());
}

} // namespace plumb

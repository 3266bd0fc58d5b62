// Lines scales and zero points up with their codes.

#include "plumb/Import/Quantization.h"

#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"
#include "plumb/Import/Reduction.h"

using namespace mlir;

namespace plumb {

static Tensor lineUp(Tensor parameter, Tensor x, const Coding &coding) {
  Shape shape(x.rank(), 1);
  if (product(parameter.shape()) == 1)
    return reshape(parameter, shape);
  if (coding.block != 0 || parameter.rank() != 1)
    return parameter;
  shape[x.axis(coding.axis)] = parameter.extent(0);
  return reshape(parameter, shape);
}

template <typename Op, typename... Args>
static Tensor applyCoding(Tensor x, const Coding &coding, Type codes,
                          Args... args) {
  TensorBuilder &builder = x.builder();
  Tensor scale = lineUp(coding.scale, x, coding);
  Tensor zeroPoint =
      lineUp(coding.zeroPoint ? coding.zeroPoint : builder.scalar(codes, 0), x,
             coding);
  Axes blocks(x.rank(), 1);
  if (coding.block != 0)
    blocks[x.axis(coding.axis)] = coding.block;
  return builder.create<Op>(x, scale, zeroPoint, blocks, args...);
}

Tensor quantize(Tensor x, const Coding &coding, Type fallback, bool saturate) {
  return applyCoding<QuantizeOp>(cast(x, coding.scale.element()), coding,
                                 fallback, saturate);
}

Tensor dequantize(Tensor codes, const Coding &coding) {
  return applyCoding<DequantizeOp>(codes, coding, codes.element());
}

Tensor center(Tensor codes, Tensor zeroPoint, int64_t axis) {
  TensorBuilder &builder = codes.builder();
  return dequantize(
      codes, {builder.scalar(builder.ops.getI32Type(), 1), zeroPoint, axis});
}

Tensor requantize(Tensor sums, Tensor unit, const Coding &coding,
                  Type fallback) {
  Type f32 = sums.builder().ops.getF32Type();
  Tensor factor = cast(unit, f32) / cast(coding.scale, f32);
  return quantize(
      cast(sums, f32) * broadcastTo(factor, sums.shape()),
      {sums.builder().scalar(f32, 1), coding.zeroPoint, coding.axis}, fallback);
}

Coding findCoding(Tensor x) {
  Axes all = x.axesFrom(0);
  Tensor high = maximum(toScalar(reduce(ReduceKind::Max, x, all)), 0);
  Tensor low = minimum(toScalar(reduce(ReduceKind::Min, x, all)), 0);
  Tensor scale = select(equal(high, low), 1, (high - low) / UINT8_MAX);
  return {scale,
          quantize(-low, {scale},
                   x.builder().ops.getIntegerType(8, /*isSigned=*/false))};
}

Tensor unpack(Tensor bytes, Type element, const Extent &count) {
  if (element != bytes.element())
    bytes = bytes.builder().create<UnpackOp>(bytes, element);
  return narrow(bytes, -1, 0, count);
}

} // namespace plumb

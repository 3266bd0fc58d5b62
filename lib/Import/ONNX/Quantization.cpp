// Handlers of ONNX's quantised ops, and of those that onnxruntime's quantisers
// write.

#include "Schemas.h"
#include "Window.h"

#include "plumb/Import/Quantization.h"
#include "plumb/Import/Reduction.h"

using namespace mlir;

namespace plumb::onnx_import {

static Type getUnsigned(Node &node, int64_t width = 8) {
  return node.builder.ops.getIntegerType(width, /*isSigned=*/false);
}

/// A scale, and the zero point that follows it among the inputs.
static Coding getCoding(Node &node, size_t scale, int64_t axis = 1) {
  return {node.input(scale), node.optionalInput(scale + 1), axis};
}

/// The numbers of an input that its scale and its zero point follow.
static Tensor getNumbers(Node &node, size_t index) {
  return dequantize(node.input(index), getCoding(node, index + 1));
}

//===----------------------------------------------------------------------===//
// QuantizeLinear and DequantizeLinear
//===----------------------------------------------------------------------===//

/// A type attribute, for which 0 means none.
static Type findType(Node &node, StringRef name) {
  return node.getInt(name, 0) != 0 ? node.getType(name) : Type();
}

static Coding readCoding(Node &node) {
  Coding coding = getCoding(node, 1, node.getInt("axis", 1));
  coding.block = node.getInt("block_size", 0);
  node.builder.require(coding.block != 0 || coding.scale.rank() <= 1 ||
                           product(coding.scale.shape()) == 1,
                       rankOf(coding.scale),
                       "without 'block_size' the scale must be a scalar or a "
                       "vector, but is {0}",
                       toString(coding.scale.shape()));
  return coding;
}

static Tensor quantizeLinear(Node &node) {
  Coding coding = readCoding(node);
  Type precision = findType(node, "precision");
  if (!precision)
    precision = coding.scale.element();
  if (!isInClass(precision, ElementClass::Float))
    precision = precision.isInteger(32) ? Type(node.builder.ops.getF64Type())
                                        : node.builder.ops.getF32Type();
  coding.scale = cast(coding.scale, precision);

  Type stated = findType(node, "output_dtype");
  Type codes = coding.zeroPoint ? coding.zeroPoint.element()
               : stated         ? stated
                                : getUnsigned(node);
  if (stated && stated != codes)
    node.builder.fail(typeOf(coding.zeroPoint),
                      "'output_dtype' is {0}, but the zero point is {1}",
                      getElementName(stated), getElementName(codes));
  return quantize(node.input(), coding, codes,
                  isa<FloatType>(codes) && node.getInt("saturate", 1) != 0);
}

static Tensor dequantizeLinear(Node &node) {
  Coding coding = readCoding(node);
  Type own = coding.scale.element(), stated = findType(node, "output_dtype");
  if (isNarrow(own) || (stated && stated != own))
    coding.scale = widen(coding.scale);
  Tensor y = dequantize(node.input(), coding);
  return stated ? cast(y, stated) : y;
}

static Results dynamicQuantizeLinear(Node &node) {
  Coding coding = findCoding(node.input());
  return {quantize(node.input(), coding, {}), coding.scale, coding.zeroPoint};
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

static Tensor convolveCodes(Node &node, Tensor xZero, Tensor w, Tensor wZero) {
  SlidingWindow window = readConvWindow(node, w);
  return conv(center(node.input(), xZero, 1), center(w, wZero, 0), window,
              node.getInt("group"));
}

/// A scale for each index of `axis`, or for all, that broadcasts to `y`.
static Tensor spreadScale(Tensor scale, Tensor y, int64_t axis) {
  scale = widen(scale);
  if (product(scale.shape()) == 1)
    return toScalar(scale);
  if (scale.rank() != 1)
    return scale;
  alongAxis(scale, y, axis);
  Shape shape(y.rank() - y.axis(axis), 1);
  shape.front() = scale.extent(0);
  return reshape(scale, shape);
}

static Tensor qLinearConv(Node &node) {
  Tensor sums =
      convolveCodes(node, node.input(2), node.input(3), node.input(5));
  if (Tensor bias = node.optionalInput(8))
    sums = sums + alongAxis(bias, sums, 1);
  return requantize(
      sums, toScalar(node.input(1)) * spreadScale(node.input(4), sums, 1),
      getCoding(node, 6), {});
}

namespace {
/// The `i32` product of two matrices of codes, and what each unit of it is
/// worth. A vector of scales or zero points runs along the rows of the left
/// matrix, or the columns of the right.
struct CodeProduct {
  CodeProduct(Tensor a, const Coding &left, Tensor b, const Coding &right)
      : sums(matmul(center(a, left.zeroPoint, -2),
                    center(b, right.zeroPoint, -1))) {
    if (left.scale)
      unit = spreadScale(left.scale, sums, -2) *
             spreadScale(right.scale, sums, -1);
  }

  Tensor toNumbers(Tensor bias = {}) const {
    Tensor y = cast(sums, unit.element()) * broadcastTo(unit, sums.shape());
    return bias ? y + alongAxis(widen(bias), y, -1) : y;
  }

  Tensor sums, unit;
};
} // namespace

static Tensor matMulInteger(Node &node) {
  return CodeProduct(node.input(0), {{}, node.optionalInput(2)}, node.input(1),
                     {{}, node.optionalInput(3)})
      .sums;
}

static Tensor qLinearMatMul(Node &node) {
  Tensor a = node.input(0), b = node.input(3);
  Coding left = getCoding(node, 1, -2), right = getCoding(node, 4, -1),
         result = getCoding(node, 6, -1);
  if (a.isFloat() || b.isFloat() || result.zeroPoint.isFloat()) {
    for (Coding *coding : {&left, &right, &result})
      coding->scale = widen(coding->scale);
    return quantize(matmul(dequantize(a, left), dequantize(b, right)), result,
                    {}, result.zeroPoint.isFloat());
  }
  CodeProduct product(a, left, b, right);
  return requantize(product.sums, product.unit, result, {});
}

static Tensor qGemm(Node &node) {
  auto getMatrix = [&](size_t index, StringRef flag) {
    Tensor matrix = node.input(index);
    matrix.requireRank(2, "each operand");
    return node.getFlag(flag) ? transpose(matrix, {1, 0}) : matrix;
  };
  CodeProduct product(getMatrix(0, "transA"), getCoding(node, 1),
                      getMatrix(3, "transB"), getCoding(node, 4));
  if (Tensor bias = node.optionalInput(6))
    product.sums = product.sums + broadcastTo(bias, product.sums.shape());
  product.unit = product.unit * node.getFloat("alpha");
  return node.optionalInput(7)
             ? requantize(product.sums, product.unit, getCoding(node, 7),
                          getUnsigned(node))
             : product.toNumbers();
}

static Tensor matMulIntegerToFloat(Node &node) {
  CodeProduct product(node.input(0), {node.input(2), node.optionalInput(4)},
                      node.input(1), {node.input(3), node.optionalInput(5)});
  return cast(product.toNumbers(node.optionalInput(6)),
              node.input(2).element());
}

static Tensor dynamicQuantizeMatMul(Node &node) {
  Coding coding = findCoding(node.input());
  return CodeProduct(quantize(node.input(), coding, {}), coding, node.input(1),
                     getCoding(node, 2))
      .toNumbers(node.optionalInput(4));
}

//===----------------------------------------------------------------------===//
// Weights in blocks
//===----------------------------------------------------------------------===//

static Type getPackedType(Node &node) {
  int64_t bits = node.getInt("bits");
  node.builder.require(bits == 2 || bits == 4 || bits == 8, {},
                       "'bits' must be 2, 4 or 8, but is {0}", bits);
  return getUnsigned(node, bits);
}

static int64_t getSize(Node &node, StringRef name) {
  int64_t size = node.getInt(name);
  node.builder.require(size > 0 && size <= kMaxElements, {},
                       "{0} must be between 1 and 2^40, but is {1}",
                       quote(name), size);
  return size;
}

/// Packed zero points in the shape of the scales. Each row starts a new byte,
/// and the default is the middle code.
static Tensor unpackZeroPoints(Tensor bytes, Tensor scales, Type codes) {
  if (!bytes)
    return scales.builder().scalar(codes,
                                   1 << (codes.getIntOrFloatBitWidth() - 1));
  Extent count = scales.extent(-1);
  Shape shape = scales.shape();
  shape.back() = ceilDiv(count, countPerByte(codes));
  return unpack(reshape(bytes, shape), codes, count);
}

static Tensor matMulNBits(Node &node) {
  node.builder.require(!node.getFlag("weight_prepacked"), Code::Unsupported,
                       "weights that are packed for a GPU are unsupported");
  Type codes = getPackedType(node);
  int64_t rows = getSize(node, "N"), depth = getSize(node, "K"),
          block = getSize(node, "block_size");
  Extent blocks = ceilDiv(Extent(depth), block);
  Extent bytes = blocks * ceilDiv(Extent(block), countPerByte(codes));
  Tensor weights = unpack(reshape(node.input(1), {rows, bytes}), codes, depth);

  Tensor scales = reshape(node.input(2), {rows, blocks});
  Tensor zeros = node.optionalInput(3);
  Coding coding{scales,
                zeros && zeros.isFloat()
                    ? reshape(zeros, scales.shape())
                    : unpackZeroPoints(zeros, scales, codes),
                1, block};
  if (Tensor groups = node.optionalInput(4)) {
    groups = narrow(groups, 0, 0, depth);
    coding.scale = gather(scales, groups, 1);
    if (zeros)
      coding.zeroPoint = gather(coding.zeroPoint, groups, 1);
    coding.block = 1;
  }
  Tensor y =
      matmul(node.input(), transpose(dequantize(weights, coding), {1, 0}));
  Tensor bias = node.optionalInput(5);
  return bias ? y + alongAxis(bias, y, -1) : y;
}

static Tensor gatherBlockQuantized(Node &node) {
  Tensor data = node.input();
  Coding coding = getCoding(node, 2, node.getInt("quantize_axis"));
  coding.block = node.getInt("block_size");
  if (data.element() == getUnsigned(node)) {
    Type codes = getPackedType(node);
    data = unpack(data, codes, data.extent(-1) * countPerByte(codes));
    coding.zeroPoint = unpackZeroPoints(coding.zeroPoint, coding.scale, codes);
  }
  return gather(dequantize(data, coding), node.input(1),
                node.getInt("gather_axis"));
}

//===----------------------------------------------------------------------===//
// Float ops between a dequantize and a quantize
//===----------------------------------------------------------------------===//

using Unary = Tensor (*)(Node &, Tensor);

static void declareUnary(HandlerTable &table, StringRef key,
                         StringRef attributes, Unary formula) {
  declare(table, key,
          {"X:int X_scale:float X_zero_point?:int Y_scale:float "
           "Y_zero_point?:int",
           attributes},
          [=](Node &node) {
            return quantize(formula(node, getNumbers(node, 0)),
                            getCoding(node, 3), node.input().element());
          });
}

static void declareBinary(HandlerTable &table, StringRef key,
                          Tensor (*formula)(Operand, Operand)) {
  declare(table, key,
          {"A:int A_scale:float A_zero_point?:int B:int B_scale:float "
           "B_zero_point?:int C_scale:float C_zero_point?:int"},
          [=](Node &node) {
            Tensor a = getNumbers(node, 0), b = getNumbers(node, 3);
            return quantize(formula(a, b), getCoding(node, 6),
                            node.input().element());
          });
}

static Tensor averageImage(Node &node, Tensor x) {
  return mean(x, node.getFlag("channels_last")
                     ? Axes(ArrayRef(x.axesFrom(x.axis(1))).drop_back())
                     : x.axesFrom(2));
}

static Tensor averageAxes(Node &node, Tensor x) {
  Axes axes = node.getIntegers("axes");
  if (axes.empty())
    axes = x.axesFrom(0);
  return node.getFlag("keepdims") ? mean(x, axes)
                                  : squeeze(mean(x, axes), axes);
}

/// Before opset 13, Softmax also took the axes after its own.
static Tensor softmaxOfOpset(Node &node, Tensor x) {
  int64_t axis = x.axis(node.getInt("axis"));
  return softmax(x, node.getInt("opset") < 13 ? x.axesFrom(axis) : Axes{axis});
}

static Tensor qLinearConcat(Node &node) {
  size_t count = node.allInputs().size();
  node.builder.require(count > 2 && count % 3 == 2, {},
                       "each operand needs a scale and a zero point");
  Tensors parts;
  for (size_t index = 2; index < count; index += 3)
    parts.push_back(getNumbers(node, index));
  return quantize(concat(parts, node.getInt("axis")), getCoding(node, 0), {});
}

static Tensor qLinearWhere(Node &node) {
  Tensor x = getNumbers(node, 1), y = getNumbers(node, 4);
  return quantize(select(node.input(), x, y), getCoding(node, 7), {});
}

static void declareQLinearOps(HandlerTable &table) {
  declareBinary(table, "com.microsoft::QLinearAdd", operator+);
  declareBinary(table, "com.microsoft::QLinearMul", operator*);
  declareUnary(table, "com.microsoft::QLinearSigmoid", "",
               [](Node &, Tensor x) { return sigmoid(x); });
  declareUnary(
      table, "com.microsoft::QLinearLeakyRelu", "alpha:float=0.01",
      [](Node &n, Tensor x) { return leakyRelu(x, n.getFloat("alpha")); });
  declareUnary(
      table, "com.microsoft::QLinearAveragePool",
      "kernel_shape:ints strides:ints pads:ints auto_pad:string ceil_mode:int "
      "count_include_pad:int channels_last:int",
      [](Node &n, Tensor x) { return applyPool(n, PoolKind::Average, x); });
  declareUnary(table, "com.microsoft::QLinearGlobalAveragePool",
               "channels_last:int", averageImage);
  declareUnary(table, "com.microsoft::QLinearReduceMean",
               "axes:ints keepdims:int", averageAxes);
  declareUnary(table, "com.microsoft::QLinearSoftmax", "axis:int=-1 opset:int",
               softmaxOfOpset);
  declare(table, "com.microsoft::QLinearConcat",
          {"Y_scale:float Y_zero_point:int inputs...", "axis:int"},
          qLinearConcat);
  declare(table, "com.microsoft::QLinearWhere",
          {"condition X:int x_scale:float x_zero_point:int Y:int y_scale:float "
           "y_zero_point:int z_scale:float z_zero_point:int"},
          qLinearWhere);
}

static void declareProducts(HandlerTable &table) {
  declare(table, "com.microsoft::QGemm",
          {"A:int a_scale:float a_zero_point:int B:int b_scale:float "
           "b_zero_point:int C?:int y_scale?:float y_zero_point?:int",
           "alpha:float=1.0 transA:int transB:int"},
          qGemm);
  declare(table, "com.microsoft::MatMulIntegerToFloat",
          {"A:int B:int a_scale:float b_scale:float a_zero_point?:int "
           "b_zero_point?:int bias?:float"},
          matMulIntegerToFloat);
  declare(table, "com.microsoft::DynamicQuantizeMatMul",
          {"A:float B:int b_scale:float b_zero_point?:int bias?:float"},
          dynamicQuantizeMatMul);
  declare(table, "com.microsoft::MatMulNBits",
          {"A:float B:uint8 scales:float zero_points? g_idx?:int bias?:float",
           "K:int N:int bits:int=4 block_size:int accuracy_level:int "
           "weight_prepacked:int"},
          matMulNBits);
}

void addQuantizationHandlers(HandlerTable &table) {
  table["QuantizeLinear"] = quantizeLinear;
  table["DequantizeLinear"] = dequantizeLinear;
  table["DynamicQuantizeLinear"] = dynamicQuantizeLinear;
  table["ConvInteger"] = [](Node &n) {
    return convolveCodes(n, n.optionalInput(2), n.input(1), n.optionalInput(3));
  };
  table["MatMulInteger"] = matMulInteger;
  table["QLinearConv"] = qLinearConv;
  table["QLinearMatMul"] = qLinearMatMul;

  declare(table, "com.microsoft::QuantizeLinear",
          {"x:float y_scale:float y_zero_point?:int", "axis:int"},
          quantizeLinear);
  declare(table, "com.microsoft::DequantizeLinear",
          {"x:int x_scale:float x_zero_point?:int", "axis:int"},
          dequantizeLinear);
  declare(table, "com.microsoft::GatherBlockQuantized",
          {"data indices:int scales:float zero_points?",
           "bits:int=4 block_size:int=128 gather_axis:int=0 "
           "quantize_axis:int=1"},
          gatherBlockQuantized);
  declareProducts(table);
  declareQLinearOps(table);
}

} // namespace plumb::onnx_import

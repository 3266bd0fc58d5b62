// The handler of ONNX's DequantizePacked, which decodes GGUF's blocks.

#include "Node.h"

#include <cmath>

using namespace mlir;

namespace plumb::onnx_import {

namespace {
/// Reads fields at byte offsets. Each result has a row for each block.
struct Blocks {
  /// The little-endian float at `offset`, as `f32`.
  Tensor number(int64_t offset, Type type) const {
    unsigned width = type.getIntOrFloatBitWidth();
    Type word = builder.ops.getIntegerType(width, /*isSigned=*/false);
    Tensor all = builder.scalar(word, 0);
    for (int64_t byte : llvm::reverse(llvm::seq<int64_t>(width / 8)))
      all = all * 256 + cast(narrow(bytes, 1, offset + byte, 1), word);
    return widen(builder.create<BitcastOp>(all, type));
  }
  Tensor half(int64_t offset) const {
    return number(offset, builder.ops.getF16Type());
  }

  Tensor unsignedBytes(int64_t offset, int64_t size) const {
    return cast(narrow(bytes, 1, offset, size), builder.ops.getI32Type());
  }
  Tensor signedBytes(int64_t offset, int64_t size) const {
    return (unsignedBytes(offset, size) ^ 128) - 128;
  }

  /// Each run of `lanes` bytes, times each of `factors` in turn, modulo 256.
  Tensor multiples(int64_t offset, int64_t size, int64_t lanes,
                   ArrayRef<double> factors) const {
    Tensor runs = reshapeAxes(unsignedBytes(offset, size), 1, 1,
                              {size / lanes, 1, lanes});
    Tensor column = unsqueeze(builder.vector(runs.element(), factors), 1);
    return flatten((runs * column) & 255, 1);
  }

  /// Codes of `width` bits. A run of `lanes` bytes gives the lowest code of
  /// each byte, then the next of each, and so on.
  Tensor codes(int64_t offset, int64_t size, int width, int64_t lanes) const {
    SmallVector<double> factors;
    for (int above = 8 - width; above >= 0; above -= width)
      factors.push_back(1 << above);
    return multiples(offset, size, lanes, factors) / (256 >> width);
  }

  /// The first `count` digits in base 3 of each byte, read as a fraction.
  Tensor trits(int64_t offset, int64_t size, size_t count) const {
    constexpr std::array<double, 5> kPowers = {1, 3, 9, 27, 81};
    return multiples(offset, size, size, ArrayRef(kPowers).take_front(count)) *
           3 / 256;
  }

  TensorBuilder &builder;
  Tensor bytes;
};

struct Format {
  int64_t elements, bytes;
  Tensor (*decode)(const Blocks &);
};
} // namespace

static Tensor real(Tensor x) { return cast(x, x.builder().ops.getF32Type()); }

/// Repeats each column of `x`, to `width` columns in all.
static Tensor spread(Tensor x, int64_t width) {
  return flatten(tile(unsqueeze(x, 2), {1, 1, width / x.fixedExtent(1)}), 1);
}

/// Each of `scales` serves an equal run of `codes`.
static Tensor scale(Tensor scales, Tensor codes) {
  return spread(scales, codes.fixedExtent(1)) * real(codes);
}

static Tensor translate(Tensor codes, ArrayRef<double> levels) {
  TensorBuilder &builder = codes.builder();
  return gather(builder.vector(builder.ops.getF32Type(), levels), codes, 0);
}

static Tensor translateBytes(Tensor codes, double (*level)(int)) {
  return translate(codes, llvm::map_to_vector(llvm::seq(256), level));
}

static Tensor nonLinearLevels(Tensor codes) {
  return translate(codes, {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25,
                           38, 53, 69, 89, 113});
}

/// Twice the value of a `float4e2m1`, with no negative zero.
static Tensor floatLevels(Tensor codes) {
  return translate(codes,
                   {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12});
}

/// The 32 codes of 5 bits from `offset` on. Their highest bits come first.
static Tensor readFiveBits(const Blocks &b, int64_t offset) {
  return b.codes(offset, 4, 1, 1) * 16 + b.codes(offset + 4, 16, 4, 16);
}

static Tensor decodeQ1(const Blocks &b) {
  return scale(b.half(0), b.codes(2, 16, 1, 1) * 2 - 1);
}

static Tensor decodeQ2(const Blocks &b) {
  return scale(b.half(0), b.codes(2, 16, 2, 1) - 1);
}

static Tensor decodeQ4(const Blocks &b) {
  return scale(b.half(0), b.codes(2, 16, 4, 16) - 8);
}

static Tensor decodeQ4Affine(const Blocks &b) {
  return scale(b.half(0), b.codes(4, 16, 4, 16)) + b.half(2);
}

static Tensor decodeQ5(const Blocks &b) {
  return scale(b.half(0), readFiveBits(b, 2) - 16);
}

static Tensor decodeQ5Affine(const Blocks &b) {
  return scale(b.half(0), readFiveBits(b, 4)) + b.half(2);
}

static Tensor decodeQ8(const Blocks &b) {
  return scale(b.half(0), b.signedBytes(2, 32));
}

static Tensor decodeQ8WithSum(const Blocks &b) {
  return scale(b.half(0), b.signedBytes(4, 32));
}

static Tensor decodeQ2K(const Blocks &b) {
  Tensors pairs = split(real(b.codes(0, 16, 4, 16)), 1, {16, 16});
  return scale(b.half(80) * pairs[0], b.codes(16, 64, 2, 32)) -
         spread(b.half(82) * pairs[1], 256);
}

static Tensor decodeQ3K(const Blocks &b) {
  Tensor scales = b.codes(96, 8, 4, 8) + b.codes(104, 4, 2, 4) * 16 - 32;
  return scale(b.half(108) * real(scales),
               b.codes(32, 64, 2, 32) + b.codes(0, 32, 1, 32) * 4 - 4);
}

/// Q4_K and Q5_K have eight scales and eight offsets of 6 bits. The last four
/// of each have their high bits above the first four.
static Tensor applySixBitPairs(const Blocks &b, Tensor codes) {
  Tensors lowBits = split(b.codes(12, 4, 4, 4), 1, {4, 4});
  auto read = [&](int64_t which) {
    Tensor first = b.unsignedBytes(4 + 4 * which, 4);
    Tensor last = first / 64 * 16 + lowBits[which];
    return b.half(2 * which) * real(concat({first & 63, last}, 1));
  };
  return scale(read(0), codes) - spread(read(1), 256);
}

static Tensor decodeQ4K(const Blocks &b) {
  return applySixBitPairs(b, b.codes(16, 128, 4, 32));
}

static Tensor decodeQ5K(const Blocks &b) {
  return applySixBitPairs(b, b.codes(48, 128, 4, 32) +
                                 b.codes(16, 32, 1, 32) * 16);
}

static Tensor decodeQ6K(const Blocks &b) {
  return scale(b.half(208) * real(b.signedBytes(192, 16)),
               b.codes(0, 128, 4, 64) + b.codes(128, 64, 2, 32) * 16 - 32);
}

static Tensor decodeQ8K(const Blocks &b) {
  return scale(b.number(0, b.builder.ops.getF32Type()), b.signedBytes(4, 256));
}

static Tensor decodeIQ4NL(const Blocks &b) {
  return scale(b.half(0), nonLinearLevels(b.codes(2, 16, 4, 16)));
}

static Tensor decodeIQ4XS(const Blocks &b) {
  Tensor scales = b.codes(4, 4, 4, 1) + b.codes(2, 2, 2, 1) * 16 - 32;
  return scale(b.half(0) * real(scales),
               nonLinearLevels(b.codes(8, 128, 4, 16)));
}

static Tensor decodeTQ1(const Blocks &b) {
  Tensor digits =
      concat({b.trits(0, 32, 5), b.trits(32, 16, 5), b.trits(48, 4, 4)}, 1);
  return scale(b.half(52), digits - 1);
}

static Tensor decodeTQ2(const Blocks &b) {
  return scale(b.half(64), b.codes(0, 64, 2, 32) - 1);
}

static Tensor decodeMXFP4(const Blocks &b) {
  auto halfPower = [](int code) { return std::ldexp(1.0, code - 128); };
  return scale(translateBytes(b.unsignedBytes(0, 1), halfPower),
               floatLevels(b.codes(1, 16, 4, 16)));
}

static Tensor decodeNVFP4(const Blocks &b) {
  // Half of a `float8e4m3` without its sign. The NaN stands for 0.
  auto halfScale = [](int code) {
    int exponent = code / 8 % 16, fraction = code % 8;
    return code == 127 ? 0
                       : std::ldexp(fraction + (exponent ? 8 : 0),
                                    std::max(exponent, 1) - 11);
  };
  return scale(translateBytes(b.unsignedBytes(0, 4), halfScale),
               floatLevels(b.codes(4, 32, 4, 8)));
}

/// Plumb lacks the formats that need large codebooks.
static Format readFormat(Node &node) {
  return node.choose<Format>("format",
                             {{"gguf:q1_0", {128, 18, decodeQ1}},
                              {"gguf:q2_0", {64, 18, decodeQ2}},
                              {"gguf:q4_0", {32, 18, decodeQ4}},
                              {"gguf:q4_1", {32, 20, decodeQ4Affine}},
                              {"gguf:q5_0", {32, 22, decodeQ5}},
                              {"gguf:q5_1", {32, 24, decodeQ5Affine}},
                              {"gguf:q8_0", {32, 34, decodeQ8}},
                              {"gguf:q8_1", {32, 36, decodeQ8WithSum}},
                              {"gguf:q2_k", {256, 84, decodeQ2K}},
                              {"gguf:q3_k", {256, 110, decodeQ3K}},
                              {"gguf:q4_k", {256, 144, decodeQ4K}},
                              {"gguf:q5_k", {256, 176, decodeQ5K}},
                              {"gguf:q6_k", {256, 210, decodeQ6K}},
                              {"gguf:q8_k", {256, 292, decodeQ8K}},
                              {"gguf:iq4_nl", {32, 18, decodeIQ4NL}},
                              {"gguf:iq4_xs", {256, 136, decodeIQ4XS}},
                              {"gguf:tq1_0", {256, 54, decodeTQ1}},
                              {"gguf:tq2_0", {256, 66, decodeTQ2}},
                              {"gguf:mxfp4", {32, 17, decodeMXFP4}},
                              {"gguf:nvfp4", {64, 36, decodeNVFP4}}});
}

static Tensor dequantizePacked(Node &node) {
  TensorBuilder &builder = node.builder;
  Format format = readFormat(node);
  Tensor x = node.input();
  x.requireRank(1, "the input");
  Type element = node.getType("output_dtype");
  builder.require(
      isInClass(element, ElementClass::Float), {},
      "'output_dtype' must be a float of 16 bits or more, but is {0}",
      getElementName(element));
  Shape shape =
      getShape(builder.makeType(Shape(node.getInts("shape")), element));
  builder.require(!shape.empty() && mod(shape.back(), format.elements) == 0, {},
                  "'shape' must end in a multiple of {0}, but is {1}",
                  format.elements, toString(shape));
  Extent count = floorDiv(product(shape), format.elements);
  builder.require(Condition::equal(x.extent(0), count * format.bytes),
                  extentOf(x, 0),
                  "a tensor of {0} takes {1} bytes, but there are {2}",
                  toString(shape), count * format.bytes, x.extent(0));
  Blocks blocks{builder, reshape(x, {count, format.bytes})};
  return cast(reshape(format.decode(blocks), shape), element);
}

void addPackedBlockHandlers(HandlerTable &table) {
  table["DequantizePacked"] = dequantizePacked;
}

} // namespace plumb::onnx_import

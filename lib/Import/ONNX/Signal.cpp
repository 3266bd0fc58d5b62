// Handlers of ONNX's Fourier transforms, and of its mel filters.

#include "Node.h"

#include "plumb/Import/Fourier.h"

using namespace mlir;

namespace plumb::onnx_import {

/// The last axis of `x` has the real parts, and perhaps the imaginary ones.
static Complex splitParts(Tensor x) {
  int64_t parts = x.fixedExtent(-1);
  x.builder().require(parts == 1 || parts == 2, extentOf(x, -1),
                      "the last axis must have 1 real or 2 complex parts, but "
                      "has {0}",
                      parts);
  auto part = [&](int64_t index) {
    return squeeze(narrow(widen(x), -1, index, 1), -1);
  };
  return {part(0), parts == 2 ? part(1) : Tensor()};
}

static Tensor joinParts(Node &node, const Complex &z) {
  Tensors parts = {unsqueeze(z.real, -1)};
  if (z.imaginary)
    parts.push_back(unsqueeze(z.imaginary, -1));
  return cast(concat(parts, -1), node.input().element());
}

/// Cuts the last axis to `length`, or fills it up with zeros.
static Complex fit(const Complex &z, const Extent &length) {
  return z.map(
      [&](Tensor x) { return padAxis(x, -1, 0, length - x.extent(-1)); });
}

static Complex transformForward(Node &node, const Complex &signal) {
  Complex spectrum = fourier(signal);
  Extent length = signal.real.extent(-1);
  return node.getFlag("onesided") ? fit(spectrum, floorDiv(length, 2) + 1)
                                  : spectrum;
}

/// The spectrum of a real signal of `length`, from its first half.
static Complex mirrorSpectrum(const Complex &half, const Extent &length) {
  TensorBuilder &builder = half.real.builder();
  Tensor index = builder.iota(length),
         mirrored = builder.extent(length) - index;
  Complex whole = fit(half, floorDiv(length, 2) + 1).map([&](Tensor x) {
    return gather(x, minimum(index, mirrored), -1);
  });
  if (whole.imaginary)
    whole.imaginary =
        select(index > mirrored, -whole.imaginary, whole.imaginary);
  return whole;
}

static Tensor importDFT(Node &node) {
  Tensor x = node.input(), given = node.find("dft_length");
  int64_t axis = x.axis(node.findIntegers("axis").value_or(Axes{-2}).front());
  node.builder.require(axis != x.rank() - 1, {x},
                       "'axis' cannot be the last, which holds the parts");
  bool isInverse = node.getFlag("inverse");
  bool givesReals = isInverse && node.getFlag("onesided");
  Extent length = given        ? measureExtent(given, "'dft_length'")
                  : givesReals ? (x.extent(axis) - 1) * 2
                               : x.extent(axis);
  Complex z = splitParts(moveAxis(x, axis, -2));
  if (givesReals)
    z = {inverseFourier(mirrorSpectrum(z, length)).real, {}};
  else if (isInverse)
    z = inverseFourier(fit(z, length));
  else
    z = transformForward(node, fit(z, length));
  return moveAxis(joinParts(node, z), -2, axis);
}

static Tensor importSTFT(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor x = node.input(), window = node.find("window");
  if (x.rank() == 2)
    x = unsqueeze(x, 2);
  x.requireRank(3, "the signal");
  Tensor given = node.find("frame_length");
  Extent step = measureExtent(node.input(1), "'frame_step'");
  Extent length = window ? window.extent(0) : x.extent(1);
  if (given) {
    Extent stated = measureExtent(given, "'frame_length'");
    if (!window)
      length = stated;
    builder.require(Condition::equal(length, stated), {window, given},
                    "'frame_length' is {0}, but the window has {1} elements",
                    stated, length);
  }
  builder.require(Condition::atLeast(step, 1), {},
                  "'frame_step' must be positive");
  builder.require(Condition::atLeast(x.extent(1), length), extentOf(x, 1),
                  "a frame of {0} does not fit a signal of {1}", length,
                  x.extent(1));
  Tensor starts = builder.iota(floorDiv(x.extent(1) - length, step) + 1) *
                  builder.extent(step);
  Tensor places = unsqueeze(starts, 1) + builder.iota(length);
  Complex frames = splitParts(x).map([&](Tensor part) {
    Tensor cut = gather(part, places, 1);
    return window ? cut * alongAxis(widen(window), cut, -1) : cut;
  });
  return joinParts(node, transformForward(node, frames));
}

/// Triangles whose corners are evenly spaced in mels, and rounded down to bins.
static Tensor importMelWeightMatrix(Node &node) {
  TensorBuilder &builder = node.builder;
  Type real = builder.ops.getF64Type();
  auto read = [&](StringRef name) {
    return cast(toScalar(node.get(name)), real);
  };
  // Up to a factor, which cancels.
  auto toMel = [](Tensor hertz) { return log(hertz / 700 + 1); };
  Extent filters = measureExtent(node.input(0), "'num_mel_bins'");
  Extent length = measureExtent(node.input(1), "'dft_length'");
  Tensor low = toMel(read("lower_edge_hertz"));
  Tensor step =
      (toMel(read("upper_edge_hertz")) - low) / (read("num_mel_bins") + 2);
  Tensor mels = cast(builder.iota(filters + 2), real) * step + low;
  Tensor corners = floor((exp(mels) - 1) * 700 * (read("dft_length") + 1) /
                         read("sample_rate"));

  Tensor left = narrow(corners, 0, 0, filters);
  Tensor peak = narrow(corners, 0, 1, filters);
  Tensor right = narrow(corners, 0, 2, filters);
  Tensor bin = unsqueeze(cast(builder.iota(floorDiv(length, 2) + 1), real), 1);
  Tensor foot = select(bin < peak, left, right);
  Tensor slope =
      select((bin > left) & (bin < right), (bin - foot) / (peak - foot), 0);
  return cast(select(equal(bin, peak), 1, slope),
              node.getType("output_datatype"));
}

void addSignalHandlers(HandlerTable &table) {
  table["DFT"] = importDFT;
  table["MelWeightMatrix"] = importMelWeightMatrix;
  table["STFT"] = importSTFT;
}

} // namespace plumb::onnx_import

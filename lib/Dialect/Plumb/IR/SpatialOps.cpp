// Rules and folders of convolution, pooling and resizing.

#include "OpSupport.h"

#include <cmath>

using namespace mlir;
using namespace plumb;

namespace {
/// How a window moves over the spatial axes of `input`.
struct Window {
  Value input;
  WindowLayout layout;
  ArrayRef<int64_t> strides, dilations;
  ArrayRef<Extent> low, high;

  template <typename Op>
  explicit Window(Op op)
      : input(op.getInput()), layout{getRank(input), op.getChannelsFirst()},
        strides(op.getStrides()), dilations(op.getDilations()),
        low(op.getLow()), high(op.getHigh()) {}

  bool checkForm(Rule &rule) const;
  /// The input's shape, with the count of windows on each spatial axis.
  std::optional<Shape> slide(Rule &rule, ArrayRef<Extent> sizes,
                             bool ceilMode) const;
};
} // namespace

static bool requirePositive(Rule &rule, StringRef what,
                            ArrayRef<int64_t> values) {
  return rule.require(
      llvm::all_of(values,
                   [](int64_t v) { return v > 0 && v <= kMaxElements; }),
      {}, "{0} must be between 1 and 2^40, but are {1}", what,
      toString(values));
}

bool Window::checkForm(Rule &rule) const {
  if (!rule.require(layout.rank >= 3, rankOf(input),
                    "the input needs a batch, channels and a spatial axis, but "
                    "is {0}",
                    toString(getShape(input))))
    return false;
  size_t count = layout.getSpatialRank();
  if (!rule.requireCount("strides", strides.size(), count) ||
      !rule.requireCount("dilations", dilations.size(), count) ||
      !rule.requireCount("low pads", low.size(), count) ||
      !rule.requireCount("high pads", high.size(), count) ||
      !requirePositive(rule, "strides", strides) ||
      !requirePositive(rule, "dilations", dilations))
    return false;
  return llvm::all_of(llvm::concat<const Extent>(low, high), [&](auto &pad) {
    return rule.require(Condition::atLeast(pad, 0), {},
                        "pads cannot be negative, but one is {0}", pad);
  });
}

std::optional<Shape> Window::slide(Rule &rule, ArrayRef<Extent> sizes,
                                   bool ceilMode) const {
  Shape shape = getShape(input), spans, padded;
  MutableArrayRef<Extent> spatial =
      MutableArrayRef(shape).slice(layout.getFirstSpatialAxis(), sizes.size());
  for (auto [i, size] : llvm::enumerate(sizes)) {
    if (!rule.require(Condition::atLeast(size, 1), {},
                      "a window cannot be empty, but is {0}", toString(sizes)))
      return std::nullopt;
    spans.push_back((size - 1) * dilations[i] + 1);
    padded.push_back(spatial[i] + low[i] + high[i]);
  }
  StringRef state = ArrayRef<Extent>(spatial) == ArrayRef<Extent>(padded)
                        ? "input"
                        : "padded input";
  for (auto [i, extent] : llvm::enumerate(spatial)) {
    Extent room = padded[i] - spans[i] + (ceilMode ? strides[i] - 1 : 0);
    // Most windows fit any input that is not empty.
    bool fitsOne = (room - extent + 1).isNeverNegative();
    Condition fits = Condition::atLeast(fitsOne ? 0 : room, 0);
    if (!rule.require(
            fits.decide() == true ? fits : fits.unlessZero(extent),
            extentOf(input, layout.getFirstSpatialAxis() + int64_t(i)),
            "a window of {0} does not fit its {1} {2}", toString(spans),
            toString(padded), state))
      return std::nullopt;
    Extent count = floorDiv(room, strides[i]) + 1;
    if (ceilMode && (count - 1) * strides[i] != 0)
      count = min(count, ceilDiv(extent + low[i], strides[i]));
    extent = max(count, 0);
  }
  return shape;
}

RankedTensorType ConvOp::applyRule(Rule &rule) {
  Window window(*this);
  const WindowLayout &layout = window.layout;
  Value input = getInput(), weight = getWeight();
  Type element = inferProductType(rule, input, weight);
  if (!element ||
      !rule.require(getRank(weight) == layout.rank,
                    {rankOf(input), rankOf(weight)},
                    "the input and the weight must have one rank, but are {0} "
                    "and {1}",
                    toString(getShape(input)), toString(getShape(weight))) ||
      !window.checkForm(rule))
    return {};

  Shape filter = getShape(weight);
  const Extent &outputs = filter[layout.getWeightOutputAxis()];
  Extent taken = filter[layout.getWeightInputAxis()] * getGroups();
  Extent channels = getShape(input)[layout.getChannelAxis()];
  if (!requirePositive(rule, "groups", getGroups()) ||
      !rule.require(Condition::equal(mod(outputs, getGroups()), 0),
                    extentOf(weight, layout.getWeightOutputAxis()),
                    "{0} output channels do not divide into {1} groups",
                    outputs, getGroups()) ||
      !rule.require(Condition::equal(channels, taken),
                    {extentOf(input, layout.getChannelAxis()),
                     extentOf(weight, layout.getWeightInputAxis())},
                    "the weight takes {0} channels{2}, but the input has {1}",
                    taken, channels,
                    getGroups() == 1
                        ? ""
                        : llvm::formatv(" in {0} groups", getGroups()).str()))
    return {};

  std::optional<Shape> shape =
      window.slide(rule,
                   ArrayRef(filter).slice(layout.getFirstWeightWindowAxis(),
                                          layout.getSpatialRank()),
                   /*ceilMode=*/false);
  if (!shape)
    return {};
  (*shape)[layout.getChannelAxis()] = outputs;
  return rule.makeType(*shape, element);
}

RankedTensorType PoolOp::applyRule(Rule &rule) {
  Window window(*this);
  if (!rule.requireElements(getInput(), getKind() == PoolKind::Max
                                            ? ElementClass::Number
                                            : ElementClass::Float) ||
      !window.checkForm(rule) ||
      !rule.requireCount("window sizes", getWindow().size(),
                         window.layout.getSpatialRank()))
    return {};
  std::optional<Shape> shape =
      window.slide(rule, Shape(getWindow()), getCeilMode());
  return shape ? rule.makeType(*shape, getElementType(getInput()))
               : RankedTensorType();
}

RankedTensorType ResizeOp::applyRule(Rule &rule) {
  Shape from = plumb::getShape(getInput());
  bool blends = getInterpolation() == Interpolation::Linear ||
                getInterpolation() == Interpolation::Cubic;
  if (!rule.requireCount("extents", getShape().size(), from.size()) ||
      !rule.requireCount("scales", getScales().size(), from.size()) ||
      (blends && !rule.requireElements(getInput(), ElementClass::Float)))
    return {};
  for (auto [axis, old, extent, scale] :
       llvm::enumerate(from, getShape(), getScales()))
    if (!rule.require(std::isfinite(scale) && scale >= 0, {},
                      "a scale must be finite and not negative, but is {0}",
                      scale) ||
        (old != extent &&
         !rule.require(Condition::atLeast(old, 1).unlessZero(extent),
                       extentOf(getInput(), int64_t(axis)),
                       "axis {0} is empty, and cannot be resized to {1}", axis,
                       extent)))
      return {};
  return rule.makeType(getShape(), getElementType(getInput()));
}

OpFoldResult ResizeOp::fold(FoldAdaptor) {
  if (llvm::all_of(getScales(), [](float s) { return s == 0 || s == 1; }))
    return foldTo(*this, getInput());
  return {};
}

// TensorFlow's ops on boxes: non-maximum suppression and CropAndResize.

#include "ControlFlow.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/List.h"
#include "plumb/Import/Reduction.h"
#include "plumb/Import/Serial.h"

using namespace mlir;

namespace plumb::tf_import {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

static Tensor toI32(Tensor x) { return cast(x, x.builder().ops.getI32Type()); }

static Tensor padTo(Tensor x, int64_t axis, const Extent &size,
                    Tensor value = {}) {
  return padAxis(x, axis, 0, size - x.extent(axis), value);
}

//===----------------------------------------------------------------------===//
// Non-maximum suppression
//===----------------------------------------------------------------------===//

/// Each version has one more input or output than the one before.
static Tensors suppress(Node &node) {
  TensorBuilder &builder = node.builder;
  auto inputOr = [&](size_t index, double fallback) {
    return index < node.countInputs()
               ? node.input(index)
               : builder.scalar(builder.ops.getF32Type(), fallback);
  };
  auto [scores, indices] =
      nonMaxSuppression(node.input(0), node.input(1), node.input(2),
                        inputOr(3, node.getFloat("iou_threshold", 0.5)),
                        inputOr(4, -kInfinity), inputOr(5, 0));
  Tensor count = toI32(builder.extent(indices.extent(0)));
  if (node.getFlag("pad_to_max_output_size")) {
    Extent size = node.extent(2, "max_output_size");
    indices = padTo(indices, 0, size);
    scores = padTo(scores, 0, size);
  }
  if (node.source.op == "NonMaxSuppressionV5")
    return {toI32(indices), scores, count};
  return {toI32(indices), count};
}

/// The best `kept` boxes of each class of each image, as `[images, classes *
/// kept]`. Places that are left over score minus infinity.
static Selection suppressEachClass(Node &node, Tensor boxes, Tensor scores,
                                   const Extent &kept) {
  TensorBuilder &builder = node.builder;
  Extent images = scores.extent(0), classes = scores.extent(2);
  Tensor iouThreshold = node.input(4), scoreThreshold = node.input(5);
  auto makeList = [&](Type element) {
    return shapeBlankList(createList(builder, images * classes, element), kept);
  };
  Tensors lists = buildFor(
      images * classes,
      {makeList(scores.element()), makeList(builder.ops.getI64Type())},
      [&](const Extent &at, ArrayRef<Tensor> so) {
        auto pick = [&](Tensor x) {
          Extent column = mod(mod(at, classes), x.extent(2));
          x = narrow(narrow(x, 0, floorDiv(at, classes), 1), 2, column, 1);
          return squeeze(x, {0, 2});
        };
        auto [values, indices] =
            nonMaxSuppression(pick(boxes), pick(scores), builder.extent(kept),
                              iouThreshold, scoreThreshold);
        Tensor lowest = builder.scalar(values.element(), -kInfinity);
        return Tensors{listSet(so[0], at, padTo(values, 0, kept, lowest)),
                       listSet(so[1], at, padTo(indices, 0, kept))};
      });
  Shape shape = {images, classes * kept};
  return {reshape(listStack(lists[0]), shape),
          reshape(listStack(lists[1]), shape)};
}

static Tensors suppressCombined(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor boxes = node.input(0), scores = node.input(1);
  boxes.requireRank(4, "the boxes");
  scores.requireRank(3, "the scores");
  Extent classes = scores.extent(2), variants = boxes.extent(2);
  builder.require(
      Condition::equal((variants - 1) * (variants - classes), 0),
      {boxes, scores},
      "there must be one box for all classes or one for each of {0}, but there "
      "are {1}",
      classes, variants);
  Extent perClass = node.extent(2, "max_output_size_per_class");
  Extent size = node.extent(3, "max_total_size");
  if (node.getFlag("pad_per_class"))
    size = min(size, perClass * classes);
  Extent kept = min(perClass, scores.extent(1));

  Selection all = suppressEachClass(node, boxes, scores, kept);
  auto [best, places] = topK(all.values, min(size, classes * kept));
  Tensor isValid = best > -kInfinity;
  Tensor labels = places / builder.extent(max(kept, 1));
  Tensor stride = builder.extent(variants);
  Tensor corners = gather(
      reshapeAxes(boxes, 1, 2, boxes.extent(1) * variants),
      gather(all.indices, places, 1, 1) * stride + labels % stride, 1, 1);
  if (node.getFlag("clip_boxes", true))
    corners = clamp(corners, 0, 1);
  return {padTo(select(unsqueeze(isValid, 2), corners, 0), 1, size),
          padTo(select(isValid, best, 0), 1, size),
          padTo(select(isValid, cast(labels, best.element()), 0), 1, size),
          squeeze(sum(toI32(isValid), 1), 1)};
}

//===----------------------------------------------------------------------===//
// CropAndResize
//===----------------------------------------------------------------------===//

/// A product that is rounded before it is added to anything. A box that ends at
/// the image's edge is sampled inside or outside it by the last bit, and a
/// fused multiply-add would not decide as TensorFlow does.
static Tensor multiplyAlone(Tensor lhs, Tensor rhs) {
  return maximum(lhs * rhs, std::numeric_limits<float>::lowest());
}

namespace {
/// Where the boxes sample one axis of the image. The tensors have the axes of
/// the result: box, row, column and channel.
struct Samples {
  Samples(Tensor boxes, int64_t axis, const Extent &size, const Extent &count);

  /// An index into the axis, whatever the position is.
  Tensor toIndex(Tensor whole) const { return clamp(toI32(whole), 0, last); }
  Tensor getFraction() const { return position - floor(position); }

  Tensor last, position, isInside;
};
} // namespace

Samples::Samples(Tensor boxes, int64_t axis, const Extent &size,
                 const Extent &count)
    : last(toI32(boxes.builder().extent(size - 1))) {
  TensorBuilder &builder = boxes.builder();
  auto real = [&](Tensor x) { return cast(x, boxes.element()); };
  auto corner = [&](int64_t column) {
    return unsqueeze(narrow(boxes, 1, column, 1), {2, 3});
  };
  Tensor from = corner(axis - 1), to = corner(axis + 1), edge = real(last);
  Shape shape(4, 1);
  shape[axis] = count;
  Tensor gaps = real(builder.extent(count - 1));
  Tensor steps = multiplyAlone(real(reshape(builder.iota(count), shape)),
                               (to - from) * edge / gaps);
  position = select(gaps > 0, multiplyAlone(from, edge) + steps,
                    (from + to) * 0.5 * edge);
  isInside = (position >= 0) & (position <= edge);
}

/// Each pixel is gathered whole, so the work is vectorised along the channels.
static Tensor cropAndResize(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor images = node.input(0), boxes = node.input(1), owners = node.input(2);
  images.requireRank(4, "the images");
  boxes.requireRank(2, "the boxes");
  owners.requireRank(1, "the boxes' image indices");
  builder.require(Condition::equal(boxes.extent(1), 4), extentOf(boxes, 1),
                  "a box has 4 coordinates, but these have {0}",
                  boxes.extent(1));
  builder.require(Condition::equal(boxes.extent(0), owners.extent(0)),
                  {extentOf(boxes, 0), extentOf(owners, 0)},
                  "there are {0} boxes, but {1} image indices", boxes.extent(0),
                  owners.extent(0));
  Shape size = node.extents(3, "the crop size");
  builder.require(size.size() == 2, {},
                  "the crop size must have 2 elements, but has {0}",
                  size.size());
  check((owners >= 0) & (owners < toI32(builder.extent(images.extent(0)))),
        "a box's image index is out of range");

  Extent height = images.extent(1), width = images.extent(2);
  Samples y(boxes, 1, height, size[0]), x(boxes, 2, width, size[1]);
  Tensor pixels = reshapeAxes(images, 0, 3, images.extent(0) * height * width);
  auto widened = [&](Tensor index) {
    return cast(index, builder.ops.getI64Type());
  };
  Tensor top = widened(reshape(owners, {boxes.extent(0), 1, 1, 1})) *
               builder.extent(height);
  auto read = [&](Tensor row, Tensor column) {
    Tensor at = (top + widened(y.toIndex(row))) * builder.extent(width) +
                widened(x.toIndex(column));
    return cast(gather(pixels, squeeze(at, 3), 0), builder.ops.getF32Type());
  };
  auto mix = [](Tensor a, Tensor b, Tensor share) {
    return a + (b - a) * share;
  };
  auto readRow = [&](Tensor row) {
    Tensor left = read(row, floor(x.position));
    return mix(left, read(row, ceil(x.position)), x.getFraction());
  };
  Tensor crops;
  if (node.choose<bool>("method", {{"bilinear", true}, {"nearest", false}})) {
    Tensor upper = readRow(floor(y.position));
    crops = mix(upper, readRow(ceil(y.position)), y.getFraction());
  } else {
    crops = read(floor(y.position + 0.5), floor(x.position + 0.5));
  }
  return select(y.isInside & x.isInside, crops,
                node.getFloat("extrapolation_value", 0));
}

void addDetectionHandlers(HandlerTable &table) {
  addHandler(table,
             {"NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3",
              "NonMaxSuppressionV4", "NonMaxSuppressionV5"},
             suppress);
  table["CombinedNonMaxSuppression"] = suppressCombined;
  table["CropAndResize"] = cropAndResize;
}

} // namespace plumb::tf_import

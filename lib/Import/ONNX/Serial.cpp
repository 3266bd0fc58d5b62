// Handlers of the ONNX ops that sort, search and scatter.

#include "Node.h"

#include "plumb/Import/Reduction.h"
#include "plumb/Import/Serial.h"

using namespace mlir;

namespace plumb::onnx_import {

//===----------------------------------------------------------------------===//
// Sorting and searching
//===----------------------------------------------------------------------===//

static Results importTopK(Node &node) {
  Extent k = measureExtent(node.get(node.version < 10 ? "k" : "K"), "'K'");
  auto [values, indices] = topK(node.input(), k, node.getInt("axis"),
                                /*smallest=*/!node.getInt("largest", 1));
  return {values, indices};
}

/// The input and its `axis`. Without that, all elements lie along one.
static std::pair<Tensor, int64_t> getInputAndAxis(Node &node) {
  Tensor x = node.input();
  if (node.has("axis"))
    return {x, x.axis(node.getInt("axis"))};
  return {ravel(x), 0};
}

static Tensor importCompress(Node &node) {
  auto [x, axis] = getInputAndAxis(node);
  node.input(1).requireRank(1, "the condition");
  return gather(x, findTrue(node.input(1)), axis);
}

static Results importUnique(Node &node) {
  auto [x, axis] = getInputAndAxis(node);
  auto [firsts, numbers, counts] =
      findDistinct(moveAxis(x, axis, 0), node.getFlag("sorted"));
  return {gather(x, firsts, axis), firsts, numbers, counts};
}

static Tensor readCorners(Node &node) {
  Tensor boxes = node.input(0);
  boxes.requireRank(3, "'boxes'");
  if (!node.getFlag("center_point_box"))
    return boxes;
  Tensors parts = split(boxes, 2, {2, 2});
  Tensor reach = parts[1] / 2;
  return concat({parts[0] - reach, parts[0] + reach}, 2);
}

/// Each image and class fills a row of slots with its boxes, and the rest stay
/// at -1.
static Tensor importNonMaxSuppression(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor boxes = readCorners(node), scores = node.input(1);
  scores.requireRank(3, "'scores'");
  builder.require(Condition::equal(boxes.extent(0), scores.extent(0)),
                  {extentOf(boxes, 0), extentOf(scores, 0)},
                  "there are boxes for {0} images, but scores for {1}",
                  boxes.extent(0), scores.extent(0));
  auto getOr = [&](size_t index, Type element, double fallback) {
    Tensor given = node.optionalInput(index);
    return given ? toScalar(given) : builder.scalar(element, fallback);
  };
  Tensor limit = clamp(getOr(2, builder.ops.getI64Type(), 0), 0,
                       builder.extent(boxes.extent(1)));
  Tensor overlap = getOr(3, scores.element(), 0);
  Tensor least =
      getOr(4, scores.element(), -std::numeric_limits<double>::infinity());

  Shape shape = {scores.extent(0), scores.extent(1),
                 measureExtent(limit, "the number of boxes")};
  auto fillImage = [&](const Extent &image, ArrayRef<Tensor> all) {
    auto fillClass = [&](const Extent &label, ArrayRef<Tensor> old) {
      Tensor picks = nonMaxSuppression(getRow(boxes, image),
                                       getRow(getRow(scores, image), label),
                                       limit, overlap, least)
                         .indices;
      return Tensors{
          updateSlice(old[0], unsqueeze(picks, {0, 1}), {image, label, 0})};
    };
    return buildFor(shape[1], all, fillClass);
  };
  Tensor slots =
      buildFor(shape[0], broadcastTo(builder.extent(-1), shape), fillImage)[0];
  Tensor places = nonZero(slots >= 0);
  Tensor picks = unsqueeze(gatherND(slots, places, 0), 1);
  return concat({narrow(places, 1, 0, 2), picks}, 1);
}

//===----------------------------------------------------------------------===//
// Scattering
//===----------------------------------------------------------------------===//

static std::optional<ReduceKind> readReduction(Node &node) {
  using enum ReduceKind;
  bool isBoolean = node.input().element().isInteger(1);
  return node.choose<std::optional<ReduceKind>>(
      "reduction", {{"none", std::nullopt},
                    {"add", isBoolean ? Max : Sum},
                    {"mul", isBoolean ? Min : Product},
                    {"max", Max},
                    {"min", Min}});
}

/// `write` scatters updates into a tensor, at the node's indices.
static Tensor applyUpdates(
    Node &node,
    function_ref<Tensor(Tensor, Tensor, std::optional<ReduceKind>)> write) {
  TensorBuilder &builder = node.builder;
  Tensor x = node.input(0), updates = node.input(2);
  if (node.getString("reduction", "none") != "mean")
    return write(x, updates, readReduction(node));
  builder.require(!x.element().isInteger(1), typeOf(x),
                  "booleans have no mean");
  builder.require(
      x.element() == updates.element(), {typeOf(x), typeOf(updates)},
      "the updates are {0}, but the input is {1}",
      getElementName(updates.element()), getElementName(x.element()));
  Type i64 = builder.ops.getI64Type();
  Type wide =
      x.isFloat() || x.element().isInteger(64) ? widen(x).element() : i64;
  auto ones = [&](Tensor like) {
    return broadcastTo(builder.scalar(i64, 1), like.shape());
  };
  Tensor totals = write(cast(x, wide), cast(updates, wide), ReduceKind::Sum);
  Tensor counts = cast(write(ones(x), ones(updates), ReduceKind::Sum), wide);
  return cast(x.isFloat() ? totals / counts : floorDivide(totals, counts),
              x.element());
}

static Tensor importScatterElements(Node &node) {
  return applyUpdates(node, [&](Tensor x, Tensor updates, auto kind) {
    return scatterElements(x, node.input(1), updates, node.getInt("axis"),
                           kind);
  });
}

static Tensor importScatterND(Node &node) {
  return applyUpdates(node, [&](Tensor x, Tensor updates, auto kind) {
    return scatterND(x, node.input(1), updates, kind);
  });
}

static Tensor importTensorScatter(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor cache = node.input(0), update = node.input(1);
  int64_t axis = cache.axis(node.getInt("axis"));
  builder.require(axis != 0, {}, "'axis' cannot be that of the batch");
  update.requireRank(cache.rank(), "the update");
  Shape perSequence(axis + 1, 1);
  perSequence.front() = cache.extent(0);
  Tensor given = node.optionalInput(2);
  Tensor starts = given ? reshape(given, perSequence) : builder.extent(0);
  Tensor length = builder.extent(cache.extent(axis));
  Tensor places = starts + builder.iota(update.extent(axis));
  if (node.choose<bool>("mode", {{"linear", false}, {"circular", true}}))
    places = floorMod(places, length);
  check((places >= 0) & (places < length), "the update lies outside the cache");

  Shape outer = cache.shape();
  outer.truncate(axis);
  Tensor lines = unsqueeze(reshape(builder.iota(product(outer)), outer), -1);
  Tensor rows =
      reshapeAxes(cache, 0, axis + 1, product(outer) * cache.extent(axis));
  return reshape(scatter(rows, lines * length + places, update), cache.shape());
}

//===----------------------------------------------------------------------===//
// Elimination
//===----------------------------------------------------------------------===//

/// Clears `column` of a batch of matrices below its diagonal, with partial
/// pivoting. Also gives the factor that this takes out of each determinant.
static Tensors eliminate(Tensor matrices, const Extent &column) {
  TensorBuilder &builder = matrices.builder();
  Tensor rows = unsqueeze(builder.iota(matrices.extent(1)), 1);
  Tensor current = builder.extent(column);
  Tensor sizes = abs(narrow(matrices, 2, column, 1));
  Tensor best =
      argReduce(ReduceKind::Max, select(rows >= current, sizes, -1), 1);
  Tensor order = select(equal(rows, best), current, rows);
  order = select(equal(rows, current), best, order);
  matrices = gather(matrices, squeeze(order, 2), 1, 1);

  Tensor row = narrow(matrices, 1, column, 1);
  Tensor pivot = narrow(row, 2, column, 1);
  Tensor ratios = narrow(matrices, 2, column, 1) / pivot;
  ratios = select((rows > current) & notEqual(pivot, 0), ratios, 0);
  return {matrices - ratios * row, select(equal(best, current), pivot, -pivot)};
}

static Tensor importDet(Node &node) {
  Tensor x = node.input();
  Extent size = x.extent(-1);
  node.builder.require(
      Condition::equal(x.extent(-2), size), {extentOf(x, -2), extentOf(x, -1)},
      "the matrices must be square, but are {0} by {1}", x.extent(-2), size);
  Shape batch = x.shape();
  batch.pop_back_n(2);
  Tensor matrices = reshape(widen(x), {product(batch), size, size});
  Tensor ones = broadcastTo(node.builder.scalar(matrices.element(), 1),
                            {product(batch), 1, 1});
  Tensors last = buildFor(size, {matrices, ones},
                          [](const Extent &column, ArrayRef<Tensor> old) {
                            Tensors next = eliminate(old[0], column);
                            return Tensors{next[0], next[1] * old[1]};
                          });
  return cast(reshape(last[1], batch), x.element());
}

void addSerialHandlers(HandlerTable &table) {
  table["Compress"] = importCompress;
  table["Det"] = importDet;
  table["NonMaxSuppression"] = importNonMaxSuppression;
  table["NonZero"] = [](Node &n) {
    return transpose(nonZero(n.input()), {1, 0});
  };
  table["ReverseSequence"] = [](Node &n) {
    return reverseWithin(n.input(0), n.input(1), n.getInt("batch_axis"),
                         n.getInt("time_axis"));
  };
  table["Scatter"] = table["ScatterElements"] = importScatterElements;
  table["ScatterND"] = importScatterND;
  table["TensorScatter"] = importTensorScatter;
  table["TopK"] = importTopK;
  table["Unique"] = importUnique;
}

} // namespace plumb::onnx_import

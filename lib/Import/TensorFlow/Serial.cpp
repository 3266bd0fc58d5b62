// TensorFlow's ops that sort, search and scatter.

#include "ControlFlow.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Reduction.h"
#include "plumb/Import/Serial.h"

using namespace mlir;

namespace plumb::tf_import {

static Tensor toI64(Tensor x) { return cast(x, x.builder().ops.getI64Type()); }

static Tensor filled(TensorBuilder &builder, Type element, double value,
                     ArrayRef<Extent> shape) {
  return broadcastTo(builder.scalar(element, value), shape);
}

/// `count` rows, each in the shape that `data` has for one of its `indices`.
static Tensor fillRows(Tensor data, Tensor indices, const Extent &count,
                       double value) {
  Shape shape = {count};
  for (int64_t axis : data.axesFrom(indices.rank()))
    shape.push_back(data.extent(axis));
  return filled(data.builder(), data.element(), value, shape);
}

/// The dialect counts a negative index from the end, and TensorFlow does not.
static Tensor checkIndices(Tensor indices) {
  check(indices >= 0, "an index is negative");
  return indices;
}

/// One more than the largest index, or 0 if there is none.
static Extent measureSpan(Tensor indices) {
  Tensor all = ravel(indices);
  return measureExtent(maximum(reduce(ReduceKind::Max, all, 0), -1) + 1,
                       "the largest index");
}

/// Graphs work out axes and permutations with these ops, so they have to fold.
static std::optional<Axes> findConstants(Tensor x) {
  std::optional<Shape> known = getKnownExtents(Value(x));
  if (!known || !isIndexType(x.element()) ||
      !llvm::all_of(*known, [](const Extent &e) { return e.isConstant(); }))
    return std::nullopt;
  return x.toIntegers("the indices");
}

static Tensor makeIndices(TensorBuilder &builder, ArrayRef<int64_t> indices) {
  return builder.extents(Shape(indices));
}

/// Where each of 0, 1, ... last stands in `indices`, if they are constants with
/// no gaps.
static Tensor foldInverse(Tensor indices) {
  std::optional<Axes> known = findConstants(indices);
  if (!known)
    return {};
  Axes inverse;
  for (auto [position, index] : llvm::enumerate(*known)) {
    if (index < 0 || index >= std::ssize(*known))
      return {};
    inverse.resize(std::max<size_t>(inverse.size(), index + 1), -1);
    inverse[index] = int64_t(position);
  }
  return llvm::is_contained(inverse, -1)
             ? Tensor()
             : makeIndices(indices.builder(), inverse);
}

//===----------------------------------------------------------------------===//
// Sorting and searching
//===----------------------------------------------------------------------===//

static Tensors takeLargest(Node &node) {
  Extent k =
      node.countInputs() > 1 ? node.extent(1, "k") : Extent(node.getInt("k"));
  auto [values, indices] = topK(node.input(), k);
  return {values, cast(indices, node.getType("index_type", proto::DT_INT32))};
}

static Tensors findUnique(Node &node) {
  Tensor x = node.input();
  x.requireRank(1, "the input");
  Type type = node.getType("out_idx", proto::DT_INT32);
  auto [firsts, numbers, counts] = findDistinct(x, /*sorted=*/false);
  return {gather(x, firsts, 0), cast(numbers, type), cast(counts, type)};
}

static Tensor findPositionsNotIn(Tensor x, Tensor others) {
  std::optional<Axes> all = findConstants(x), unwanted = findConstants(others);
  if (all && unwanted)
    return makeIndices(
        x.builder(),
        llvm::filter_to_vector(llvm::seq(std::ssize(*all)), [&](int64_t at) {
          return !llvm::is_contained(*unwanted, (*all)[at]);
        }));
  return findTrue(lookUp(others, x) >= x.builder().extent(others.extent(0)));
}

static Tensors subtractLists(Node &node) {
  Tensor x = node.input(0);
  x.requireRank(1, "the input");
  Tensor kept = findPositionsNotIn(x, node.input(1));
  return {gather(x, kept, 0),
          cast(kept, node.getType("out_idx", proto::DT_INT32))};
}

static Tensor invertPermutation(Node &node) {
  Tensor x = node.input();
  x.requireRank(1, "the permutation");
  Tensor inverse = foldInverse(x);
  if (!inverse || inverse.shape() != x.shape()) {
    Tensor positions = node.builder.iota(x.extent(0));
    inverse = scatter(filled(node.builder, positions.element(), -1, x.shape()),
                      checkIndices(x), positions);
    check(inverse >= 0, "the permutation repeats an index");
  }
  return cast(inverse, x.element());
}

static Tensors partition(Node &node) {
  Tensor x = node.input(0), labels = node.input(1);
  int64_t count = node.getInt("num_partitions");
  constexpr int64_t kMaxPartitions = 4096;
  node.builder.require(count > 0 && count <= kMaxPartitions, Code::Limit,
                       "there may be 1 to {0} partitions, but there are {1}",
                       kMaxPartitions, count);
  node.builder.require(labels.rank() <= x.rank(), {rankOf(x), rankOf(labels)},
                       "the partitions have more axes than the data");
  check((labels >= 0) & (labels < count), "a partition is out of range");
  Tensor rows = reshapeAxes(x, 0, labels.rank(), product(labels.shape()));
  Tensors parts;
  for (int64_t label : llvm::seq(count))
    parts.push_back(gather(rows, findTrue(equal(ravel(labels), label)), 0));
  return parts;
}

//===----------------------------------------------------------------------===//
// Scattering
//===----------------------------------------------------------------------===//

static Tensor stitch(Node &node) {
  Tensors inputs = node.inputs(), indices, rows;
  node.builder.require(inputs.size() % 2 == 0, {},
                       "each tensor of data needs one of indices");
  for (auto [at, data] :
       llvm::zip(inputs, llvm::drop_begin(inputs, inputs.size() / 2))) {
    node.builder.require(at.rank() <= data.rank(), {rankOf(at), rankOf(data)},
                         "the indices have more axes than their data");
    indices.push_back(ravel(at));
    rows.push_back(reshapeAxes(data, 0, at.rank(), product(at.shape())));
  }
  Tensor at = concat(indices, 0), data = concat(rows, 0);
  if (Tensor inverse = foldInverse(at))
    return gather(data, inverse, 0);
  return scatter(fillRows(data, at, measureSpan(at), 0), checkIndices(at),
                 data);
}

static Tensor scatterIntoZeros(Node &node) {
  Tensor updates = node.input(1);
  Tensor zeros =
      filled(node.builder, updates.element(), 0, node.extents(2, "the shape"));
  return scatterND(zeros, checkIndices(node.input(0)), updates,
                   updates.element().isInteger(1) ? ReduceKind::Max
                                                  : ReduceKind::Sum);
}

static Tensor sparseToDense(Node &node) {
  Tensor indices = checkIndices(node.input(0));
  if (indices.rank() < 2)
    indices = unsqueeze(ravel(indices), 1);
  Shape shape = node.extents(1, "the shape");
  return scatterND(broadcastTo(toScalar(node.input(3)), shape), indices,
                   broadcastTo(node.input(2), indices.extent(0)));
}

/// Combines the rows of `data` by their `ids`, and drops those with a negative
/// one. An empty segment is the finite value that changes no other.
static Tensor reduceSegments(ReduceKind kind, Tensor data, Tensor ids,
                             const Extent &count) {
  double limit = std::numeric_limits<double>::max();
  if (auto type = dyn_cast<FloatType>(data.element()))
    limit = APFloat::getLargest(type.getFloatSemantics()).convertToDouble();
  double neutral = kind == ReduceKind::Min   ? limit
                   : kind == ReduceKind::Max ? -limit
                                             : kind == ReduceKind::Product;
  Tensor rows = scatter(fillRows(data, ids, count + 1, neutral),
                        maximum(toI64(ids), -1) + 1, data, kind);
  return narrow(rows, 0, 1, count);
}

namespace {
/// The rows of `data`, in segments that their sorted `ids` number.
struct Segments {
  Segments(Tensor data, Tensor ids, const Extent &count)
      : data(data), ids(checkIndices(ids)), count(count) {
    ids.requireRank(1, "the segment ids");
  }
  Tensor reduce(ReduceKind kind) const {
    return reduceSegments(kind, data, ids, count);
  }
  /// How many rows each segment has, with the rank of the data.
  Tensor getSizes() const {
    Shape shape(data.rank(), 1);
    shape.front() = ids.extent(0);
    return reduceSegments(ReduceKind::Sum,
                          filled(data.builder(), ids.element(), 1, shape), ids,
                          count);
  }
  Tensor getDivisors() const {
    return cast(maximum(getSizes(), 1), data.element());
  }

  Tensor data, ids;
  Extent count;
};
} // namespace

static Segments getSegments(Node &node) {
  bool isSparse = node.source.op.starts_with("Sparse");
  Tensor data = node.input(0), ids = node.input(1 + isSparse);
  if (isSparse)
    data = gather(data, checkIndices(node.input(1)), 0);
  node.builder.require(data.rank() > 0, rankOf(data),
                       "the data must have an axis");
  size_t last = 2 + isSparse;
  return {data, ids,
          node.countInputs() > last
              ? node.extent(last, "the number of segments")
              : measureSpan(ids)};
}

static Tensor countBins(Node &node) {
  Tensor values = node.input(0), weights = node.input(2);
  Extent bins = node.extent(1, "the number of bins");
  bool isBatch = node.source.op == "DenseBincount" && values.rank() == 2;
  bool isBinary = node.getFlag("binary_output");
  check(values >= 0, "a value to count is negative");
  Tensor ids = toI64(values), width = node.builder.extent(bins);
  Shape shape = {isBatch ? values.extent(0) : 1, bins};
  Tensor starts = unsqueeze(node.builder.iota(shape[0]), 1) * width;
  ids = select(ids < width, isBatch ? ids + starts : ids, -1);
  if (isBinary || product(weights.shape()) == 0)
    weights = filled(node.builder, weights.element(), 1, values.shape());
  Tensor counts = reduceSegments(ReduceKind::Sum, weights, ids, product(shape));
  return reshape(isBinary ? minimum(counts, 1) : counts,
                 ArrayRef(shape).drop_front(!isBatch));
}

static void addReducers(HandlerTable &table, const std::string &name,
                        ReduceKind kind) {
  table["UnsortedSegment" + name] = [=](Node &node) {
    return reduceSegments(kind, node.input(0), node.input(1),
                          node.extent(2, "the number of segments"));
  };
  table["Segment" + name + "V2"] = [=](Node &node) {
    return getSegments(node).reduce(kind);
  };
  table["Segment" + name] = [=](Node &node) {
    Segments segments = getSegments(node);
    return select(segments.getSizes() > 0, segments.reduce(kind),
                  int(kind == ReduceKind::Product));
  };
}

static void addSegmentHandlers(HandlerTable &table) {
  addReducers(table, "Sum", ReduceKind::Sum);
  addReducers(table, "Prod", ReduceKind::Product);
  addReducers(table, "Min", ReduceKind::Min);
  addReducers(table, "Max", ReduceKind::Max);
  addHandler(
      table, {"SparseSegmentSum", "SparseSegmentSumWithNumSegments"},
      [](Node &node) { return getSegments(node).reduce(ReduceKind::Sum); });
  addHandler(
      table,
      {"SegmentMean", "SparseSegmentMean", "SparseSegmentMeanWithNumSegments",
       "SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments"},
      [](Node &node) {
        Segments segments = getSegments(node);
        Tensor divisors = segments.getDivisors();
        return segments.reduce(ReduceKind::Sum) /
               (node.source.op.contains("SqrtN") ? sqrt(divisors) : divisors);
      });
  addHandler(table, {"Bincount", "DenseBincount"}, countBins);
}

static Handler scatterBy(std::optional<ReduceKind> kind, bool negate = false) {
  return [=](Node &node) {
    Tensor updates = node.input(2);
    return scatterND(node.input(0), checkIndices(node.input(1)),
                     negate ? -updates : updates, kind);
  };
}

static Handler accumulateBy(ReduceKind kind) {
  return [=](Node &node) {
    return accumulate(kind, node.input(), node.integer(1, "the axis"),
                      node.getFlag("exclusive"), node.getFlag("reverse"));
  };
}

void addSerialHandlers(HandlerTable &table) {
  table["Where"] = [](Node &node) { return nonZero(node.input()); };
  addHandler(table, {"TopK", "TopKV2"}, takeLargest);
  addHandler(table, {"Unique", "UniqueWithCounts"}, findUnique);
  table["ListDiff"] = subtractLists;
  table["InvertPermutation"] = invertPermutation;
  table["DynamicPartition"] = partition;
  addHandler(table, {"DynamicStitch", "ParallelDynamicStitch"}, stitch);
  table["ScatterNd"] = scatterIntoZeros;
  table["SparseToDense"] = sparseToDense;
  table["TensorScatterUpdate"] = scatterBy(std::nullopt);
  table["TensorScatterAdd"] = scatterBy(ReduceKind::Sum);
  table["TensorScatterSub"] = scatterBy(ReduceKind::Sum, /*negate=*/true);
  table["TensorScatterMin"] = scatterBy(ReduceKind::Min);
  table["TensorScatterMax"] = scatterBy(ReduceKind::Max);
  table["Cumsum"] = accumulateBy(ReduceKind::Sum);
  table["Cumprod"] = accumulateBy(ReduceKind::Product);
  addSegmentHandlers(table);
}

} // namespace plumb::tf_import

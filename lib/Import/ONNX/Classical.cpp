// Handlers of the numeric ops of classical machine learning: TfIdfVectorizer,
// and those of the domain ai.onnx.ml.

#include "Node.h"

#include "plumb/Import/Reduction.h"
#include "plumb/Import/Serial.h"

using namespace mlir;

namespace plumb::onnx_import {

static Tensor toF32(Tensor x) { return cast(x, x.builder().ops.getF32Type()); }
static Tensor toI64(Tensor x) { return cast(x, x.builder().ops.getI64Type()); }

/// The input, with a vector as one row.
static Tensor getRows(Node &node) {
  Tensor x = node.input();
  x = x.rank() == 1 ? unsqueeze(x, 0) : x;
  x.requireRank(2, "the input");
  return x;
}

//===----------------------------------------------------------------------===//
// Features
//===----------------------------------------------------------------------===//

/// How often each of the `grams`, `[count, length]`, occurs in each row.
static Tensor countGrams(Tensor rows, Tensor grams, int64_t maxSkip) {
  TensorBuilder &builder = rows.builder();
  Extent count = grams.extent(0), length = grams.extent(1);
  Extent batch = rows.extent(0), size = rows.extent(1);
  Extent gaps = length == 1 ? 1 : min(Extent(maxSkip) + 1, size);
  Tensor places =
      unsqueeze(builder.iota(gaps) + 1, {1, 2}) * builder.iota(length) +
      unsqueeze(builder.iota(size), 1);
  places = flatten(places, 2);
  Tensor last = builder.extent(size - 1);
  Tensor fits = ravel(narrow(places, 1, length - 1, 1)) <= last;
  Tensor seen = gather(rows, minimum(places, last), 1);

  // One more bin takes the misses.
  Tensor found = reshape(lookUp(grams, flatten(seen, 2)), {batch, gaps * size});
  Tensor bins = select(fits, found, builder.extent(count)) +
                unsqueeze(builder.iota(batch), 1) * builder.extent(count + 1);
  Tensor totals =
      scatter(broadcastTo(builder.extent(0), batch * (count + 1)), bins,
              broadcastTo(builder.extent(1), bins.shape()), ReduceKind::Sum);
  return narrow(reshape(totals, {batch, count + 1}), 1, 0, count);
}

static Tensor importTfIdfVectorizer(Node &node) {
  TensorBuilder &builder = node.builder;
  Tensor rows = toI64(getRows(node)), pool = node.get("pool_int64s");
  ArrayRef<int64_t> indices = node.getInts("ngram_indexes");
  Shape bounds(node.getInts("ngram_counts"));
  bounds.push_back(pool.extent(0));
  builder.require(!indices.empty() && *llvm::min_element(indices) >= 0, {},
                  "'ngram_indexes' must have entries, and no negative one");
  Extent width = Extent(*llvm::max_element(indices)) + 1, next = 0;
  auto [isCapped, isWeighted] =
      node.choose<std::pair<bool, bool>>("mode", {{"TF", {false, false}},
                                                  {"IDF", {true, true}},
                                                  {"TFIDF", {false, true}}});

  Tensor y = broadcastTo(toF32(builder.extent(0)), {width, rows.extent(0)});
  for (int64_t length : llvm::seq<int64_t>(1, std::ssize(bounds))) {
    Extent total = bounds[length] - bounds[length - 1];
    Extent count = floorDiv(total, length);
    Extent first = std::exchange(next, next + count);
    if (count == 0 || length < node.getInt("min_gram_length") ||
        length > node.getInt("max_gram_length"))
      continue;
    Tensor grams =
        reshape(narrow(pool, 0, bounds[length - 1], total), {count, length});
    Tensor found =
        toF32(countGrams(rows, grams, node.getInt("max_skip_count")));
    if (isCapped)
      found = minimum(found, 1);
    // The weights are in the pool's order, not in that of the result.
    if (isWeighted && node.has("weights"))
      found = found * narrow(node.get("weights"), 0, first, count);
    y = scatter(y, narrow(node.get("ngram_indexes"), 0, first, count),
                transpose(found, {1, 0}), ReduceKind::Sum);
  }
  y = transpose(y, {1, 0});
  return node.input().rank() == 1 ? squeeze(y, 0) : y;
}

static Tensor importArrayFeatureExtractor(Node &node) {
  Tensor x = node.input(0);
  return gather(x.rank() == 1 ? unsqueeze(x, 0) : x, ravel(node.input(1)), -1);
}

static Tensor importBinarizer(Node &node) {
  Tensor x = node.input();
  Tensor real = x.isFloat() ? x : cast(x, node.builder.ops.getF64Type());
  return cast(real > node.getFloat("threshold"), x.element());
}

/// An attribute with one value, or one for each feature of `x`.
static Tensor readPerFeature(Node &node, StringRef name, Tensor x) {
  return broadcastTo(cast(node.get(name), x.element()), x.shape());
}

static Tensor importImputer(Node &node) {
  Tensor x = node.input();
  Tensor missing = cast(
      node.get(x.isFloat() ? "replaced_value_float" : "replaced_value_int64"),
      x.element());
  Tensor isMissing =
      equal(x, missing) | (notEqual(x, x) & notEqual(missing, missing));
  return select(isMissing,
                readPerFeature(node,
                               x.isFloat() ? "imputed_value_floats"
                                           : "imputed_value_int64s",
                               x),
                x);
}

static Tensor importScaler(Node &node) {
  Tensor x = node.input().isFloat() ? node.input() : toF32(node.input());
  Tensor centred = x - readPerFeature(node, "offset", x);
  return toF32(centred * readPerFeature(node, "scale", x));
}

static Tensor importNormalizer(Node &node) {
  Tensor x = toF32(node.input());
  Tensor norm = node.choose<Tensor (*)(Tensor)>(
      "norm", {{"MAX", [](Tensor y) { return reduce(ReduceKind::Max, y, -1); }},
               {"L1", [](Tensor y) { return sum(abs(y), -1); }},
               {"L2", [](Tensor y) { return sqrt(sum(y * y, -1)); }}})(x);
  return x / select(equal(norm, 0), 1, norm);
}

//===----------------------------------------------------------------------===//
// Models
//===----------------------------------------------------------------------===//

static Tensor importLinearRegressor(Node &node) {
  node.choose<bool>("post_transform", {{"NONE", false}});
  Tensor x = toF32(getRows(node));
  Tensor weight = reshapeWithWildcard(node.get("coefficients"),
                                      {node.getInt("targets"), -1});
  Tensor y = matmul(x, transpose(weight, {1, 0}));
  return node.has("intercepts") ? y + alongAxis(node.get("intercepts"), y, 1)
                                : y;
}

namespace {
/// The nodes of all trees. A cursor below their count names a node, and one
/// from there on a leaf.
class Forest {
public:
  explicit Forest(Node &node);
  /// The leaf that each row of `x` reaches in each tree.
  Tensor findLeaves(Tensor x);

private:
  enum Mode : uint8_t { AtMost, Below, AtLeast, Above, Same, Other, Member };

  Tensor readBranch(const std::string &side);
  Tensor takesTrueBranch(Tensor at, Tensor value);

  Node &node;
  Tensor modes, splits, count, onTrue, onFalse;
  /// For set tests: each node's set, and rows of a set and a member.
  Tensor sets, members;
};
} // namespace

static Tensor countBefore(Tensor flags) {
  return accumulate(ReduceKind::Sum,
                    cast(flags, flags.builder().ops.getF64Type()), 0,
                    /*exclusive=*/true, /*backward=*/false);
}

static Tensor pairUp(Tensor sets, Tensor values) {
  return concat({unsqueeze(ravel(sets), 1),
                 unsqueeze(cast(ravel(values), sets.element()), 1)},
                1);
}

Forest::Forest(Node &node)
    : node(node), modes(toI64(node.get("nodes_modes"))),
      splits(node.get("nodes_splits")),
      count(node.builder.extent(modes.extent(0))), onTrue(readBranch("true")),
      onFalse(readBranch("false")) {
  if (!node.has("membership_values"))
    return;
  // A NaN ends each set.
  Tensor values = node.get("membership_values");
  sets = countBefore(equal(modes, int(Member)));
  members = pairUp(countBefore(notEqual(values, values)), values);
}

Tensor Forest::readBranch(const std::string &side) {
  Tensor ids = node.get("nodes_" + side + "nodeids");
  return select(node.get("nodes_" + side + "leafs") > 0, ids + count, ids);
}

Tensor Forest::takesTrueBranch(Tensor at, Tensor value) {
  Tensor mode = gather(modes, at, 0), split = gather(splits, at, 0);
  Tensors tests = {value <= split, value<split, value >= split, value> split,
                   equal(value, split), notEqual(value, split)};
  if (members) {
    Tensor found = lookUp(members, pairUp(gather(sets, at, 0), value));
    tests.push_back(reshape(found, at.shape()) <
                    node.builder.extent(members.extent(0)));
  }
  Tensor tracks = node.find("nodes_missing_value_tracks_true");
  Tensor holds = tracks ? notEqual(value, value) & (gather(tracks, at, 0) > 0)
                        : node.builder.scalar(tests[0].element(), 0);
  for (auto [index, test] : llvm::enumerate(tests))
    holds = holds | (equal(mode, index) & test);
  return holds;
}

Tensor Forest::findLeaves(Tensor x) {
  Tensor roots = node.get("tree_roots"),
         features = node.get("nodes_featureids");
  auto isUnfinished = [&](ArrayRef<Tensor> state) {
    return reduce(ReduceKind::Max, state[0] < count, {0, 1});
  };
  auto descend = [&](ArrayRef<Tensor> state) {
    check(state[1] < count, "a tree has a cycle");
    Tensor isInner = state[0] < count, at = select(isInner, state[0], 0);
    Tensor value = gather(x, gather(features, at, 0), 1, 1);
    Tensor next = select(takesTrueBranch(at, value), gather(onTrue, at, 0),
                         gather(onFalse, at, 0));
    return Tensors{select(isInner, next, state[0]), state[1] + 1};
  };
  Tensor start = broadcastTo(roots, {x.extent(0), roots.extent(0)});
  return buildWhile(node.builder, {start, node.builder.extent(0)}, isUnfinished,
                    descend)[0] -
         count;
}

static Tensor importTreeEnsemble(Node &node) {
  enum Aggregate : uint8_t { Average, Sum, Min, Max };
  enum Transform : uint8_t { None, Softmax, Logistic };
  TensorBuilder &builder = node.builder;
  int64_t aggregate = node.getInt("aggregate_function");
  int64_t transform = node.getInt("post_transform");
  builder.require(aggregate >= Average && aggregate <= Max, Code::Unsupported,
                  "aggregate_function={0} is unsupported", aggregate);
  builder.require(transform >= None && transform <= Logistic, Code::Unsupported,
                  "post_transform={0} is unsupported", transform);
  Tensor x = getRows(node), leaves = Forest(node).findLeaves(x);
  Tensor votes = widen(gather(node.get("leaf_weights"), leaves, 0));
  Tensor targets = gather(node.get("leaf_targetids"), leaves, 0);

  Tensor y = broadcastTo(builder.scalar(votes.element(), 0),
                         {x.extent(0), node.getInt("n_targets")});
  // An extreme starts from one of its votes, and is 0 without any.
  if (aggregate >= Min)
    y = scatterElements(y, targets, votes, 1);
  y = scatterElements(y, targets, votes, 1,
                      aggregate == Min   ? ReduceKind::Min
                      : aggregate == Max ? ReduceKind::Max
                                         : ReduceKind::Sum);
  if (aggregate == Average)
    y = y / leaves.fixedExtent(1);
  y = transform == Softmax    ? softmax(y, 1)
      : transform == Logistic ? sigmoid(y)
                              : y;
  return cast(y, x.element());
}

void addClassicalHandlers(HandlerTable &table) {
  table["TfIdfVectorizer"] = importTfIdfVectorizer;
  table["ai.onnx.ml::ArrayFeatureExtractor"] = importArrayFeatureExtractor;
  table["ai.onnx.ml::Binarizer"] = importBinarizer;
  table["ai.onnx.ml::Imputer"] = importImputer;
  table["ai.onnx.ml::LinearRegressor"] = importLinearRegressor;
  table["ai.onnx.ml::Normalizer"] = importNormalizer;
  table["ai.onnx.ml::Scaler"] = importScaler;
  table["ai.onnx.ml::TreeEnsemble"] = importTreeEnsemble;
}

} // namespace plumb::onnx_import

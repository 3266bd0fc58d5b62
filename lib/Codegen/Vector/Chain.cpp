// Finds how kernels can share bands, and how large those should be.

#include "Chain.h"

#include "RegisterTile.h"
#include "plumb/Runtime/Host.h"

#include <numeric>
#include <set>

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;
using llvm::divideCeilSigned;

/// Fewer bands than this would not keep threads equally busy.
static constexpr int64_t kMinBands = 14;
/// Operations that hide the cost of starting a band's stages.
static constexpr int64_t kBandWork = 1 << 19;
/// The rows of a contraction in a band, if its weights stay in the second cache
/// and if they do not.
static constexpr int64_t kRowsForNearWeights = 24, kRowsForFarWeights = 48;
/// What one thread can expect to keep in the cache that cores share.
static constexpr int64_t kSharedCacheBytes = 8 << 20;
static constexpr int64_t kMaxGranule = 5;

static int64_t getCount(const Extent &extent) { return extent.getOffset(); }

static int64_t getElementBytes(const Link &link) {
  return exec::getStorageBytes(link.formula->result->type);
}

bool Link::reads(const Node &node, const Link &producer) const {
  return node.kind == Node::Kind::Load &&
         dispatch->getOperand(
             cast<BlockArgument>(node.source).getArgNumber()) ==
             producer.dispatch->getResult(0);
}

//===----------------------------------------------------------------------===//
// Slabs and units
//===----------------------------------------------------------------------===//

Extent Stage::place(const Extent &extent, const Extent &slab,
                    const Extent &at) const {
  ArrayRef<Loop> loops = ArrayRef(formula->loops).take_front(split + 1);
  Shape counts;
  for (const Loop &loop : loops)
    counts.push_back(loop.extent);
  counts.back() = floorDiv(counts.back(), length);
  Shape index = exec::delinearize(slab, counts);
  index.back() = index.back() * length + at;
  Point point;
  for (auto [loop, value] : llvm::zip(loops, index))
    point = point.at(loop, value);
  return point.resolve(extent);
}

std::pair<Extent, Extent> Stage::findNeeded(const Stage &producer,
                                            const Extent &begin,
                                            const Extent &end) const {
  return {floorDiv(begin * step + low, producer.unitSize),
          floorDiv((end - 1) * step + high, producer.unitSize) + 1};
}

static bool findSplit(Stage &stage, int64_t slabs) {
  const Formula &formula = *stage.formula;
  // A generator's innermost loops must keep their extents.
  size_t inner = formula.family == exec::Role::Window ? 2
                 : formula.family == exec::Role::Map  ? 0
                                                      : 1;
  for (auto [index, loop] : llvm::enumerate(formula.loops)) {
    int64_t extent = getCount(loop.extent);
    if (index + inner >= formula.loops.size() ||
        !llvm::all_of(formula.reductions,
                      [&](auto *node) { return formula.uses(node, loop); }))
      return false;
    if (extent > slabs) {
      stage.split = index;
      stage.length = extent / slabs;
      return extent % slabs == 0;
    }
    if (slabs % extent != 0)
      return false;
    slabs /= extent;
  }
  return false;
}

/// Measures what a unit of `stage.granule` reads of `producer`, and writes.
static bool measureUnit(Stage &stage, const Stage *producer, bool isLast,
                        int64_t slabs) {
  Extent slab = slabs == 1 ? 0 : Loop{"slab", slabs}.getVariable();
  Extent at =
      Extent::symbol("unit") * stage.granule +
      (stage.granule == 1 ? 0 : Loop{"part", stage.granule}.getVariable());
  // The step from one unit to the next, and the range within the first.
  auto measure = [&](const Extent &position, int64_t slabSize) {
    Extent inSlab = stage.place(position, slab, at) - slab * slabSize;
    std::optional<Extent> step = inSlab.getStride("unit");
    Interval range = inSlab.substitute("unit", 0).getRange();
    bool isPlain = !inSlab.uses("slab") && step && step->isConstant() &&
                   range.low > -slabSize && range.high < 2 * slabSize;
    return std::pair(isPlain ? getCount(*step) : 0, range);
  };

  stage.step = 0;
  for (const Node *node : stage.formula->collect(stage.formula->result)) {
    if (node->kind == Node::Kind::Table &&
        (stage.place(node->position, slab, at).uses("unit") ||
         stage.place(node->position, slab, at).uses("slab")))
      return false;
    if (!producer || !stage.reads(*node, *producer))
      continue;
    // If all slabs have the same padding, none can read from its neighbour.
    auto [step, range] = measure(node->position, producer->slabSize);
    if (step <= 0 || (stage.step != 0 && step != stage.step) ||
        llvm::any_of(node->guards, [&](const Extent &guard) {
          return stage.place(guard, slab, at).uses("slab");
        }))
      return false;
    stage.low = stage.step ? std::min(stage.low, range.low) : range.low;
    stage.high = stage.step ? std::max(stage.high, range.high) : range.high;
    stage.step = step;
  }
  if (producer && stage.step == 0)
    return false;
  if (isLast)
    return true;

  stage.slabSize = getCount(countIterations(stage.formula->loops)) / slabs;
  auto [step, range] = measure(stage.formula->position, stage.slabSize);
  stage.unitSize = step;
  return step * stage.length == stage.slabSize * stage.granule &&
         range.low >= 0 && range.high < step;
}

static bool findUnits(Chain &chain) {
  const Stage *producer = nullptr;
  for (Stage &stage : chain.stages) {
    if (!findSplit(stage, chain.slabs))
      return false;
    while (!measureUnit(stage, producer, &stage == &chain.stages.back(),
                        chain.slabs))
      if (++stage.granule > kMaxGranule)
        return false;
    producer = &stage;
  }
  return true;
}

//===----------------------------------------------------------------------===//
// Bands
//===----------------------------------------------------------------------===//

/// Sets each stage's advance for the smallest band in which all are whole.
static bool findSmallestBand(MutableArrayRef<Stage> stages) {
  stages.back().advance = 1;
  for (size_t at = stages.size() - 1; at > 0; --at) {
    int64_t elements = stages[at].advance * stages[at].step;
    int64_t common = std::gcd(elements, stages[at - 1].unitSize);
    for (Stage &later : stages.drop_front(at))
      later.advance *= stages[at - 1].unitSize / common;
    stages[at - 1].advance = elements / common;
    if (stages.back().advance > stages.back().countUnits())
      return false;
  }
  return true;
}

namespace {
/// A contraction's part in the smallest band.
struct Product {
  int64_t rows, stripRows, weightBytes;
};
} // namespace

static Product measureProduct(const Stage &stage,
                              const TargetDescription &target) {
  const Formula &formula = *stage.formula;
  const Node *sum = formula.reductions.front();
  const Node *rhs = sum->getElement()->operands[1];
  int64_t rows = 1, weights = getCount(countIterations(sum->loops));
  for (auto [index, loop] :
       llvm::drop_begin(llvm::enumerate(formula.loops), stage.split))
    (formula.uses(rhs, loop) ? weights : rows) *=
        index == stage.split ? stage.advance * stage.granule
                             : getCount(loop.extent);
  int64_t vectors =
      std::max<int64_t>(formula.panels.width / getLanes(sum, target), 1);
  const Node *stored = rhs->operands.empty() ? rhs : rhs->operands.front();
  return {rows, getMaxTileRows(vectors, target),
          weights * exec::getStorageBytes(stored->type)};
}

/// How many of the smallest bands make one that runs at full speed.
static int64_t chooseMultiple(const Chain &chain,
                              const TargetDescription &target) {
  SmallVector<Product> products;
  int64_t work = 0, weightBytes = 0;
  for (const Stage &stage : chain.stages) {
    work += getCount(stage.formula->countOperations() +
                     countIterations(stage.formula->loops));
    if (stage.formula->family == exec::Role::Contraction)
      weightBytes +=
          products.emplace_back(measureProduct(stage, target)).weightBytes;
  }
  int64_t least = divideCeilSigned(
      kBandWork, std::max<int64_t>(work / chain.countBands(), 1));
  int64_t rows = weightBytes <= target.l2Bytes / 2 ? kRowsForNearWeights
                                                   : kRowsForFarWeights;
  for (const Product &product : products)
    least = std::max(least, divideCeilSigned(rows, product.rows));

  // A band's last strip overlaps the one before, unless the rows come out even.
  auto estimateCost = [&](int64_t multiple) {
    double cost = 0.02 * double(multiple) / double(least);
    for (const Product &product : products)
      cost +=
          double(llvm::alignTo(product.rows * multiple, product.stripRows)) /
          double(product.rows * multiple);
    return cost;
  };
  constexpr int64_t kTries = 8;
  int64_t best = least;
  for (int64_t multiple : llvm::seq(least + 1, least + kTries))
    if (multiple <= 2 * least + 1 &&
        chain.countBands() >= multiple * kMinBands &&
        estimateCost(multiple) < estimateCost(best))
      best = multiple;
  return best;
}

static bool findBands(Chain &chain, const TargetDescription &target) {
  MutableArrayRef<Stage> stages = chain.stages;
  if (!findSmallestBand(stages))
    return false;
  int64_t multiple = chooseMultiple(chain, target);
  for (Stage &stage : stages)
    stage.advance *= multiple;
  if (chain.countBands() < kMinBands ||
      stages.back().advance > stages.back().countUnits())
    return false;

  Extent begin = 0, end = stages.back().cold = stages.back().advance;
  int64_t bytes = 0, wholeBytes = 0;
  for (size_t at = stages.size() - 1; at > 0; --at) {
    Stage &stage = stages[at - 1];
    std::tie(begin, end) = stages[at].findNeeded(stage, begin, end);
    stage.cold = getCount(end - begin);
    // Spare room lets several bands pass before the shared units must move.
    stage.capacity =
        stage.cold + 3 * std::max<int64_t>(stage.cold - stage.advance, 0);
    bytes += stage.capacity * stage.unitSize * getElementBytes(stage);
    wholeBytes += chain.slabs * stage.slabSize * getElementBytes(stage);
    // Each thread starts cold.
    if ((stage.cold - stage.advance) * kMinBands > stage.countUnits())
      return false;
  }
  return bytes <= PLUMB_SCRATCH_BYTES / 2 &&
         (bytes <= target.l2Bytes || wholeBytes > kSharedCacheBytes);
}

std::optional<Chain> Chain::plan(ArrayRef<Link> links,
                                 const TargetDescription &target) {
  std::set<int64_t> slabCounts = {1};
  for (const Link &link : links) {
    int64_t count = 1;
    for (const Loop &loop : link.formula->loops)
      slabCounts.insert(count *= getCount(loop.extent));
  }
  for (int64_t slabs : slabCounts) {
    Chain chain{slabs};
    for (const Link &link : links)
      chain.stages.push_back({link});
    if (findUnits(chain) && findBands(chain, target))
      return chain;
  }
  return std::nullopt;
}

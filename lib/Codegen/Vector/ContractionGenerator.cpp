// Matrix products and convolutions.
//
// The result's last loop gives the columns, and is cut into panels of a few
// vectors. The loops that the right operand does not use are flattened into the
// rows, so a strip of a few rows may run over the end of an image line. One
// strip of one panel is summed in registers over the whole reduction, and the
// rest of the kernel is applied to it there.
//
// There is no im2col buffer. For each tap of a window, each row of the strip
// finds its run of input channels, or a run of zeros if it is in the padding.

#include "Generator.h"
#include "RegisterTile.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;
using llvm::divideCeilSigned;

static constexpr int64_t kUnroll = 4;
/// A run this short is unrolled whole.
static constexpr int64_t kMaxUnrolledRun = 9;
/// Stands in for an open extent when cache blocks are sized.
static constexpr int64_t kTypicalExtent = 256;
/// Multiply-adds that are enough to hide the cost of finding a tile.
static constexpr int64_t kTileWork = 1 << 17;
static constexpr int64_t kMaxZeros = 1 << 16;

static int64_t guess(const Extent &extent) {
  return std::max<int64_t>(extent.getConstant().value_or(kTypicalExtent), 1);
}

namespace {
class ContractionGenerator : public Generator {
public:
  ContractionGenerator(const Formula &formula, const TargetDescription &target);
  void emitTile(Emitter &emitter, ArrayRef<Span> tile) override;

private:
  /// What one register tile computes.
  struct Strip {
    const Point &batch;
    Extent firstRow;
    int64_t rows;
    /// The strip's number among those that share a panel in this tile.
    Extent ordinal;
  };

  void findPadding();
  void chooseBlocks(const TargetDescription &target);
  void forEachStrip(Emitter &emitter, const Point &batch, const Span &span,
                    function_ref<void(const Strip &)> body);
  void forEachPanel(Emitter &emitter, const Span &span,
                    function_ref<void(ArrayRef<Chunk>)> body);
  Point skipPadding(Emitter &emitter, Point point);
  void emitPrefetch(Emitter &emitter, const Strip &strip, const Chunk &first,
                    const Point &step);
  Values emitRun(Emitter &emitter, const Strip &strip, ArrayRef<Point> rows,
                 ArrayRef<Chunk> chunks, const Point &tap, Values sums);
  void emitStrip(Emitter &emitter, const Strip &strip, ArrayRef<Chunk> chunks);

  const Formula &formula;
  const Node *sum, *lhs, *rhs;
  SmallVector<Loop> batchLoops, rowLoops;
  Loop columns;
  /// The reduction's innermost loop, and those around it.
  Loop run{"run", 1};
  ArrayRef<Loop> taps;
  Extent rowCount;
  int64_t lanes, vectors, maxRows;

  /// The left operand's load, if its guards hold or fail for a whole run.
  const Node *padded = nullptr;
  /// Whether a strip meets all panels of its tile before the next strip starts.
  bool stripsOutermost = false;
  int64_t stripsPerTile = 1;
};
} // namespace

ContractionGenerator::ContractionGenerator(const Formula &formula,
                                           const TargetDescription &target)
    : formula(formula), sum(formula.reductions.front()),
      lhs(sum->getElement()->operands[0]), rhs(sum->getElement()->operands[1]),
      columns(formula.loops.back()), taps(sum->loops),
      lanes(getLanes(sum, target)) {
  for (const Loop &loop : llvm::drop_end(formula.loops))
    (formula.uses(rhs, loop) ? batchLoops : rowLoops).push_back(loop);
  if (!taps.empty())
    run = taps.consume_back();
  rowCount = countIterations(rowLoops);
  vectors = formula.panelWidth >= lanes
                ? formula.panelWidth / lanes
                : chooseTileVectors(rowCount, columns.extent, lanes, target);
  maxRows = getMaxTileRows(vectors, target);
  findPadding();
  chooseBlocks(target);
}

void ContractionGenerator::findPadding() {
  for (const Node *node : formula.collect(lhs))
    if (node->kind == Node::Kind::Load && !node->guards.empty() &&
        node->position.getStride(run.name) == Extent(1) &&
        run.extent.getRange().high <= kMaxZeros &&
        exec::selectLoops(run, node->guards, true).empty())
      padded = node;
}

void ContractionGenerator::chooseBlocks(const TargetDescription &target) {
  int64_t bytes = exec::getStorageBytes(sum->type);
  int64_t depth = guess(countIterations(sum->loops));
  int64_t width = guess(columns.extent), panel = vectors * lanes;
  int64_t strips = divideCeilSigned(guess(rowCount), maxRows);

  // Either the whole right operand stays in cache while strips stream past it,
  // or a block of strips stays while the panels do.
  stripsOutermost = depth * width * bytes <= target.l1Bytes;
  std::optional<int64_t> columnBlock;
  if (stripsOutermost) {
    stripsPerTile = divideCeilSigned(kTileWork, depth * width * maxRows);
  } else {
    // Neighbouring taps read mostly the same input.
    int64_t rowBytes = std::min(depth, 2 * guess(run.extent)) * bytes;
    stripsPerTile =
        std::max<int64_t>(target.l2Bytes / 2 / (rowBytes * maxRows), 8);
    stripsPerTile = std::min<int64_t>(stripsPerTile, 64);
    columnBlock = panel;
  }
  stripsPerTile =
      divideCeilSigned(strips, divideCeilSigned(strips, stripsPerTile));

  for (const Loop &loop : batchLoops)
    grid.push_back({loop.extent, 1});
  grid.push_back({ceilDiv(rowCount, maxRows), stripsPerTile});
  grid.push_back({columns.extent, columnBlock});
}

/// `span` counts strips.
void ContractionGenerator::forEachStrip(
    Emitter &emitter, const Point &batch, const Span &span,
    function_ref<void(const Strip &)> body) {
  Extent end = span.begin + span.size;
  if (std::optional<int64_t> rows = rowCount.getConstant()) {
    // Strips of two heights cover the rows, and none is much too short.
    int64_t strips = divideCeilSigned(*rows, maxRows);
    int64_t height = *rows / strips, tall = *rows % strips;
    Extent middle = emitter.hoist(min(max(span.begin, tall), end));
    if (tall != 0)
      emitter.repeat(middle - span.begin, [&](const Extent &at) {
        body({batch, (span.begin + at) * (height + 1), height + 1, at});
      });
    emitter.repeat(end - middle, [&](const Extent &at) {
      body({batch, (middle + at) * height + tall, height,
            middle + at - span.begin});
    });
    return;
  }

  // The last strip moves up to end with the rows, and so computes some again.
  // Too few rows for one strip go one by one.
  Extent isWhole = emitter.hoist(min(floorDiv(rowCount, maxRows), 1));
  emitter.repeat(span.size * isWhole, [&](const Extent &at) {
    Extent first = min((span.begin + at) * maxRows, max(rowCount - maxRows, 0));
    body({batch, emitter.hoist(first), maxRows, at});
  });
  emitter.repeat(rowCount * (1 - isWhole),
                 [&](const Extent &at) { body({batch, at, 1, at}); });
}

void ContractionGenerator::forEachPanel(
    Emitter &emitter, const Span &span,
    function_ref<void(ArrayRef<Chunk>)> body) {
  emitter.forEachChunk(columns, span, lanes, vectors, {},
                       [&](ArrayRef<Chunk> chunks, const Values &) {
                         body(chunks);
                         return Values();
                       });
}

Point ContractionGenerator::skipPadding(Emitter &emitter, Point point) {
  if (!padded)
    return point;
  ImplicitLocOpBuilder &builder = emitter.builder;
  Value inside = emitter.emitInside(
      llvm::map_to_vector(padded->guards, [&](const Extent &guard) {
        return point.resolve(guard);
      }));
  Value buffer = arith::SelectOp::create(
      builder, inside, emitter.getBuffer(padded),
      emitter.getZeros(padded, run.extent.getRange().high));
  Value start = arith::SelectOp::create(
      builder, inside,
      emitter.emitIndex(point.at(run, 0).resolve(padded->position)),
      emitter.emitIndex(0));
  point.redirection = {padded, buffer, emitter.name(start) + run.getVariable()};
  return point;
}

/// Weights mostly come from far memory. While the strips of a tile work on one
/// panel, each fetches its share of the next.
void ContractionGenerator::emitPrefetch(Emitter &emitter, const Strip &strip,
                                        const Chunk &first, const Point &step) {
  if (stripsOutermost || formula.panelWidth == 0 ||
      rhs->kind != Node::Kind::Load)
    return;
  Point point = step.at(strip.batch).at(columns, first.begin);
  Extent depth = countIterations(sum->loops), done;
  for (const Loop &loop : sum->loops)
    done = done * loop.extent + point.resolve(loop.getVariable());
  Extent next =
      point.resolve(rhs->position) + (depth - done) * formula.panelWidth;
  int64_t pace = divideCeilSigned(formula.panelWidth, stripsPerTile);
  memref::PrefetchOp::create(
      emitter.builder, emitter.getBuffer(rhs),
      emitter.emitIndex(next + (strip.ordinal * depth + done) * pace),
      /*isWrite=*/false, /*localityHint=*/2, /*isDataCache=*/true);
}

Values ContractionGenerator::emitRun(Emitter &emitter, const Strip &strip,
                                     ArrayRef<Point> rows,
                                     ArrayRef<Chunk> chunks, const Point &tap,
                                     Values sums) {
  auto lefts = llvm::map_to_vector<0>(rows, [&](const Point &row) {
    return skipPadding(emitter, row.at(tap));
  });
  auto emitSteps = [&](const Extent &first, int64_t count, Values values) {
    if (count != 0)
      emitPrefetch(emitter, strip, chunks.front(), tap.at(run, first));
    for (int64_t step : llvm::seq(count)) {
      Values rights;
      for (const Chunk &chunk : chunks) {
        Point point =
            strip.batch.at(tap).at(run, first + step).across(columns, chunk);
        rights.push_back(emitter.evaluate(rhs, point));
      }
      Value *total = values.begin();
      for (const Point &row : lefts) {
        Point point = row.at(run, first + step);
        Value left = emitter.evaluate(lhs, point);
        for (Value right : rights) {
          Value product = emitter.apply(sum->getElement()->op, {left, right});
          *total = emitter.apply(sum->op, {*total, product});
          ++total;
        }
      }
    }
    return values;
  };

  std::optional<int64_t> length = run.extent.getConstant();
  if (length && *length <= kMaxUnrolledRun)
    return emitSteps(0, *length, std::move(sums));
  Extent whole = emitter.hoist(floorDiv(run.extent, kUnroll));
  sums = emitter.repeat(whole, std::move(sums), [&](auto &at, Values values) {
    return emitSteps(at * kUnroll, kUnroll, std::move(values));
  });
  return emitter.repeat(run.extent - whole * kUnroll, std::move(sums),
                        [&](const Extent &at, Values values) {
                          return emitSteps(whole * kUnroll + at, 1,
                                           std::move(values));
                        });
}

/// The first `lanes` lanes of `value`.
static Value narrow(Emitter &emitter, Value value, int64_t lanes) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type || type.getNumElements() == lanes)
    return value;
  if (lanes == 1)
    return vector::ExtractOp::create(emitter.builder, value, 0);
  return vector::ExtractStridedSliceOp::create(emitter.builder, value, {0},
                                               {lanes}, {1});
}

void ContractionGenerator::emitStrip(Emitter &emitter, const Strip &strip,
                                     ArrayRef<Chunk> chunks) {
  Shape rowShape;
  for (const Loop &loop : rowLoops)
    rowShape.push_back(loop.extent);
  auto locate = [&](const Extent &row) {
    Point point = strip.batch;
    for (auto [loop, at] :
         llvm::zip(rowLoops, exec::delinearize(strip.firstRow + row, rowShape)))
      point = point.at(loop, rowLoops.size() > 1 ? emitter.hoist(at) : at);
    return point;
  };
  auto rows = llvm::map_to_vector<0>(llvm::seq(strip.rows), locate);

  // Panels are filled up to their width, so their last vector is read whole.
  SmallVector<Chunk> wide(chunks);
  if (formula.panelWidth == vectors * lanes &&
      !formula.uses(sum->getInitial(), columns))
    wide.back() = {wide.back().begin, lanes};

  Values sums;
  for (const Point &row : rows)
    for (const Chunk &chunk : wide) {
      Point point = row.across(columns, chunk);
      sums.push_back(emitter.spread(emitter.evaluate(sum->getInitial(), point),
                                    chunk.lanes));
    }
  sums = emitter.nest(taps, {}, {}, sums, [&](const Point &tap, Values values) {
    return emitRun(emitter, strip, rows, wide, tap, std::move(values));
  });

  for (auto [index, total] : llvm::enumerate(sums))
    total = narrow(emitter, total, chunks[index % chunks.size()].lanes);
  finishBlock(emitter, formula, sums, columns, chunks, [&](const Extent &row) {
    return row.isConstant() ? rows[row.getOffset()] : locate(row);
  });
}

void ContractionGenerator::emitTile(Emitter &emitter, ArrayRef<Span> tile) {
  const Span &strips = tile[tile.size() - 2], &panels = tile.back();
  emitter.nest(batchLoops, tile, {}, {}, [&](const Point &batch, auto) {
    if (stripsOutermost)
      forEachStrip(emitter, batch, strips, [&](const Strip &strip) {
        forEachPanel(emitter, panels, [&](ArrayRef<Chunk> chunks) {
          emitStrip(emitter, strip, chunks);
        });
      });
    else
      forEachPanel(emitter, panels, [&](ArrayRef<Chunk> chunks) {
        forEachStrip(emitter, batch, strips, [&](const Strip &strip) {
          emitStrip(emitter, strip, chunks);
        });
      });
    return Values();
  });
}

std::unique_ptr<Generator>
plumb::codegen::createContractionGenerator(const Formula &formula,
                                           const TargetDescription &target) {
  return std::make_unique<ContractionGenerator>(formula, target);
}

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
//
// With a dot-product instruction, a step of the reduction takes a word of
// factors instead of one. Weights that need decoding are decoded once for all
// strips of a tile.

#include "Generator.h"
#include "RegisterTile.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Runtime/Host.h"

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
/// Rows that hide the time that their weights take to come from memory.
static constexpr int64_t kMinRowsPerThread = 48;
/// Operations on a right element that are dearer than to store and reload it.
static constexpr int64_t kMinDecoding = 3;
static constexpr int64_t kCacheLine = 64;
static constexpr int64_t kFewStrips = 3;
static constexpr int64_t kMinSkippedRun = 128;

static int64_t guess(const Extent &extent) {
  return std::max<int64_t>(extent.getConstant().value_or(std::min(
                               extent.getRange().high, kTypicalExtent)),
                           1);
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

  bool runsOverlap() const;
  void findDot();
  void findPadding();
  void chooseBlocks(const TargetDescription &target);
  void forEachStrip(Emitter &emitter, const Point &batch, const Span &span,
                    function_ref<void(const Strip &)> body);
  void forEachPanel(Emitter &emitter, const Span &span,
                    function_ref<void(ArrayRef<Chunk>)> body);
  Extent findAnyInside(ArrayRef<Point> rows, const Point &tap) const;
  Point skipPadding(Emitter &emitter, Point point);
  void emitPrefetch(Emitter &emitter, const Strip &strip, const Chunk &first,
                    const Point &step, int64_t count);
  Extent countStepsBefore(const Point &step) const;
  void decodePanel(Emitter &emitter, const Point &batch,
                   ArrayRef<Chunk> chunks);
  Value readLeft(Emitter &emitter, const Point &row, const Extent &step);
  Value readRight(Emitter &emitter, const Strip &strip, const Point &step,
                  const Chunk &chunk, int64_t index);
  Value multiplyAndAdd(Emitter &emitter, Value left, Value right, Value total);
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
  /// Whether the grid has the strips before the batch.
  bool rowsOutermost = false;

  /// The factors in a step of `run`, and if several, the op that takes them.
  int64_t group = 1;
  exec::DotKind dot{};
  /// Whether strips of several rows read their panel from `decoded`.
  bool decodes = false;
  Value decoded;
  /// The elements of the next panel that a strip fetches in each step.
  Extent pace;

  bool hasPanels() const { return formula.panels.width == vectors * lanes; }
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
  vectors = formula.panels.width >= lanes
                ? formula.panels.width / lanes
                : chooseTileVectors(rowCount, columns.extent, lanes, target);
  maxRows = getMaxTileRows(vectors, target);
  findDot();
  findPadding();
  chooseBlocks(target);
}

/// Whether neighbouring rows share elements of a run. If that were unrolled,
/// LLVM would keep them in registers that the sums need.
bool ContractionGenerator::runsOverlap() const {
  return group == 1 && !rowLoops.empty() &&
         llvm::any_of(formula.collect(lhs), [&](const Node *node) {
           std::optional<Extent> step =
               node->position.getStride(rowLoops.back().name);
           return node->kind == Node::Kind::Load && step &&
                  (run.extent - 1 - *step).isNeverNegative();
         });
}

void ContractionGenerator::findDot() {
  if (formula.panels.group == 1 || !hasPanels() || lhs->operands.size() != 1 ||
      rhs->operands.size() != 1 || rhs->operands[0]->kind != Node::Kind::Load)
    return;
  group = formula.panels.group;
  dot = isa<FloatType>(sum->type)      ? exec::DotKind::BFloats
        : group == 2                   ? exec::DotKind::Shorts
        : isa<arith::ExtUIOp>(lhs->op) ? exec::DotKind::MixedBytes
                                       : exec::DotKind::SignedBytes;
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
  int64_t depth = divideCeilSigned(guess(countIterations(sum->loops)), group);
  int64_t width = guess(columns.extent), panel = vectors * lanes;
  int64_t strips = divideCeilSigned(guess(rowCount), maxRows);
  decodes = hasPanels() && strips > 1 &&
            countIterations(sum->loops).isConstant() &&
            depth * panel * bytes <= PLUMB_SCRATCH_BYTES / 4 &&
            llvm::count_if(formula.collect(rhs), [](const Node *node) {
              return node->kind == Node::Kind::Apply;
            }) >= kMinDecoding;

  // Either the whole right operand stays in cache while strips stream past it,
  // or a block of strips stays while the panels do.
  stripsOutermost = !decodes && depth * width * bytes <= target.l1Bytes;
  std::optional<int64_t> columnBlock;
  if (stripsOutermost) {
    stripsPerTile = divideCeilSigned(kTileWork, depth * width * maxRows);
  } else {
    // Neighbouring taps read mostly the same input.
    int64_t rowBytes =
        std::min(depth, divideCeilSigned(2 * guess(run.extent), group)) * bytes;
    stripsPerTile =
        std::max<int64_t>(target.l2Bytes / 2 / (rowBytes * maxRows), 8);
    stripsPerTile = std::min<int64_t>(stripsPerTile, 64);
    columnBlock = panel;
  }
  // Threads should part between rows, as they do in the kernels around this
  // one, unless too few rows would then share each weight.
  int64_t blocks = divideCeilSigned(strips, stripsPerTile);
  if (guess(rowCount) >= 2 * kMinRowsPerThread)
    blocks += blocks % 2;
  stripsPerTile = divideCeilSigned(strips, blocks);

  // Winograd's products have their batch inside the rows.
  int64_t rightBytes =
      guess(countIterations(batchLoops)) * depth * width * bytes;
  rowsOutermost = !rowLoops.empty() && !formula.uses(rhs, formula.loops[0]) &&
                  (rightBytes <= target.l2Bytes * 3 / 4 ||
                   stripsPerTile * maxRows >= kMinRowsPerThread);
  for (const Loop &loop : batchLoops)
    grid.push_back({loop.extent, 1});
  grid.insert(rowsOutermost ? grid.begin() : grid.end(),
              {ceilDiv(rowCount, maxRows), stripsPerTile});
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

/// Negative if a long run lies in the padding for all of `rows`, as it often
/// does in a small image or with a wide dilation.
Extent ContractionGenerator::findAnyInside(ArrayRef<Point> rows,
                                           const Point &tap) const {
  bool isZero = padded && (lhs == padded || (lhs->operands.size() == 1 &&
                                             isa<CastOpInterface>(lhs->op) &&
                                             lhs->operands[0] == padded));
  if (!isZero || run.extent.getRange().low < kMinSkippedRun * group)
    return 0;
  Extent best = -1;
  for (const Point &row : rows) {
    Extent worst = 0;
    for (const Extent &guard : padded->guards)
      worst = min(worst, row.at(tap).resolve(guard));
    best = max(best, worst);
  }
  return best;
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

/// The position of `step` among all iterations of the reduction.
Extent ContractionGenerator::countStepsBefore(const Point &step) const {
  Extent done;
  for (const Loop &loop : sum->loops)
    done = done * loop.extent + step.resolve(loop.getVariable());
  return done;
}

/// Weights mostly come from far memory. While the strips of a tile work on one
/// panel, each fetches its share of the next.
void ContractionGenerator::emitPrefetch(Emitter &emitter, const Strip &strip,
                                        const Chunk &first, const Point &step,
                                        int64_t count) {
  const Node *load = rhs->operands.size() == 1 ? rhs->operands[0] : rhs;
  // A lone strip reads one stream, which the processor follows by itself.
  if (stripsOutermost || stripsPerTile == 1 || !hasPanels() ||
      load->kind != Node::Kind::Load)
    return;
  int64_t width = formula.panels.width;
  Point point = step.at(strip.batch).at(columns, first.begin);
  Extent depth = countIterations(sum->loops), done = countStepsBefore(point);
  Extent next = point.resolve(load->position) + (depth - done) * width +
                (strip.ordinal * depth + done) * pace;
  // Where the rows are open, there are instructions enough for a few strips.
  int64_t fewest = rowCount.isConstant() ? stripsPerTile
                                         : std::min(stripsPerTile, kFewStrips);
  int64_t line = kCacheLine / exec::getStorageBytes(load->type);
  for (int64_t at = 0; at * fewest < count * width; at += line)
    memref::PrefetchOp::create(emitter.builder, emitter.getBuffer(load),
                               emitter.emitIndex(next + at), /*isWrite=*/false,
                               /*localityHint=*/2, /*isDataCache=*/true);
}

void ContractionGenerator::decodePanel(Emitter &emitter, const Point &batch,
                                       ArrayRef<Chunk> chunks) {
  int64_t width = formula.panels.width;
  auto decode = [&](const Point &step) {
    for (auto [index, chunk] : llvm::enumerate(chunks)) {
      Point point = step.across(columns, {chunk.begin, lanes});
      vector::StoreOp::create(
          emitter.builder, emitter.spread(emitter.evaluate(rhs, point), lanes),
          decoded,
          emitter.emitIndex(countStepsBefore(step) * width +
                            int64_t(index) * lanes));
    }
  };
  emitter.nest(taps, {}, batch, {}, [&](const Point &tap, auto) {
    if (run.extent.getOffset() > kMaxUnrolledRun)
      emitter.repeat(run.extent, [&](auto &at) { decode(tap.at(run, at)); });
    else
      for (int64_t at : llvm::seq(run.extent.getOffset()))
        decode(tap.at(run, at));
    return Values();
  });
}

/// The bits of `factors`, as a vector of words.
static Value toWords(Emitter &emitter, Value factors, int64_t count) {
  return vector::BitCastOp::create(
      emitter.builder, VectorType::get(count, emitter.builder.getI32Type()),
      factors);
}

Value ContractionGenerator::readLeft(Emitter &emitter, const Point &row,
                                     const Extent &step) {
  if (group == 1) {
    Point point = row.at(run, step);
    return emitter.evaluate(lhs, point);
  }
  Point point = row.across(run, {step, group});
  Value factors = emitter.evaluate(lhs->operands[0], point);
  Value word = toWords(emitter, emitter.spread(factors, group), 1);
  return emitter.spread(vector::ExtractOp::create(emitter.builder, word, 0),
                        lanes);
}

/// `chunk` is number `index` of its panel.
Value ContractionGenerator::readRight(Emitter &emitter, const Strip &strip,
                                      const Point &step, const Chunk &chunk,
                                      int64_t index) {
  ImplicitLocOpBuilder &builder = emitter.builder;
  if (decodes && strip.rows > 1)
    return vector::LoadOp::create(
        builder, VectorType::get(lanes, rhs->type), decoded,
        emitter.emitIndex(countStepsBefore(step) * formula.panels.width +
                          index * lanes));
  if (group == 1) {
    Point point = step.across(columns, chunk);
    return emitter.evaluate(rhs, point);
  }
  const Node *load = rhs->operands[0];
  Value factors = vector::LoadOp::create(
      builder, VectorType::get(lanes * group, load->type),
      emitter.getBuffer(load),
      emitter.emitIndex(step.at(columns, chunk.begin).resolve(load->position)));
  if (load->type != lhs->operands[0]->type) {
    Operation *extension = builder.clone(*rhs->op);
    extension->setOperands(factors);
    factors = extension->getResult(0);
    factors.setType(VectorType::get(lanes * group, lhs->operands[0]->type));
  }
  return toWords(emitter, factors, lanes);
}

Value ContractionGenerator::multiplyAndAdd(Emitter &emitter, Value left,
                                           Value right, Value total) {
  if (group > 1)
    return exec::DotOp::create(emitter.builder, total.getType(), dot, left,
                               right, total);
  Value product = emitter.apply(sum->getElement()->op, {left, right});
  return emitter.apply(sum->op, {total, product});
}

Values ContractionGenerator::emitRun(Emitter &emitter, const Strip &strip,
                                     ArrayRef<Point> rows,
                                     ArrayRef<Chunk> chunks, const Point &tap,
                                     Values sums) {
  auto lefts = llvm::map_to_vector<0>(rows, [&](const Point &row) {
    return skipPadding(emitter, row.at(tap));
  });
  auto emitSteps = [&](const Extent &first, int64_t count, Values values) {
    emitPrefetch(emitter, strip, chunks.front(), tap.at(run, first * group),
                 count * group);
    for (int64_t step : llvm::seq(count)) {
      Extent at = (first + step) * group;
      Values rights;
      for (const Chunk &chunk : chunks)
        rights.push_back(readRight(emitter, strip,
                                   strip.batch.at(tap).at(run, at), chunk,
                                   std::ssize(rights)));
      Value *total = values.begin();
      for (const Point &row : lefts) {
        Value left = readLeft(emitter, row, at);
        for (Value right : rights) {
          *total = multiplyAndAdd(emitter, left, right, *total);
          ++total;
        }
      }
    }
    return values;
  };

  Extent steps = floorDiv(run.extent, group);
  // LLVM would reorder the additions of pairs, and spill their partial sums.
  if (group > 1 && dot == exec::DotKind::Shorts)
    return emitter.repeat(steps, std::move(sums), [&](auto &at, Values values) {
      return emitSteps(at, 1, std::move(values));
    });
  if (steps.isConstant() &&
      steps.getOffset() <= (runsOverlap() ? kUnroll : kMaxUnrolledRun))
    return emitSteps(0, steps.getOffset(), std::move(sums));
  Extent whole = emitter.hoist(floorDiv(steps, kUnroll));
  sums = emitter.repeat(whole, std::move(sums), [&](auto &at, Values values) {
    return emitSteps(at * kUnroll, kUnroll, std::move(values));
  });
  return emitter.repeat(
      steps - whole * kUnroll, std::move(sums), [&](auto &at, Values values) {
        return emitSteps(whole * kUnroll + at, 1, std::move(values));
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
  if (hasPanels())
    wide.back() = {wide.back().begin, lanes};

  Values sums;
  for (const Point &row : rows)
    for (auto [chunk, whole] : llvm::zip(chunks, wide)) {
      Point point = row.across(columns, chunk);
      Value initial = emitter.evaluate(sum->getInitial(), point);
      if (isa<VectorType>(initial.getType()) && chunk.lanes != whole.lanes)
        initial = emitter.join(
            {initial,
             emitter.emitConstant(emitter.builder.getZeroAttr(sum->type),
                                  whole.lanes - chunk.lanes)});
      sums.push_back(emitter.spread(initial, whole.lanes));
    }
  sums = emitter.nest(taps, {}, {}, sums, [&](const Point &tap, Values values) {
    return emitter.when(
        findAnyInside(rows, tap), std::move(values), [&](Values carried) {
          return emitRun(emitter, strip, rows, wide, tap, std::move(carried));
        });
  });

  for (auto [index, total] : llvm::enumerate(sums))
    total = narrow(emitter, total, chunks[index % chunks.size()].lanes);
  finishBlock(emitter, formula, sums, columns, chunks, [&](const Extent &row) {
    return row.isConstant() ? rows[row.getOffset()] : locate(row);
  });
}

void ContractionGenerator::emitTile(Emitter &emitter, ArrayRef<Span> tile) {
  const Span &panels = tile.consume_back();
  const Span &strips =
      rowsOutermost ? tile.consume_front() : tile.consume_back();
  pace = emitter.hoist(
      ceilDiv(formula.panels.width,
              min(max(ceilDiv(rowCount, maxRows), 1), stripsPerTile)));
  if (decodes)
    decoded =
        emitter.getScratch(rhs->type, countIterations(sum->loops).getOffset() *
                                          formula.panels.width);
  emitter.nest(batchLoops, tile, {}, {}, [&](const Point &batch, auto) {
    if (stripsOutermost)
      forEachStrip(emitter, batch, strips, [&](const Strip &strip) {
        forEachPanel(emitter, panels, [&](ArrayRef<Chunk> chunks) {
          emitStrip(emitter, strip, chunks);
        });
      });
    else
      forEachPanel(emitter, panels, [&](ArrayRef<Chunk> chunks) {
        if (decodes)
          emitter.when(rowCount - maxRows, {}, [&](const Values &) {
            decodePanel(emitter, batch, chunks);
            return Values();
          });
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

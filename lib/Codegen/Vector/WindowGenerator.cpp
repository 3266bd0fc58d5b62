// Depthwise convolution and pooling: vectors along the channels, and a run of
// neighbouring pixels in registers, so that they share loads and weights.
//
// Padding is never read; fusion lets only neutral padding in. Window rows that
// fall outside are skipped. Along a row the borders are peeled: with a static
// width they get code of their own, in which the guards fold.

#include "Generator.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

static constexpr int64_t kTileVolume = 8192;
static constexpr int64_t kMaxUnrolledTaps = 16;
/// More runs than this on the borders are not worth their code.
static constexpr int64_t kMaxPeeledRuns = 4;

namespace {
class WindowGenerator : public Generator {
public:
  WindowGenerator(const Formula &formula, const TargetDescription &target);
  void emitTile(Emitter &emitter, ArrayRef<Span> tile) override;

private:
  /// One row of pixels within a tile.
  struct Row {
    Emitter &emitter;
    const Point &point;
    Span pixels, channels;
  };

  void findInterior();
  bool emitStaticRow(const Row &row);
  void emitOpenRow(const Row &row);
  void emitRun(const Row &row, const Extent &first, int64_t count,
               bool isInterior);
  Values emitTaps(Emitter &emitter, ArrayRef<Point> pixels, const Point &step,
                  Values sums);

  const Formula &formula;
  const Node *reduction;
  /// The formula's loops; the last two run over pixels and channels.
  SmallVector<Loop> loops;
  SmallVector<Loop> taps;
  int64_t lanes, maxRun;
  /// Guards that hold or fail for a whole row of taps, and those that hold for
  /// the pixels [interiorBegin, interiorEnd).
  SmallVector<Extent, 0> rowGuards, borderGuards;
  Extent interiorBegin, interiorEnd;

  const Loop &getPixelLoop() const { return loops[loops.size() - 2]; }
};
} // namespace

WindowGenerator::WindowGenerator(const Formula &formula,
                                 const TargetDescription &target)
    : formula(formula), reduction(formula.reductions.front()),
      loops(formula.loops), taps(ArrayRef(reduction->loops)),
      lanes(getLanes(reduction, target)), maxRun(target.vectorRegisters / 2) {
  while (loops.size() < 2)
    loops.insert(loops.begin(), {"unit" + std::to_string(loops.size()), 1});
  if (taps.empty())
    taps.push_back({"tap", 1});

  for (const Extent &guard : collectGuards(formula, reduction)) {
    if (guard.uses(loops.back().name))
      continue;
    bool alongRow =
        guard.uses(getPixelLoop().name) || guard.uses(taps.back().name);
    (alongRow ? borderGuards : rowGuards).push_back(guard);
  }
  findInterior();

  // A tile is a whole row, unless that is the only way to share the work.
  grid = cutIntoTiles(loops, kTileVolume, lanes);
  if (countIterations(ArrayRef(loops).drop_back(2)).getRange().high > 1)
    grid[grid.size() - 2].block = grid.back().block = std::nullopt;
}

void WindowGenerator::findInterior() {
  const Loop &pixel = getPixelLoop(), &tap = taps.back();
  interiorEnd = pixel.extent;
  llvm::erase_if(borderGuards, [&](const Extent &guard) {
    auto getStep = [&](const Loop &loop) {
      std::optional<Extent> stride = guard.getStride(loop.name);
      return stride ? stride->getConstant() : std::nullopt;
    };
    std::optional<int64_t> step = getStep(pixel), tapStep = getStep(tap);
    if (!step || *step == 0 || !tapStep)
      return true;
    // The guard at pixel 0, for the tap that is worst for it.
    Extent worst = guard.substitute(pixel.name, 0)
                       .substitute(tap.name, *tapStep > 0 ? 0 : tap.extent - 1);
    if (!exec::selectLoops(loops, worst, true).empty() ||
        !exec::selectLoops(taps, worst, true).empty())
      return true;
    if (*step > 0)
      interiorBegin = max(interiorBegin, ceilDiv(-worst, *step));
    else
      interiorEnd = min(interiorEnd, floorDiv(worst, -*step) + 1);
    return false;
  });
}

Values WindowGenerator::emitTaps(Emitter &emitter, ArrayRef<Point> pixels,
                                 const Point &step, Values sums) {
  auto accumulate = [&](const Extent &tap, Values values) {
    for (auto [pixel, sum] : llvm::zip(pixels, values)) {
      Point point = pixel.at(step).at(taps.back(), tap);
      sum = emitter.apply(
          reduction->op,
          {sum, emitter.evaluate(reduction->getElement(), point)});
    }
    return values;
  };
  std::optional<int64_t> count = taps.back().extent.getConstant();
  if (!count || *count > kMaxUnrolledTaps)
    return emitter.repeat(taps.back().extent, std::move(sums), accumulate);
  for (int64_t tap : llvm::seq(*count))
    sums = accumulate(tap, std::move(sums));
  return sums;
}

void WindowGenerator::emitRun(const Row &row, const Extent &first,
                              int64_t count, bool isInterior) {
  Emitter &emitter = row.emitter;
  Point start = row.point;
  start.assumed = rowGuards;
  if (isInterior)
    start.assumed.append(borderGuards);

  auto emitChunk = [&](ArrayRef<Chunk> chunks, const Values &) {
    SmallVector<Point, 0> pixels;
    Values sums;
    for (int64_t pixel : llvm::seq(count)) {
      Point &point = pixels.emplace_back(start.at(getPixelLoop(), first + pixel)
                                             .across(loops.back(), chunks[0]));
      sums.push_back(emitter.spread(
          emitter.evaluate(reduction->getInitial(), point), chunks[0].lanes));
    }
    sums = emitter.nest(
        ArrayRef(taps).drop_back(), {}, start, sums,
        [&](const Point &step, Values carried) {
          auto guards =
              llvm::map_to_vector(rowGuards, [&](const Extent &guard) {
                return step.resolve(guard);
              });
          return emitter.when(guards, std::move(carried), [&](Values values) {
            return emitTaps(emitter, pixels, step, std::move(values));
          });
        });
    // What follows the window may have padding of its own, so nothing is
    // assumed.
    finishBlock(emitter, formula, sums, loops.back(), chunks,
                [&](const Extent &pixel) {
                  return row.point.at(getPixelLoop(), first + pixel);
                });
    return Values();
  };
  emitter.forEachChunk(loops.back(), row.channels, lanes, /*unroll=*/1, {},
                       emitChunk);
}

bool WindowGenerator::emitStaticRow(const Row &row) {
  if (row.pixels.begin != 0 || !row.pixels.size.isConstant() ||
      !interiorBegin.isConstant() || !interiorEnd.isConstant())
    return false;
  int64_t width = row.pixels.size.getOffset();
  int64_t run =
      llvm::divideCeilSigned(width, llvm::divideCeilSigned(width, maxRun));
  int64_t runs = llvm::divideCeilSigned(width, run);
  int64_t begin =
      std::min(llvm::divideCeilSigned(interiorBegin.getOffset(), run), runs);
  int64_t end = std::max(std::min(interiorEnd.getOffset(), width) / run, begin);
  if (runs - (end - begin) > kMaxPeeledRuns)
    return false;

  auto emitPeeled = [&](int64_t from, int64_t to) {
    for (int64_t at : llvm::seq(from, to))
      emitRun(row, at * run, std::min(run, width - at * run), false);
  };
  emitPeeled(0, begin);
  row.emitter.repeat(end - begin, [&](const Extent &at) {
    emitRun(row, (at + begin) * run, run, true);
  });
  emitPeeled(end, runs);
  return true;
}

/// Whole runs in the interior; then the pixels on both sides, one by one.
void WindowGenerator::emitOpenRow(const Row &row) {
  Emitter &emitter = row.emitter;
  auto [begin, size] = row.pixels;
  Extent first = emitter.hoist(min(max(begin, interiorBegin), begin + size));
  Extent runs = emitter.hoist(
      floorDiv(max(min(begin + size, interiorEnd) - first, 0), maxRun));
  emitter.repeat(runs, [&](const Extent &at) {
    emitRun(row, first + at * maxRun, maxRun, true);
  });
  emitter.repeat(size - runs * maxRun, [&](const Extent &at) {
    Extent isPast = min(max(begin + at - first + 1, 0), 1);
    emitRun(row, emitter.hoist(begin + at + isPast * runs * maxRun), 1, false);
  });
}

void WindowGenerator::emitTile(Emitter &emitter, ArrayRef<Span> tile) {
  emitter.nest(ArrayRef(loops).drop_back(2), tile, {}, {},
               [&](const Point &point, auto) {
                 Row row{emitter, point, tile[tile.size() - 2], tile.back()};
                 if (!emitStaticRow(row))
                   emitOpenRow(row);
                 return Values();
               });
}

std::unique_ptr<Generator>
plumb::codegen::createWindowGenerator(const Formula &formula,
                                      const TargetDescription &target) {
  return std::make_unique<WindowGenerator>(formula, target);
}

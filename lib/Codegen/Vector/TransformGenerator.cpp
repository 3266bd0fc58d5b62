// Small constant matrices applied along one or two axes, as around Winograd's
// products. A block of results is computed at once, one axis after the other,
// with vectors along the channels. The coefficients become instructions: a 0
// costs nothing, and a 1 no multiplication.

#include "Generator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

static constexpr int64_t kTileVolume = 8192;

namespace {
/// The matrix's rows go to neighbouring steps of the result's loop `position`,
/// and its columns are the steps of `tap`.
struct Axis {
  size_t position;
  Loop tap;
  int64_t rows, columns;
  SmallVector<APFloat, 0> matrix;
};

class TransformGenerator : public Generator {
public:
  TransformGenerator(const Formula &formula, const TargetDescription &target);
  void emitTile(Emitter &emitter, ArrayRef<Span> tile) override;

private:
  Value combine(Emitter &emitter, const Axis &axis, int64_t row,
                const Values &terms) const;
  Values transform(Emitter &emitter, const Point &block,
                   ArrayRef<Axis> some) const;
  void emitResults(Emitter &emitter, const Point &block, bool isWhole) const;
  void emitBlock(Emitter &emitter, const Point &numbers, const Span &channels);

  const Formula &formula;
  const Node *sum, *data;
  SmallVector<Axis, 2> axes;
  /// The formula's loops, with those of `axes` counting blocks.
  SmallVector<Loop> loops;
  int64_t lanes;
};
} // namespace

TransformGenerator::TransformGenerator(const Formula &formula,
                                       const TargetDescription &target)
    : formula(formula), sum(formula.reductions.front()),
      data(sum->getElement()), loops(formula.loops),
      lanes(getLanes(sum, target)) {
  int64_t volume = kTileVolume;
  for (size_t left = sum->loops.size(); left > 0; --left) {
    const Node *table = data->operands[1];
    data = data->operands[0];
    auto matrix = cast<DenseElementsAttr>(table->constant);
    Loop *along = llvm::find_if(loops, [&](const Loop &loop) {
      return table->position.uses(loop.name);
    });
    axes.insert(axes.begin(),
                {size_t(along - loops.begin()),
                 exec::selectLoops(sum->loops, table->position, true).front(),
                 matrix.getType().getDimSize(0), matrix.getType().getDimSize(1),
                 llvm::to_vector<0>(matrix.getValues<APFloat>())});
    along->extent = ceilDiv(along->extent, axes.front().rows);
    volume /= axes.front().rows;
  }
  grid = cutIntoTiles(loops, volume, lanes);
}

/// One row of the matrix times `terms`.
Value TransformGenerator::combine(Emitter &emitter, const Axis &axis,
                                  int64_t row, const Values &terms) const {
  ArrayRef<APFloat> weights =
      ArrayRef(axis.matrix).slice(row * axis.columns, axis.columns);
  const APFloat *one = llvm::find_if(
      weights, [](const APFloat &each) { return each.isExactlyValue(1); });
  Value total = one == weights.end() ? Value() : terms[one - weights.begin()];
  for (auto [weight, term] : llvm::zip(weights, terms)) {
    if (weight.isZero() || &weight == one)
      continue;
    Value product = emitter.apply(
        sum->getElement()->op,
        {term, emitter.emitConstant(FloatAttr::get(sum->type, weight))});
    total = total ? emitter.apply(sum->op, {total, product}) : product;
  }
  return total ? total : emitter.emitConstant(FloatAttr::get(sum->type, 0));
}

/// The results of `some` axes in row-major order, at the taps that `block` has
/// for the others.
Values TransformGenerator::transform(Emitter &emitter, const Point &block,
                                     ArrayRef<Axis> some) const {
  if (some.empty()) {
    Point point = block;
    return {emitter.evaluate(data, point)};
  }
  const Axis &axis = some.back();
  SmallVector<Values> columns;
  for (int64_t tap : llvm::seq(axis.columns))
    columns.push_back(
        transform(emitter, block.at(axis.tap, tap), some.drop_back()));
  Values results;
  for (size_t line : llvm::seq(columns.front().size())) {
    Values terms = llvm::map_to_vector<6>(
        columns, [&](const Values &column) { return column[line]; });
    for (int64_t row : llvm::seq(axis.rows))
      results.push_back(combine(emitter, axis, row, terms));
  }
  return results;
}

void TransformGenerator::emitResults(Emitter &emitter, const Point &block,
                                     bool isWhole) const {
  SmallVector<int64_t> strides = computeStrides(
      llvm::map_to_vector(axes, [](const Axis &axis) { return axis.rows; }));
  for (auto [index, result] :
       llvm::enumerate(transform(emitter, block, axes))) {
    Point point = block;
    point.assumed.clear();
    SmallVector<Extent> guards;
    for (auto [axis, row] :
         llvm::zip(axes, delinearize(int64_t(index), strides))) {
      const Loop &loop = formula.loops[axis.position];
      Extent position = point.loops[loop.name] += row;
      if (!isWhole && row != 0 && mod(loop.extent, axis.rows) != 0)
        guards.push_back(loop.extent - 1 - position);
    }
    emitter.when(guards, {}, [&](const Values &) {
      const Node *initial = sum->getInitial();
      auto start = dyn_cast_if_present<FloatAttr>(initial->constant);
      Value total =
          start && start.getValue().isZero()
              ? result
              : emitter.apply(sum->op,
                              {emitter.evaluate(initial, point), result});
      point.values[sum] = total;
      emitter.finish(point);
      return Values();
    });
  }
}

/// Blocks that touch no padding and no end of the result get code of their own,
/// without tests.
void TransformGenerator::emitBlock(Emitter &emitter, const Point &numbers,
                                   const Span &channels) {
  Point block = numbers;
  Extent room = 0;
  for (const Axis &axis : axes) {
    const Loop &loop = formula.loops[axis.position];
    Extent first = block.loops[loop.name] *= axis.rows;
    if (mod(loop.extent, axis.rows) != 0)
      room = min(room, loop.extent - axis.rows - first);
  }
  Point inside = block;
  for (const Extent &guard : collectGuards(formula, data)) {
    Extent worst = guard;
    for (const Axis &axis : axes)
      if (std::optional<Extent> step = guard.getStride(axis.tap.name);
          step && step->isConstant())
        worst = worst.substitute(axis.tap.name,
                                 step->getOffset() > 0 ? 0 : axis.columns - 1);
    if (exec::selectLoops(sum->loops, worst, true).empty() &&
        !worst.uses(loops.back().name)) {
      room = min(room, block.resolve(worst));
      inside.assumed.push_back(guard);
    }
  }

  auto emitChannels = [&](const Extent &guard, const Point &at, bool isWhole) {
    emitter.when(guard, {}, [&](const Values &) {
      return emitter.forEachChunk(
          loops.back(), channels, lanes, /*unroll=*/1, {},
          [&](ArrayRef<Chunk> chunks, const Values &) {
            emitResults(emitter, at.across(loops.back(), chunks[0]), isWhole);
            return Values();
          });
    });
  };
  room = emitter.hoist(room);
  emitChannels(room, inside, true);
  emitChannels(-room - 1, block, false);
}

void TransformGenerator::emitTile(Emitter &emitter, ArrayRef<Span> tile) {
  emitter.nest(ArrayRef(loops).drop_back(), tile, {}, {},
               [&](const Point &numbers, auto) {
                 emitBlock(emitter, numbers, tile.back());
                 return Values();
               });
}

std::unique_ptr<Generator>
plumb::codegen::createTransformGenerator(const Formula &formula,
                                         const TargetDescription &target) {
  return std::make_unique<TransformGenerator>(formula, target);
}

// Reductions, softmax and normalisations: a pass over the row for each
// reduction, and one to write it, while it stays in cache.
//
// Vectors run along the row where that is contiguous. Otherwise each lane takes
// a row of its own, as for an average over the pixels of a channels-last image.

#include "Generator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

static constexpr int64_t kTileVolume = 4096;
/// Independent accumulators, to hide the latency of the combining op.
static constexpr int64_t kAccumulators = 4;

namespace {
class RowGenerator : public Generator {
public:
  RowGenerator(const Formula &formula, const TargetDescription &target);
  void emitTile(Emitter &emitter, ArrayRef<Span> tile) override;

private:
  Value evaluateElement(Emitter &emitter, const Node *reduction, Point point);
  void finish(Emitter &emitter, Point point);
  Value reduceAlongRow(Emitter &emitter, const Node *reduction, Point &row);
  void emitRow(Emitter &emitter, Point row);
  void emitRowPerLane(Emitter &emitter, MutableArrayRef<Point> rows);

  const Formula &formula;
  /// The loops over rows, and those within a row of the result.
  SmallVector<Loop> outer, inner;
  int64_t lanes;
  bool rowPerLane = false;
  /// A costly element of the last reduction that the result needs again, like
  /// the exponentials of a softmax. It waits in the result's memory.
  const Node *kept = nullptr;
};
} // namespace

/// What the reductions' loads cost for each element, with vectors along `loop`,
/// or with null along each reduction's own last loop.
static double estimateLoads(const Formula &formula, const Loop *loop,
                            int64_t lanes) {
  double cost = 0;
  for (const Node *reduction : formula.reductions) {
    if (reduction->loops.empty())
      continue;
    const Loop &along = loop ? *loop : reduction->loops.back();
    int64_t used = std::clamp<int64_t>(
        along.extent.getConstant().value_or(lanes), 1, lanes);
    // Lanes that share a row have to be combined in the end.
    if (!loop)
      cost += double(lanes) /
              double(std::max<int64_t>(
                  countIterations(reduction->loops).getRange().high, 1));
    for (const Node *node : formula.collect(reduction->getElement(), false))
      if (node->kind == Node::Kind::Load) {
        std::optional<Extent> stride = node->position.getStride(along.name);
        cost += stride == Extent(0) || stride == Extent(1) ? 1.0 / double(used)
                                                           : 1.0;
      }
  }
  return cost;
}

RowGenerator::RowGenerator(const Formula &formula,
                           const TargetDescription &target)
    : formula(formula), lanes(getLanes(formula.reductions.front(), target)) {
  for (const Loop &loop : formula.loops) {
    bool changesRow = llvm::any_of(formula.reductions, [&](const Node *node) {
      return formula.uses(node, loop);
    });
    (changesRow ? outer : inner).push_back(loop);
  }
  rowPerLane = !outer.empty() && estimateLoads(formula, &outer.back(), lanes) <
                                     estimateLoads(formula, nullptr, lanes);

  const Node *last = formula.reductions.back(), *element = last->getElement();
  if (element->op && isa<math::MathDialect>(element->op->getDialect()) &&
      element->type == formula.result->type &&
      llvm::equal(last->loops, inner,
                  [](auto &lhs, auto &rhs) { return lhs.name == rhs.name; }) &&
      llvm::is_contained(formula.collect(formula.result, false), element))
    kept = element;

  int64_t length = countIterations(last->loops).getConstant().value_or(256);
  grid = cutIntoTiles(outer, kTileVolume / std::max<int64_t>(length, 1),
                      rowPerLane ? lanes * kAccumulators : 1);
}

Value RowGenerator::evaluateElement(Emitter &emitter, const Node *reduction,
                                    Point point) {
  Value element = emitter.evaluate(reduction->getElement(), point);
  if (kept && reduction == formula.reductions.back())
    emitter.store(element, point);
  return emitter.spread(element, point.chunk.lanes);
}

void RowGenerator::finish(Emitter &emitter, Point point) {
  if (kept) {
    Value value = emitter.reload(kept->type, point);
    point.values[kept] = value;
    // A sum of exponentials is 0 or a normal number, so its inverse is safe.
    // LLVM moves that out of the loop.
    const Node *result = formula.result;
    if (isa_and_present<arith::DivFOp>(result->op) && kept->type.isF32() &&
        isa<math::ExpOp>(kept->op) && result->operands[0] == kept &&
        result->operands[1] == formula.reductions.back()) {
      Value one = emitter.emitConstant(FloatAttr::get(kept->type, 1));
      Value inverse = emitter.apply(
          result->op, {one, emitter.evaluate(result->operands[1], point)});
      point.values[result] = arith::MulFOp::create(
          emitter.builder, value, emitter.spread(inverse, point.chunk.lanes));
    }
  }
  emitter.finish(std::move(point));
}

/// `value`, with `neutral` in the lanes that `chunk` lacks or masks off.
static Value fillUp(Emitter &emitter, Value value, const Chunk &chunk,
                    Value neutral) {
  if (Value mask = emitter.emitMask(chunk))
    return arith::SelectOp::create(emitter.builder, mask, value, neutral);
  if (value.getType() == neutral.getType())
    return value;
  if (chunk.lanes == 1)
    return vector::InsertOp::create(emitter.builder, value, neutral, 0);
  return vector::InsertStridedSliceOp::create(emitter.builder, value, neutral,
                                              {0}, {1});
}

/// Combines all lanes, by halves.
static Value combineLanes(Emitter &emitter, Operation *combiner, Value vector,
                          int64_t lanes) {
  for (int64_t half = lanes / 2; half > 1; half /= 2) {
    auto take = [&](int64_t first) -> Value {
      return vector::ExtractStridedSliceOp::create(emitter.builder, vector,
                                                   {first}, {half}, {1});
    };
    vector = emitter.apply(combiner, {take(0), take(half)});
  }
  return emitter.apply(combiner,
                       {vector::ExtractOp::create(emitter.builder, vector, 0),
                        vector::ExtractOp::create(emitter.builder, vector, 1)});
}

Value RowGenerator::reduceAlongRow(Emitter &emitter, const Node *reduction,
                                   Point &row) {
  Operation *combiner = reduction->op;
  Value initial = emitter.evaluate(reduction->getInitial(), row);
  ArrayRef<Loop> loops = reduction->loops;
  if (loops.empty())
    return emitter.apply(combiner,
                         {initial, evaluateElement(emitter, reduction, row)});

  const Loop &along = loops.back();
  Value neutral =
      emitter.emitConstant(*arith::getNeutralElement(combiner), lanes);
  int64_t count = along.extent.getRange().high < 2 * kAccumulators * lanes
                      ? 1
                      : kAccumulators;
  auto accumulate = [&](const Point &point, Values carried) {
    return emitter.forEachChunk(
        along, {0, along.extent}, lanes, count, std::move(carried),
        [&](ArrayRef<Chunk> chunks, Values sums) {
          for (auto [chunk, sum] : llvm::zip(chunks, sums)) {
            Value element =
                evaluateElement(emitter, reduction, point.across(along, chunk));
            sum = emitter.apply(
                combiner, {sum, fillUp(emitter, element, chunk, neutral)});
          }
          return sums;
        });
  };
  Values sums = emitter.nest(loops.drop_back(), {}, row, Values(count, neutral),
                             accumulate);
  Value total = sums.front();
  for (Value sum : llvm::drop_begin(sums))
    total = emitter.apply(combiner, {total, sum});
  return emitter.apply(
      combiner, {initial, combineLanes(emitter, combiner, total, lanes)});
}

void RowGenerator::emitRow(Emitter &emitter, Point row) {
  for (const Node *reduction : formula.reductions) {
    Value total = reduceAlongRow(emitter, reduction, row);
    row.values[reduction] = total;
  }
  if (inner.empty())
    return finish(emitter, row);
  const Loop &along = inner.back();
  emitter.nest(ArrayRef(inner).drop_back(), {}, row, {},
               [&](auto &point, auto) {
                 return emitter.forEachChunk(
                     along, {0, along.extent}, lanes, /*unroll=*/1, {},
                     [&](ArrayRef<Chunk> chunks, auto) {
                       finish(emitter, point.across(along, chunks[0]));
                       return Values();
                     });
               });
}

void RowGenerator::emitRowPerLane(Emitter &emitter,
                                  MutableArrayRef<Point> rows) {
  for (const Node *reduction : formula.reductions) {
    Values initial;
    for (Point &row : rows)
      initial.push_back(emitter.spread(
          emitter.evaluate(reduction->getInitial(), row), row.chunk.lanes));
    Values totals = emitter.nest(
        reduction->loops, {}, {}, initial, [&](const Point &step, Values sums) {
          for (auto [row, sum] : llvm::zip(rows, sums))
            sum = emitter.apply(
                reduction->op,
                {sum, evaluateElement(emitter, reduction, row.at(step))});
          return sums;
        });
    for (auto [row, total] : llvm::zip(rows, totals))
      row.values[reduction] = total;
  }
  emitter.nest(inner, {}, {}, {}, [&](const Point &step, auto) {
    for (const Point &row : rows)
      finish(emitter, row.at(step));
    return Values();
  });
}

void RowGenerator::emitTile(Emitter &emitter, ArrayRef<Span> tile) {
  ArrayRef<Loop> scalar = ArrayRef(outer).drop_back(rowPerLane ? 1 : 0);
  emitter.nest(scalar, tile, {}, {}, [&](const Point &point, auto) {
    if (!rowPerLane) {
      emitRow(emitter, point);
      return Values();
    }
    return emitter.forEachChunk(outer.back(), tile.back(), lanes, kAccumulators,
                                {}, [&](ArrayRef<Chunk> chunks, auto) {
                                  SmallVector<Point, kAccumulators> rows;
                                  for (const Chunk &chunk : chunks)
                                    rows.push_back(
                                        point.across(outer.back(), chunk));
                                  emitRowPerLane(emitter, rows);
                                  return Values();
                                });
  });
}

std::unique_ptr<Generator>
plumb::codegen::createRowGenerator(const Formula &formula,
                                   const TargetDescription &target) {
  return std::make_unique<RowGenerator>(formula, target);
}

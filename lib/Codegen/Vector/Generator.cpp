// What the generators share.

#include "Generator.h"

#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace plumb::codegen {

std::unique_ptr<Generator> createGenerator(const Formula &formula,
                                           const TargetDescription &target) {
  switch (formula.family) {
  case exec::Role::Contraction:
    return createContractionGenerator(formula, target);
  case exec::Role::Transform:
    return createTransformGenerator(formula, target);
  case exec::Role::Window:
    return createWindowGenerator(formula, target);
  case exec::Role::Row:
    return createRowGenerator(formula, target);
  default:
    return createMapGenerator(formula, target);
  }
}

Shape Generator::countTilesByAxis() const {
  return llvm::map_to_vector<4>(grid, std::mem_fn(&GridAxis::countTiles));
}

void emitTiles(Emitter &emitter, Generator &generator, const Extent &first,
               const Extent &end) {
  Shape counts = generator.countTilesByAxis();
  for (Extent &count : counts)
    count = emitter.hoist(count);
  emitter.repeat(end - first, [&](const Extent &at) {
    SmallVector<Span> tile;
    for (auto [axis, count, position] :
         llvm::zip(generator.getGrid(), counts,
                   exec::delinearize(first + at, counts))) {
      if (!axis.block || count == 1) {
        tile.push_back({0, axis.extent});
        continue;
      }
      Extent start = emitter.name(emitter.emitIndex(position),
                                  Loop{"", count}.getVariable().getRange()) *
                     *axis.block;
      tile.push_back(
          {start, *axis.block == 1
                      ? 1
                      : emitter.hoist(min(axis.extent - start, *axis.block))});
    }
    generator.emitTile(emitter, tile);
  });
}

int64_t getLanes(const Node *node, const TargetDescription &target) {
  return target.getLanes(exec::getStorageBytes(node->type));
}

Grid cutIntoTiles(llvm::ArrayRef<Loop> loops, int64_t volume, int64_t step) {
  Grid grid(loops.size());
  for (size_t axis = loops.size(); axis-- > 0; step = 1) {
    const Extent &extent = loops[axis].extent;
    int64_t block = std::max(volume / step, int64_t(1)) * step;
    std::optional<int64_t> size = extent.getConstant();
    if (size && *size <= block) {
      grid[axis] = {extent, std::nullopt};
      volume /= std::max<int64_t>(*size, 1);
      continue;
    }
    // Tiles of one size end together on all threads.
    if (size)
      block = llvm::divideCeilSigned(
                  *size, llvm::divideCeilSigned(*size, block) * step) *
              step;
    grid[axis] = {extent, block};
    volume = 1;
  }
  return grid;
}

/// Whether the ops after the reduction need more registers than its sums leave.
static bool hasLongEpilogue(const Formula &formula) {
  constexpr int kMaxShort = 12;
  int count = 0;
  for (const Node *node : formula.collect(formula.result, /*deep=*/false))
    if (node->kind == Node::Kind::Apply)
      count += isa<math::ExpOp, math::LogOp, math::ErfOp, math::TanhOp,
                   math::PowFOp, math::SinOp, math::CosOp>(node->op)
                   ? kMaxShort
                   : 1;
  return count > kMaxShort;
}

void finishBlock(Emitter &emitter, const Formula &formula, const Values &sums,
                 const Loop &across, ArrayRef<Chunk> chunks,
                 function_ref<Point(const Extent &)> locate) {
  const Node *reduction = formula.reductions.front();
  int64_t width = std::ssize(chunks), rows = std::ssize(sums) / width;
  auto finishRow = [&](const Extent &row, function_ref<Value(int64_t)> getSum) {
    Point start = locate(row);
    for (int64_t column : llvm::seq(width)) {
      Point point = start.across(across, chunks[column]);
      point.values[reduction] = getSum(column);
      emitter.finish(point);
    }
  };
  if (rows == 1 || !hasLongEpilogue(formula) || reduction->type.isInteger(1)) {
    for (int64_t row : llvm::seq(rows))
      finishRow(row,
                [&](int64_t column) { return sums[row * width + column]; });
    return;
  }

  // The sums wait in memory for a loop that keeps its constants in registers,
  // which takes less than half the time.
  ImplicitLocOpBuilder &builder = emitter.builder;
  int64_t lanes = chunks.front().lanes;
  Value scratch = emitter.getScratch(reduction->type, rows * width * lanes);
  for (auto [index, sum] : llvm::enumerate(sums)) {
    Value position = emitter.emitIndex(int64_t(index) * lanes);
    if (isa<VectorType>(sum.getType()))
      vector::StoreOp::create(builder, sum, scratch, position);
    else
      memref::StoreOp::create(builder, sum, scratch, position);
  }
  emitter.repeat(rows, [&](const Extent &row) {
    finishRow(row, [&](int64_t column) -> Value {
      Value position = emitter.emitIndex((row * width + column) * lanes);
      if (auto type = dyn_cast<VectorType>(sums[column].getType()))
        return vector::LoadOp::create(builder, type, scratch, position);
      return memref::LoadOp::create(builder, scratch, position);
    });
  });
}

llvm::SmallVector<Extent, 0> collectGuards(const Formula &formula,
                                           const Node *node) {
  llvm::SmallVector<Extent, 0> guards;
  for (const Node *part : formula.collect(node))
    for (const Extent &guard : part->guards)
      if (!llvm::is_contained(guards, guard))
        guards.push_back(guard);
  return guards;
}

} // namespace plumb::codegen

// Matrix products and convolutions.
//
// The result's last loop gives the columns, the loops that the right operand
// does not use the rows, and the reduction's loops the depth. A convolution is
// then a matrix product whose left operand has odd addresses and guards.
//
// A workgroup goes through the depth in stages. While it multiplies one stage
// from workgroup memory, the next is on its way into registers. The sums then
// meet in workgroup memory, from where each thread takes runs of them through
// the rest of the kernel.

#include "Generator.h"
#include "TileProduct.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace plumb::codegen::simt {

/// So many runs of the result are few enough to read their other operands
/// early, and hold them in registers.
static constexpr int64_t kMaxEarlyRuns = 2;

namespace {
/// A block of a matrix, which the threads of a workgroup share out in runs.
struct Block {
  int64_t height, length, width;

  struct Share {
    Extent row;
    /// Counts runs.
    Extent column;
    /// Negative for a thread that is left over in this round.
    Extent guard;
  };

  int64_t countRuns() const { return height * length / width; }
  int64_t countRounds(int64_t threads) const {
    return llvm::divideCeilSigned(countRuns(), threads);
  }
  Share getShare(const Extent &round, const Extent &thread,
                 int64_t threads) const {
    Extent wanted = round * threads + thread;
    Extent index = min(wanted, countRuns() - 1);
    return {floorDiv(index, length / width), mod(index, length / width),
            countRuns() - 1 - wanted};
  }
};

class ContractionGenerator : public Generator {
public:
  ContractionGenerator(const Formula &formula, const DeviceDescription &device);
  void emitGroup(ThreadEmitter &emitter, const Extent &group) override;

private:
  /// A run of values, on its way to a stage.
  struct Fetched {
    Values values;
    Extent position, guard;
  };
  /// A run of the result.
  struct Output {
    Run run;
    Extent position;
    SmallVector<Extent, 3> guards;
  };

  Point pickRow(ThreadEmitter &emitter, const Extent &row);
  Run pickColumns(ThreadEmitter &emitter, const Point &point,
                  const Extent &column, int64_t width);
  SmallVector<Fetched, 0> fetch(ThreadEmitter &emitter, const Extent &stage);
  Values multiply(ThreadEmitter &emitter, TileProduct &product, Values sums);
  Output locateOutput(ThreadEmitter &emitter, const Extent &round);
  void finish(ThreadEmitter &emitter, Output output, Value spilled);

  const Formula &formula;
  const Node *sum, *lhs, *rhs;
  /// What workgroup memory holds the operands as.
  Type staged;
  SmallVector<Loop> batchLoops, rowLoops;
  Loop columns;
  Extent rowCount, depth;
  Tiling tiling;
  Block left, right, result;

  Point batch;
  Extent firstRow, columnBlock;
};
} // namespace

/// What `node` widens, if that is an `f16`, or else `node`.
static const Node *findHalf(const Node *node) {
  return isa_and_present<arith::ExtFOp>(node->op) &&
                 node->operands[0]->type.isF16()
             ? node->operands[0]
             : node;
}

ContractionGenerator::ContractionGenerator(const Formula &formula,
                                           const DeviceDescription &device)
    : formula(formula), sum(formula.reductions.front()),
      lhs(sum->getElement()->operands[0]), rhs(sum->getElement()->operands[1]),
      columns(formula.loops.back()), depth(countIterations(sum->loops)) {
  for (const Loop &loop : llvm::drop_end(formula.loops))
    (formula.uses(rhs, loop) ? batchLoops : rowLoops).push_back(loop);
  rowCount = countIterations(rowLoops);

  bool onMatrixCores = device.matrixCores && sum->type.isF32() &&
                       (device.roundToF16 || (findHalf(lhs)->type.isF16() &&
                                              findHalf(rhs)->type.isF16()));
  staged = sum->type;
  if (onMatrixCores) {
    staged = Float16Type::get(staged.getContext());
    lhs = findHalf(lhs);
    rhs = findHalf(rhs);
  }
  auto findWidest = [](const Node *operand) {
    return operand->type.isF16() ? 2 * kVector : kVector;
  };
  Product product{
      guess(countIterations(batchLoops)),
      guess(rowCount),
      guess(columns.extent),
      guess(depth),
      findWidth(sum->loops, onMatrixCores ? findWidest(lhs) : kVector),
      findWidth(columns, onMatrixCores ? findWidest(rhs) : kVector),
      exec::getStorageBytes(staged),
      exec::getStorageBytes(sum->type),
      onMatrixCores};
  tiling = chooseTiling(product, device);
  threads = tiling.countThreads();
  groups = countIterations(batchLoops) * ceilDiv(rowCount, tiling.rows) *
           ceilDiv(columns.extent, tiling.columns);

  left = {tiling.rows, tiling.depth, product.leftWidth};
  right = {tiling.depth, tiling.columns, product.rightWidth};
  result = {tiling.rows, tiling.columns,
            findWidth(columns,
                      std::clamp<int64_t>(
                          tiling.rows * tiling.columns / threads, 1, kVector))};
  int64_t grains = tiling.countGrains();
  loopRounds =
      ceilDiv(depth, tiling.depth) * (grains > device.unroll ? grains + 2 : 1) +
      result.countRounds(threads) * (tiling.slices + 2) + 2;
}

/// An index below `count`, which must be positive. Past the edge of the result
/// a tile computes its last row or column again, and stores nothing.
static Extent clamp(ThreadEmitter &emitter, const Extent &index,
                    const Extent &count) {
  Extent inside = min(index, count - 1);
  if (inside == index)
    return emitter.hoist(index);
  return emitter.name(emitter.emitIndex(inside),
                      Loop{"", count}.getVariable().getRange());
}

Point ContractionGenerator::pickRow(ThreadEmitter &emitter, const Extent &row) {
  return pick(batch, rowLoops, clamp(emitter, firstRow + row, rowCount));
}

/// `column` counts runs from the tile's start.
Run ContractionGenerator::pickColumns(ThreadEmitter &emitter,
                                      const Point &point, const Extent &column,
                                      int64_t width) {
  return {point, columns,
          clamp(emitter, columnBlock * (tiling.columns / width) + column,
                countRuns(columns, width)),
          width};
}

SmallVector<ContractionGenerator::Fetched, 0>
ContractionGenerator::fetch(ThreadEmitter &emitter, const Extent &stage) {
  ImplicitLocOpBuilder &builder = emitter.builder;
  SmallVector<Fetched, 0> all;
  // Both operands are 0 past the end of the depth, since 0 times NaN is NaN.
  auto read = [&](const Node *operand, Run run, const Extent &inside) {
    Values values = emitter.evaluate(operand, run);
    for (Value &value : values) {
      if (!inside.isNeverNegative())
        value = arith::SelectOp::create(
            builder, emitter.emitInside(inside), value,
            emitter.emitConstant(builder.getZeroAttr(operand->type)));
      if (operand->type != staged)
        value = arith::TruncFOp::create(builder, staged, value);
    }
    return values;
  };
  for (int64_t round : llvm::seq(left.countRounds(threads))) {
    auto [row, column, guard] = left.getShare(round, emitter.thread, threads);
    Extent index = stage * (tiling.depth / left.width) + column;
    Extent count = countRuns(sum->loops, left.width);
    Run run(pickRow(emitter, row), sum->loops, clamp(emitter, index, count),
            left.width);
    all.push_back({read(lhs, run, count - 1 - index),
                   row * tiling.getLeftStride() + column * left.width, guard});
  }
  for (int64_t round : llvm::seq(right.countRounds(threads))) {
    auto [row, column, guard] = right.getShare(round, emitter.thread, threads);
    Extent index = stage * tiling.depth + row;
    Point point = pick(batch, sum->loops, clamp(emitter, index, depth));
    all.push_back({read(rhs, pickColumns(emitter, point, column, right.width),
                        depth - 1 - index),
                   tiling.getRightStart() + row * tiling.getRightStride() +
                       column * right.width,
                   guard});
  }
  return all;
}

/// Moves to the end of `block` those of `ops` that no load among them needs.
/// A thread stalls at the first use of a load, and not at the load itself.
static void postponeArithmetic(ArrayRef<Operation *> ops, mlir::Block *block) {
  DenseSet<Operation *> moved;
  auto place = block->end();
  for (Operation *op : llvm::reverse(ops))
    if (isPure(op) && llvm::all_of(op->getUsers(), [&](Operation *user) {
          return moved.contains(user);
        })) {
      op->moveBefore(block, place);
      place = op->getIterator();
      moved.insert(op);
    }
}

/// The depth must not be 0.
Values ContractionGenerator::multiply(ThreadEmitter &emitter,
                                      TileProduct &product, Values sums) {
  Extent last = emitter.hoist(floorDiv(max(depth - 1, 0), tiling.depth));
  Value stages =
      emitter.getShared(staged, (last == 0 ? 1 : 2) * tiling.getStageSize());
  auto append = [](Values values, ArrayRef<Fetched> runs) {
    for (const Fetched &run : runs)
      values.append(run.values);
    return values;
  };

  // The loop carries the sums, and then the values of its next stage.
  SmallVector<Fetched, 0> first = fetch(emitter, 0);
  size_t count = sums.size();
  auto step = [&](const Extent &stage, Values carried) {
    Extent start = emitter.hoist(mod(stage, 2)) * tiling.getStageSize();
    ArrayRef<Value> fetched = ArrayRef(carried).drop_front(count);
    for (const Fetched &run : first) {
      emitter.when(run.guard, {}, [&](const Values &) {
        emitter.storeRun(fetched.take_front(run.values.size()), stages,
                         start + run.position);
        return Values();
      });
      fetched = fetched.drop_front(run.values.size());
    }
    // Ahead of the barrier, the loads cannot sink into the product. The last
    // stage reads itself again, which takes no branch.
    mlir::Block &block = *emitter.builder.getInsertionBlock();
    size_t earlier = block.getOperations().size();
    SmallVector<Fetched, 0> next =
        last == 0 ? first : fetch(emitter, clamp(emitter, stage + 1, last + 1));
    auto fetching = llvm::to_vector(
        llvm::make_pointer_range(llvm::drop_begin(block, earlier)));
    emitter.emitBarrier();
    carried.truncate(count);
    carried = product.multiply(stages, start, std::move(carried));
    postponeArithmetic(fetching, &block);
    return append(std::move(carried), next);
  };
  sums = emitter.repeat(last + 1, append(std::move(sums), first), step);
  sums.truncate(count);
  return sums;
}

ContractionGenerator::Output
ContractionGenerator::locateOutput(ThreadEmitter &emitter,
                                   const Extent &round) {
  auto [row, column, guard] = result.getShare(round, emitter.thread, threads);
  return {pickColumns(emitter, pickRow(emitter, row), column, result.width),
          row * tiling.getSumStride() + column * result.width,
          {guard, rowCount - 1 - firstRow - row,
           columns.extent - 1 - columnBlock * tiling.columns -
               column * result.width}};
}

void ContractionGenerator::finish(ThreadEmitter &emitter, Output output,
                                  Value spilled) {
  Values totals = emitter.unroll(
      tiling.slices, emitter.evaluate(sum->getInitial(), output.run),
      [&](const Extent &slice, Values sums) {
        Values parts = emitter.loadRun(
            spilled, slice * tiling.getSliceSize() + output.position,
            result.width);
        for (auto [total, part] : llvm::zip(sums, parts))
          total = emitter.apply(sum->op, {total, part});
        return sums;
      });
  for (auto [point, total] : llvm::zip(output.run.points, totals))
    point.values[sum] = total;
  emitter.finish(output.run, output.guards);
}

void ContractionGenerator::emitGroup(ThreadEmitter &emitter,
                                     const Extent &group) {
  Shape counts = {countIterations(batchLoops), ceilDiv(rowCount, tiling.rows),
                  ceilDiv(columns.extent, tiling.columns)};
  exec::Index place = exec::delinearize(group, counts);
  for (auto [at, count] : llvm::zip(place, counts))
    at = count == 1 ? 0
                    : emitter.name(emitter.emitIndex(at),
                                   Loop{"", count}.getVariable().getRange());
  batch = pick({}, batchLoops, place[0]);
  firstRow = place[1] * tiling.rows;
  columnBlock = place[2];

  int64_t rounds = result.countRounds(threads);
  SmallVector<Output, 0> early;
  if (rounds <= kMaxEarlyRuns)
    for (int64_t round : llvm::seq(rounds))
      emitter.preload(formula.result,
                      early.emplace_back(locateOutput(emitter, round)).run);

  std::unique_ptr<TileProduct> product =
      TileProduct::create(emitter, tiling, sum);
  Values sums = emitter.when(depth - 1, product->start(), [&](Values zeros) {
    return multiply(emitter, *product, std::move(zeros));
  });
  Value spilled =
      emitter.getShared(sum->type, tiling.slices * tiling.getSliceSize());
  if (sum->type == staged)
    emitter.emitBarrier();
  product->spill(sums, spilled);
  emitter.emitBarrier();

  for (Output &output : early)
    finish(emitter, std::move(output), spilled);
  if (early.empty())
    emitter.repeat(rounds, [&](const Extent &round) {
      finish(emitter, locateOutput(emitter, round), spilled);
    });
}

std::unique_ptr<Generator>
createContractionGenerator(const Formula &formula,
                           const DeviceDescription &device) {
  return std::make_unique<ContractionGenerator>(formula, device);
}

} // namespace plumb::codegen::simt

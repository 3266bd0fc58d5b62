// Reductions, softmax and normalisations. A team of threads shares each row:
// each sums its part, and they combine these by shuffles within a subgroup, and
// through workgroup memory beyond it.
//
// Neighbouring threads read neighbouring elements. So they belong to one team
// where rows are contiguous, and to different ones where they are not, as for
// an average over the pixels of a channels-last image.

#include "Generator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace plumb::codegen::simt {

/// Threads on each core that hide the latency of memory.
static constexpr int64_t kBusyThreads = 1024;
/// Neighbouring threads whose loads fill a sector of memory.
static constexpr int64_t kCoalescedThreads = 8;
/// A longer part of a row is worth more threads, however busy the device is.
static constexpr int64_t kLongPart = 64;
/// How many values a thread reads from workgroup memory between two barriers.
static constexpr int64_t kFanIn = 8;

namespace {
class RowGenerator : public Generator {
public:
  RowGenerator(const Formula &formula, const DeviceDescription &device);
  void emitGroup(ThreadEmitter &emitter, const Extent &group) override;

private:
  int64_t getWidth(ArrayRef<Loop> loops) const {
    return isContiguous ? findWidth(loops) : 1;
  }
  using RunBody = function_ref<Values(Run &, Values)>;
  Values forEachRun(ThreadEmitter &emitter, const Point &row,
                    ArrayRef<Loop> loops, Values carried, RunBody body);
  Value combineTeam(ThreadEmitter &emitter, Operation *combiner, Value value);

  const Formula &formula;
  const DeviceDescription &device;
  /// The loops over rows, and those within a row of the result.
  SmallVector<Loop> outer, inner;
  bool isContiguous = true;
  /// A team's threads are `spacing` apart.
  int64_t team = 1, spacing = 1;
  /// This thread's number in its team.
  Extent member;
};
} // namespace

/// How many of the reductions' loads are contiguous along `loop`, or with null
/// along each reduction's own last loop.
static int64_t countContiguous(const Formula &formula, const Loop *loop) {
  int64_t count = 0;
  for (const Node *reduction : formula.reductions)
    if (!reduction->loops.empty())
      for (const Node *node : formula.collect(reduction->getElement(), false))
        count +=
            node->kind == Node::Kind::Load &&
            node->position.getStride(
                (loop ? *loop : reduction->loops.back()).name) == Extent(1);
  return count;
}

RowGenerator::RowGenerator(const Formula &formula,
                           const DeviceDescription &device)
    : formula(formula), device(device) {
  for (const Loop &loop : formula.loops) {
    bool changesRow = llvm::any_of(formula.reductions, [&](const Node *node) {
      return formula.uses(node, loop);
    });
    (changesRow ? outer : inner).push_back(loop);
  }
  isContiguous = outer.empty() || countContiguous(formula, nullptr) >=
                                      countContiguous(formula, &outer.back());

  auto guessRuns = [&](ArrayRef<Loop> loops) {
    return guess(countRuns(loops, getWidth(loops)));
  };
  int64_t rows = guess(countIterations(outer)), length = guessRuns(inner);
  for (const Node *reduction : formula.reductions)
    length = std::max(length, guessRuns(reduction->loops));
  // A sole row of open length gets all that it can use.
  if (outer.empty() &&
      !countIterations(formula.reductions.front()->loops).isConstant())
    length = device.maxThreads;

  int64_t neighbours = isContiguous
                           ? 1
                           : std::min<int64_t>(llvm::bit_ceil(uint64_t(rows)),
                                               kCoalescedThreads);
  while (team < length && team * neighbours < device.maxThreads &&
         (rows * team < device.cores * kBusyThreads ||
          length > team * kLongPart ||
          (isContiguous && team < kCoalescedThreads)))
    team *= 2;
  threads = std::max(threads, team * neighbours);
  spacing = isContiguous ? 1 : threads / team;
  groups = ceilDiv(countIterations(outer), threads / team);
  loopRounds = floorDiv(countRuns(inner, getWidth(inner)), team) + 1;
  for (const Node *node : formula.reductions)
    loopRounds +=
        floorDiv(countRuns(node->loops, getWidth(node->loops)), team) + 1;
}

/// Visits this thread's share of `loops`.
Values RowGenerator::forEachRun(ThreadEmitter &emitter, const Point &row,
                                ArrayRef<Loop> loops, Values carried,
                                RunBody body) {
  int64_t width = getWidth(loops);
  Extent runs = countRuns(loops, width);
  auto visit = [&](const Extent &round, Values values) {
    Run run(row, loops, emitter.hoist(round * team + member), width);
    return body(run, std::move(values));
  };
  Extent rounds = emitter.hoist(floorDiv(runs, team));
  carried = emitter.unroll(rounds, std::move(carried), visit);
  return emitter.when(runs - rounds * team - 1 - member, std::move(carried),
                      [&](Values values) { return visit(rounds, values); });
}

/// Gives all threads of the team the same total.
Value RowGenerator::combineTeam(ThreadEmitter &emitter, Operation *combiner,
                                Value value) {
  ImplicitLocOpBuilder &builder = emitter.builder;
  Type type = value.getType();
  unsigned bits = std::max(type.getIntOrFloatBitWidth(), 32U);
  int64_t distance = spacing, end = spacing * team;
  for (; bits == 32 && distance < std::min(end, device.subgroupSize);
       distance *= 2)
    value = emitter.apply(combiner, {value, emitter.shuffle(value, distance)});

  while (distance < end) {
    int64_t count = std::min(end / distance, kFanIn);
    if (!emitter.sharedBuffers.empty())
      emitter.emitBarrier();
    Value shared = emitter.getShared(builder.getIntegerType(bits), threads);
    emitter.storeRun(toBits(builder, value, bits), shared, emitter.thread);
    emitter.emitBarrier();
    Extent first = emitter.thread -
                   mod(floorDiv(emitter.thread, distance), count) * distance;
    for (int64_t other : llvm::seq(count)) {
      Value part = fromBits(
          builder, emitter.loadRun(shared, first + other * distance, 1)[0],
          type);
      value = other == 0 ? part : emitter.apply(combiner, {value, part});
    }
    distance *= count;
  }
  return value;
}

void RowGenerator::emitGroup(ThreadEmitter &emitter, const Extent &group) {
  int64_t teams = threads / team;
  member = mod(floorDiv(emitter.thread, spacing), team);
  if (team > 1)
    member = emitter.name(emitter.emitIndex(member), {0, team - 1});
  Extent index = emitter.hoist(group * teams +
                               (isContiguous ? floorDiv(emitter.thread, team)
                                             : mod(emitter.thread, teams)));
  // A team without a row still has to reach the barriers.
  Extent last = countIterations(outer) - 1;
  Point row = pick({}, outer, emitter.hoist(max(min(index, last), 0)));

  for (const Node *reduction : formula.reductions) {
    Operation *combiner = reduction->op;
    Value neutral = emitter.emitConstant(*arith::getNeutralElement(combiner));
    Value part = forEachRun(
        emitter, row, reduction->loops, {neutral}, [&](Run &run, Values sum) {
          for (Value element : emitter.evaluate(reduction->getElement(), run))
            sum[0] = emitter.apply(combiner, {sum[0], element});
          return sum;
        })[0];
    Value total = combineTeam(emitter, combiner, part);
    total = emitter.apply(
        combiner, {emitter.evaluate(reduction->getInitial(), row), total});
    row.values[reduction] = total;
  }
  emitter.when(last - index, {}, [&](const Values &) {
    return forEachRun(emitter, row, inner, {}, [&](Run &run, const Values &) {
      emitter.finish(run);
      return Values();
    });
  });
}

std::unique_ptr<Generator> createRowGenerator(const Formula &formula,
                                              const DeviceDescription &device) {
  return std::make_unique<RowGenerator>(formula, device);
}

} // namespace plumb::codegen::simt

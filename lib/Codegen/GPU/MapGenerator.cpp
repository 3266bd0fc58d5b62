// Maps and small windows. Neighbouring threads take neighbouring runs of the
// result's last loop, so a subgroup reads and writes whole lines of memory.

#include "Generator.h"

using namespace mlir;

namespace plumb::codegen::simt {

namespace {
class MapGenerator : public Generator {
public:
  explicit MapGenerator(const Formula &formula)
      : formula(formula), width(findWidth(formula.loops)),
        runs(countRuns(formula.loops, width)) {
    groups = ceilDiv(runs, threads);
    for (const Node *reduction : formula.reductions)
      loopRounds += countIterations(reduction->loops) + 1;
  }
  void emitGroup(ThreadEmitter &emitter, const Extent &group) override;

private:
  const Formula &formula;
  int64_t width;
  Extent runs;
};
} // namespace

static void reduce(ThreadEmitter &emitter, const Node *reduction, Run &run) {
  Values totals = emitter.unroll(
      countIterations(reduction->loops),
      emitter.evaluate(reduction->getInitial(), run),
      [&](const Extent &tap, Values sums) {
        Run here = run.at(pick({}, reduction->loops, tap));
        for (auto [sum, element] :
             llvm::zip(sums, emitter.evaluate(reduction->getElement(), here)))
          sum = emitter.apply(reduction->op, {sum, element});
        return sums;
      });
  for (auto [point, total] : llvm::zip(run.points, totals))
    point.values[reduction] = total;
}

void MapGenerator::emitGroup(ThreadEmitter &emitter, const Extent &group) {
  Extent index = emitter.hoist(group * threads + emitter.thread);
  emitter.when(runs - 1 - index, {}, [&](const Values &) {
    Run run({}, formula.loops, index, width);
    emitter.preload(formula.result, run);
    for (const Node *reduction : formula.reductions)
      reduce(emitter, reduction, run);
    emitter.finish(run);
    return Values();
  });
}

std::unique_ptr<Generator> createMapGenerator(const Formula &formula) {
  return std::make_unique<MapGenerator>(formula);
}

} // namespace plumb::codegen::simt

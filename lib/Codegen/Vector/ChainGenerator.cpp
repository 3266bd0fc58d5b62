// The loop over a chain's bands. Each stage is its kernel's own generator, on a
// formula that is cut down to the band.

#include "Chain.h"

#include "plumb/Codegen/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

namespace {
/// A stage's units [begin, end) are new in this band. Its buffer starts with
/// the unit `base`.
struct Window {
  Extent base, begin, end;
};

/// What a stage is emitted from.
struct Source {
  explicit Source(func::FuncOp kernel)
      : extents(kernel), formula(Formula::build(kernel, extents)) {}

  exec::ExtentAnalysis extents;
  FailureOr<Formula> formula;
};

class ChainGenerator {
public:
  ChainGenerator(const Chain &chain, std::deque<Source> &sources,
                 func::FuncOp scheduled, const TargetDescription &target)
      : chain(chain), sources(sources), target(target),
        builder(ImplicitLocOpBuilder::atBlockEnd(scheduled.getLoc(),
                                                 &scheduled.front())),
        emitter(builder, *sources[0].formula, sources[0].extents, buffers, {}) {
  }

  void emit(func::FuncOp kernel, ValueRange arguments);

private:
  Value allocate(Type element, int64_t count);
  Extent recall(int64_t slot) {
    return emitter.name(arith::IndexCastOp::create(
        builder, builder.getIndexType(),
        memref::LoadOp::create(builder, state, emitter.emitIndex(slot))));
  }
  void remember(int64_t slot, const Extent &value) {
    Value word = arith::IndexCastOp::create(builder, builder.getI64Type(),
                                            emitter.emitIndex(value));
    memref::StoreOp::create(builder, word, state, emitter.emitIndex(slot));
  }
  void moveToFront(const Stage &stage, const Extent &first,
                   const Extent &count);
  Window slide(size_t at, const Window &reader);
  void emitStage(size_t at, const Extent &slab, ArrayRef<Window> windows);
  void emitBand(const Extent &band);

  const Chain &chain;
  std::deque<Source> &sources;
  const TargetDescription &target;
  ImplicitLocOpBuilder builder;
  /// For the chain's arguments and the results of its stages.
  IRMapping buffers;
  Emitter emitter;
  /// The band that would follow on, then each stage's last base and end.
  Value state;
};
} // namespace

Value ChainGenerator::allocate(Type element, int64_t count) {
  auto memory =
      memref::AllocaOp::create(builder, MemRefType::get(count, element));
  memory->setAttr(exec::kKeptAttr, builder.getUnitAttr());
  return memref::CastOp::create(
      builder, MemRefType::get(ShapedType::kDynamic, element), memory);
}

/// `first` and `count` are in units.
void ChainGenerator::moveToFront(const Stage &stage, const Extent &first,
                                 const Extent &count) {
  Value buffer = buffers.lookup(stage.dispatch->getResult(0));
  Type element = getElementTypeOrSelf(buffer);
  int64_t lanes = std::gcd(stage.unitSize,
                           target.vectorBytes / exec::getStorageBytes(element));
  emitter.repeat(count * (stage.unitSize / lanes), [&](const Extent &at) {
    Value moved = vector::LoadOp::create(
        builder, VectorType::get(lanes, element), buffer,
        emitter.emitIndex(first * stage.unitSize + at * lanes));
    vector::StoreOp::create(builder, moved, buffer,
                            emitter.emitIndex(at * lanes));
  });
}

/// Finds what stage `at` must add for its `reader`, and makes room for it.
Window ChainGenerator::slide(size_t at, const Window &reader) {
  const Stage &stage = chain.stages[at];
  auto [low, high] =
      chain.stages[at + 1].findNeeded(stage, reader.begin, reader.end);
  Extent end = emitter.hoist(max(min(high, stage.countUnits()), 0));
  Extent first = emitter.hoist(min(max(low, 0), end));
  if (stage.cold <= stage.advance)
    return {first, first, end};

  int64_t slot = 1 + 2 * int64_t(at);
  Extent old = recall(slot);
  Extent begin = emitter.hoist(min(max(first, recall(slot + 1)), end));
  // The buffer starts anew if nothing in it is needed, or if it is full.
  Extent restarts = emitter.hoist(
      min(max(max(first - begin + 1, end - old - stage.capacity), 0), 1));
  moveToFront(stage, first - old, emitter.hoist((begin - first) * restarts));
  Extent base = emitter.name(emitter.emitIndex(old + (first - old) * restarts));
  remember(slot, base);
  remember(slot + 1, end);
  return {base, begin, end};
}

void ChainGenerator::emitStage(size_t at, const Extent &outerSlab,
                               ArrayRef<Window> windows) {
  const Stage &stage = chain.stages[at];
  Formula &formula = *sources[at].formula;
  IRMapping outer = copyScalars(
      builder, stage.kernel,
      llvm::map_to_vector(stage.dispatch->getOperands(), [&](Value tensor) {
        return buffers.lookup(tensor);
      }));
  Emitter inner(builder, formula, sources[at].extents, outer,
                buffers.lookup(stage.dispatch->getResult(0)));
  auto import = [&](const Extent &extent, int64_t low, int64_t high) -> Extent {
    return low == high ? low
                       : inner.name(emitter.emitIndex(extent), {low, high});
  };
  Extent slab = import(outerSlab, 0, chain.slabs - 1);
  auto importUnit = [&](size_t index, const Extent &unit) {
    return import(unit, 0, chain.stages[index].countUnits() - 1);
  };
  auto findStart = [&](size_t index) {
    return slab * chain.stages[index].slabSize +
           importUnit(index, windows[index].base) *
               chain.stages[index].unitSize;
  };

  Loop split = formula.loops[stage.split];
  Extent shifted =
      importUnit(at, windows[at].begin) * stage.granule + split.getVariable();
  Extent readStart = at > 0 ? findStart(at - 1) : 0;
  for (Node &node : formula.nodes) {
    node.position = stage.place(node.position, slab, shifted);
    if (at > 0 && stage.reads(node, chain.stages[at - 1]))
      node.position = node.position - readStart;
    for (Extent &guard : node.guards)
      guard = stage.place(guard, slab, shifted);
  }
  formula.position = stage.place(formula.position, slab, shifted) -
                     (at + 1 < windows.size() ? findStart(at) : 0);

  // Most stages have bands of one size, and then keep their static tiles.
  auto later = ArrayRef(chain.stages).drop_front(at + 1);
  bool isEven = stage.cold == stage.advance &&
                stage.length ==
                    chain.countBandsInSlab() * stage.advance * stage.granule &&
                llvm::all_of(later, [](const Stage &each) {
                  return each.cold == each.advance && each.low == 0 &&
                         each.countUnits() % each.advance == 0;
                });
  int64_t most = stage.cold * stage.granule;
  split.extent = import(min(windows[at].end * stage.granule, stage.length) -
                            windows[at].begin * stage.granule,
                        isEven ? most : 0, most);
  formula.loops =
      SmallVector<Loop>(llvm::drop_begin(formula.loops, stage.split));
  formula.loops.front() = split;

  std::unique_ptr<Generator> generator = createGenerator(formula, target);
  emitTiles(inner, *generator, 0, generator->countTiles());
}

void ChainGenerator::emitBand(const Extent &band) {
  const Stage &last = chain.stages.back();
  Shape place =
      exec::delinearize(band, {chain.slabs, chain.countBandsInSlab()});
  Extent slab = emitter.hoist(place[0]), number = emitter.hoist(place[1]);
  Extent distance = recall(0) - band;
  emitter.when(max(max(distance, -distance) - 1, -number), {}, [&](auto) {
    for (int64_t slot : llvm::seq(1Z, 2 * std::ssize(chain.stages) - 1))
      remember(slot, 0);
    return Values();
  });
  remember(0, band + 1);

  SmallVector<Window> windows(chain.stages.size());
  windows.back() = {0, number * last.advance,
                    min((number + 1) * last.advance, last.countUnits())};
  for (size_t at = windows.size() - 1; at > 0; --at)
    windows[at - 1] = slide(at - 1, windows[at]);
  for (auto [at, window] : llvm::enumerate(windows))
    emitter.when(window.end - window.begin - 1, {}, [&](const Values &) {
      emitStage(at, slab, windows);
      return Values();
    });
}

void ChainGenerator::emit(func::FuncOp kernel, ValueRange arguments) {
  ValueRange added = arguments.take_back(3);
  buffers.map(kernel.getArguments(), arguments);
  buffers.map(chain.stages.back().dispatch->getResult(0), added[0]);
  state = allocate(builder.getI64Type(), 2 * std::ssize(chain.stages));
  for (const Stage &stage : llvm::drop_end(chain.stages))
    buffers.map(stage.dispatch->getResult(0),
                allocate(exec::getStorageType(stage.formula->result->type),
                         stage.capacity * stage.unitSize));
  Extent first = emitter.name(added[1]);
  emitter.repeat(emitter.name(added[2]) - first, [&](const Extent &at) {
    emitBand(emitter.name(emitter.emitIndex(first + at),
                          {0, chain.countBands() - 1}));
  });
}

FailureOr<int64_t>
plumb::codegen::generateChain(func::FuncOp kernel, func::FuncOp scheduled,
                              SymbolTable &symbols,
                              const TargetDescription &target) {
  // Each stage has a formula to plan with, and one to cut down.
  std::deque<Source> whole, sources;
  SmallVector<Link> links;
  int64_t flops = 0;
  for (auto dispatch : kernel.getOps<exec::DispatchOp>()) {
    auto stage = symbols.lookup<func::FuncOp>(dispatch.getKernel());
    if (failed(whole.emplace_back(stage).formula))
      return failure();
    sources.emplace_back(stage);
    links.push_back({dispatch, stage, &*whole.back().formula});
    flops += links.back().formula->countOperations().getOffset();
  }
  std::optional<Chain> chain =
      links.empty() ? std::nullopt : Chain::plan(links, target);
  if (!chain)
    return kernel.emitOpError("is no chain for this target");
  scheduled->setAttr(exec::kFlopsAttr,
                     Builder(kernel).getI64IntegerAttr(flops));
  ChainGenerator(*chain, sources, scheduled, target)
      .emit(kernel, scheduled.getArguments());
  return chain->countBands();
}

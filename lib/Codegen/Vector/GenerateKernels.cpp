// Replaces each kernel on tensors by loops over its tiles, which threads share.

#include "plumb/Codegen/Vector/Passes.h"

#include "Generator.h"
#include "plumb/Codegen/Scalars.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Support/ExtentBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace plumb {
#define GEN_PASS_DEF_GENERATEKERNELSPASS
#include "plumb/Codegen/Vector/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

/// Less work than this, in operations, is not worth handing to another thread.
static constexpr int64_t kTaskWork = 1 << 17;
/// What moving an element counts for.
static constexpr int64_t kElementWork = 4;

namespace {
/// How a kernel's tiles are dealt into tasks.
struct Schedule {
  Shape tileCounts;
  Extent tiles, tasks;

  Schedule(const Formula &formula, const Grid &grid) {
    for (const GridAxis &axis : grid)
      tileCounts.push_back(axis.countTiles());
    Extent elements = countIterations(formula.loops);
    tiles = product(tileCounts);
    Extent work = formula.countOperations() + elements * kElementWork;
    tasks = min(min(tiles, elements), max(floorDiv(work, kTaskWork), 1));
  }
};

struct GenerateKernelsPass
    : plumb::impl::GenerateKernelsPassBase<GenerateKernelsPass> {
  using Base::Base;
  void runOnOperation() override;
  LogicalResult generate(func::FuncOp kernel,
                         ArrayRef<exec::LaunchOp> launches);
};
} // namespace

static std::unique_ptr<Generator>
createGenerator(const Formula &formula, const TargetDescription &target) {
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

/// An empty function like `kernel` on flat buffers, with one more for the
/// result and then the range of tasks.
static func::FuncOp declareScheduled(func::FuncOp kernel) {
  OpBuilder builder(kernel);
  SmallVector<Type> types;
  for (Type type : llvm::concat<const Type>(kernel.getArgumentTypes(),
                                            kernel.getResultTypes()))
    types.push_back(
        isa<TensorType>(type)
            ? MemRefType::get(ShapedType::kDynamic,
                              exec::getStorageType(getElementTypeOrSelf(type)))
            : type);
  types.append(2, builder.getIndexType());
  auto scheduled = builder.cloneWithoutRegions(kernel);
  scheduled.setType(builder.getFunctionType(types, {}));
  scheduled.addEntryBlock();
  return scheduled;
}

static void emitTasks(Emitter &emitter, Generator &generator,
                      const Schedule &schedule, Value begin, Value end) {
  Extent tiles = emitter.hoist(schedule.tiles);
  Extent tasks = emitter.hoist(schedule.tasks);
  auto getFirstTile = [&](Value task) {
    return emitter.hoist(floorDiv(emitter.name(task) * tiles, tasks));
  };
  Extent first = getFirstTile(begin);
  auto counts = llvm::map_to_vector(
      schedule.tileCounts, [&](const Extent &c) { return emitter.hoist(c); });

  emitter.repeat(getFirstTile(end) - first, [&](const Extent &at) {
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

LogicalResult GenerateKernelsPass::generate(func::FuncOp kernel,
                                            ArrayRef<exec::LaunchOp> launches) {
  exec::ExtentAnalysis extents(kernel);
  FailureOr<Formula> formula = Formula::build(kernel, extents);
  if (failed(formula))
    return failure();
  std::unique_ptr<Generator> generator = createGenerator(
      *formula, {vectorBytes, vectorRegisters, l1Bytes, l2Bytes});
  Schedule schedule(*formula, generator->getGrid());

  func::FuncOp scheduled = declareScheduled(kernel);
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), &scheduled.front());
  if (std::optional<int64_t> flops = formula->countOperations().getConstant())
    scheduled->setAttr(exec::kFlopsAttr, builder.getI64IntegerAttr(*flops));
  if (schedule.tasks != 0) {
    IRMapping outer = copyScalars(builder, kernel, scheduled.getArguments());
    ArrayRef<BlockArgument> added = scheduled.getArguments().take_back(3);
    Emitter emitter(builder, *formula, extents, outer, added[0]);
    emitTasks(emitter, *generator, schedule, added[1], added[2]);
  }
  func::ReturnOp::create(builder);

  for (exec::LaunchOp launch : launches) {
    OpBuilder host(launch);
    IRMapping passed = copyScalars(host, kernel, launch.getArguments());
    launch.getTasksMutable().assign(
        buildExtent(host, launch.getLoc(), host.getIndexType(), schedule.tasks,
                    [&](StringRef symbol) {
                      return passed.lookup(extents.getValue(symbol));
                    }));
  }
  kernel.erase();
  return success();
}

void GenerateKernelsPass::runOnOperation() {
  if (vectorBytes < 16 || !llvm::isPowerOf2_64(vectorBytes) ||
      vectorRegisters < 4) {
    emitError(getOperation().getLoc(),
              "a target needs at least 4 vector registers, whose size is a "
              "power of two from 16 bytes");
    return signalPassFailure();
  }
  DenseMap<StringRef, SmallVector<exec::LaunchOp>> launches;
  getOperation().walk([&](exec::LaunchOp launch) {
    launches[launch.getKernel()].push_back(launch);
  });
  for (auto kernel :
       llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>()))
    if (kernel->hasAttr(exec::kFamilyAttr) && kernel.getNumResults() == 1 &&
        failed(generate(kernel, launches.lookup(kernel.getName()))))
      return signalPassFailure();
}

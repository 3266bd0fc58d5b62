// Replaces each kernel on tensors by loops over its tiles, which threads share.

#include "plumb/Codegen/Vector/Passes.h"

#include "Chain.h"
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
  Extent tiles, tasks;

  Schedule(const Formula &formula, const Generator &generator)
      : tiles(generator.countTiles()) {
    Extent elements = countIterations(formula.loops);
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
  LogicalResult generateChain(func::FuncOp kernel,
                              ArrayRef<exec::LaunchOp> launches,
                              SymbolTable &symbols);
  TargetDescription getTarget() const {
    return {vectorBytes, vectorRegisters, l1Bytes, l2Bytes};
  }
};
} // namespace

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
  emitTiles(emitter, generator, first, getFirstTile(end));
}

LogicalResult
GenerateKernelsPass::generateChain(func::FuncOp kernel,
                                   ArrayRef<exec::LaunchOp> launches,
                                   SymbolTable &symbols) {
  func::FuncOp scheduled = declareScheduled(kernel);
  FailureOr<int64_t> bands =
      codegen::generateChain(kernel, scheduled, symbols, getTarget());
  if (failed(bands))
    return failure();
  auto builder = OpBuilder::atBlockEnd(&scheduled.front());
  func::ReturnOp::create(builder, kernel.getLoc());
  for (exec::LaunchOp launch : launches) {
    builder.setInsertionPoint(launch);
    launch.getTasksMutable().assign(
        arith::ConstantIndexOp::create(builder, launch.getLoc(), *bands));
  }
  kernel.erase();
  return success();
}

LogicalResult GenerateKernelsPass::generate(func::FuncOp kernel,
                                            ArrayRef<exec::LaunchOp> launches) {
  exec::ExtentAnalysis extents(kernel);
  FailureOr<Formula> formula = Formula::build(kernel, extents);
  if (failed(formula))
    return failure();
  std::unique_ptr<Generator> generator = createGenerator(*formula, getTarget());
  Schedule schedule(*formula, *generator);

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
  // Chains come first, since they read their stages as kernels on tensors.
  SymbolTable symbols(getOperation());
  SmallVector<func::FuncOp> kernels;
  DenseSet<StringRef> stages;
  for (auto kernel :
       llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>())) {
    auto family = kernel->getAttrOfType<StringAttr>(exec::kFamilyAttr);
    if (!family || kernel.getNumResults() != 1)
      continue;
    for (auto stage : kernel.getOps<exec::DispatchOp>())
      stages.insert(stage.getKernel());
    if (family != kChainFamily)
      kernels.push_back(kernel);
    else if (failed(generateChain(kernel, launches.lookup(kernel.getName()),
                                  symbols)))
      return signalPassFailure();
  }
  for (func::FuncOp kernel : kernels) {
    StringRef name = kernel.getName();
    if (stages.contains(name) && !launches.contains(name))
      kernel.erase();
    else if (failed(generate(kernel, launches.lookup(name))))
      return signalPassFailure();
  }
}

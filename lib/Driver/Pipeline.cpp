// Takes a module through the phases of compilation.

#include "plumb/Driver/Pipeline.h"

#include "Package.h"
#include "Scratch.h"
#include "plumb/Conversion/LinalgToExec/Passes.h"
#include "plumb/Conversion/PlumbToLinalg/Passes.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Dialect/Exec/Transforms/ConstantKernels.h"
#include "plumb/Dialect/Exec/Transforms/Passes.h"
#include "plumb/Dialect/Plumb/Transforms/Passes.h"
#include "plumb/Runtime/Model.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace plumb;

/// The phase that `module` is in. Linalg that Plumb did not make, and a model
/// that only passes its inputs on, can both go through the first phases
/// unharmed.
static Phase findPhase(ModuleOp module) {
  Phase phase = Phase::Plumb;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function->hasAttr(exec::kFamilyAttr) ||
        function->hasAttr(exec::kInputsAttr))
      return Phase::Kernels;
    for (Operation &op : function.getOps())
      if (op.getName().getDialectNamespace() != "plumb" &&
          !isa<func::ReturnOp>(op))
        phase = Phase::Linalg;
  }
  return phase;
}

static LogicalResult runPasses(ModuleOp module,
                               function_ref<void(OpPassManager &)> addPasses) {
  PassManager passes(module->getName());
  addPasses(passes);
  return passes.run(module);
}

static LogicalResult schedule(ModuleOp module, const Target &target) {
  return runPasses(module, [&](OpPassManager &passes) {
    passes.addPass(createPlanMemoryPass());
    target.addSchedulePasses(passes);
  });
}

/// `module` must be scheduled.
static FailureOr<CompiledModel> emit(ModuleOp module, const Target &target,
                                     CodeFormat format) {
  FailureOr<CompiledModel> model = describeModel(module, target);
  if (failed(model))
    return failure();
  FailureOr<std::string> code = target.emitCode(module, format);
  if (failed(code))
    return failure();
  model->code = std::move(*code);
  return model;
}

/// Runs `model`, whose results have these static `types`, into resources.
static SmallVector<TypedAttr>
runToResources(const runtime::Model &model,
               ArrayRef<runtime::TensorView> inputs, ArrayRef<Type> types) {
  auto countBytes = [](Type type) -> size_t {
    return cast<ShapedType>(type).getNumElements() *
           exec::getStorageBytes(cast<ShapedType>(type).getElementType());
  };
  SmallVector<size_t> offsets = {0};
  for (Type type : types)
    offsets.push_back(llvm::alignTo(offsets.back() + countBytes(type),
                                    PLUMB_BUFFER_ALIGNMENT));
  std::shared_ptr<std::byte> block = allocateWeights(offsets.back());
  std::vector<runtime::ResultBuffer> results;
  for (auto [type, offset] : llvm::zip(types, offsets))
    results.push_back({block.get() + offset, countBytes(type)});
  model.run(inputs, results);

  SmallVector<TypedAttr> values;
  for (auto [type, result] : llvm::zip_equal(types, results))
    values.push_back(DenseResourceElementsAttr::get(
        cast<ShapedType>(type), "evaluated",
        AsmResourceBlob(
            ArrayRef(static_cast<char *>(result.data), result.capacity),
            PLUMB_BUFFER_ALIGNMENT, [block](void *, size_t, size_t) {},
            /*dataIsMutable=*/false)));
  return values;
}

/// Compiles a model for this machine, and runs it.
static FailureOr<SmallVector<TypedAttr>>
evaluate(ModuleOp module, ArrayRef<DenseResourceElementsAttr> inputs) {
  llvm::Expected<std::unique_ptr<Target>> host = createTarget({});
  if (!host)
    return emitError(module.getLoc(), toString(host.takeError()));
  SmallVector<Type> types(exec::getHostFunction(module).getResultTypes());
  if (failed(schedule(module, **host)))
    return failure();
  FailureOr<CompiledModel> compiled = emit(module, **host, CodeFormat::Image);
  if (failed(compiled))
    return failure();

  runtime::Model model(makeArtifact(*compiled));
  std::vector<runtime::TensorView> views;
  for (DenseResourceElementsAttr input : inputs) {
    views.push_back({model.signature().inputs[views.size()].type,
                     input.getType().getShape(), input.getData().data()});
    if (views.back().bytes().size() != input.getData().size())
      return emitError(module.getLoc(), "a resource does not hold a ")
             << input.getType();
  }
  return runToResources(model, views, types);
}

LogicalResult plumb::lowerTo(ModuleOp module, Phase phase,
                             const Target &target) {
  Phase from = findPhase(module);
  auto passesThrough = [&](Phase step) { return from < step && step <= phase; };
  if (failed(runPasses(module, [&](OpPassManager &passes) {
        if (from == Phase::Plumb)
          buildOptimizePipeline(passes);
        if (passesThrough(Phase::Linalg))
          buildToLinalgPipeline(passes);
        if (passesThrough(Phase::Kernels)) {
          passes.addPass(createPrepareLinalgPass());
          target.addLayoutPasses(passes);
          passes.addPass(createFormKernelsPass());
        }
      })))
    return failure();
  if (phase != Phase::Scheduled)
    return success();
  return success(succeeded(exec::evaluateConstantKernels(module, evaluate)) &&
                 succeeded(runPasses(module,
                                     [&](OpPassManager &passes) {
                                       target.addFusionPasses(passes);
                                     })) &&
                 succeeded(schedule(module, target)));
}

FailureOr<CompiledModel>
plumb::compileModule(ModuleOp module, const Target &target, CodeFormat format) {
  if (failed(lowerTo(module, Phase::Scheduled, target)))
    return failure();
  return emit(module, target, format);
}

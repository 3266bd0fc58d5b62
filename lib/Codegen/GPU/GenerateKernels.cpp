// Replaces each kernel on tensors by a `gpu.func`, and enqueues it.

#include "plumb/Codegen/GPU/Passes.h"

#include "Generator.h"
#include "Tiling.h"
#include "plumb/Codegen/Scalars.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Support/ExtentBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace plumb {
#define GEN_PASS_DEF_GENERATEGPUKERNELSPASS
#include "plumb/Codegen/GPU/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;
using namespace plumb::codegen::simt;

/// A larger window is shared by several threads, as a row is.
static constexpr int64_t kMaxSerialTaps = 128;

namespace {
/// Writes one kernel, and then its launches.
class KernelWriter {
public:
  KernelWriter(func::FuncOp kernel, exec::ExtentAnalysis &extents,
               const Formula &formula, const DeviceDescription &device);

  void write(gpu::GPUModuleOp module);
  void enqueue(exec::LaunchOp launch);

private:
  void declare(const ThreadEmitter &emitter);

  func::FuncOp kernel;
  exec::ExtentAnalysis &extents;
  const Formula &formula;
  const DeviceDescription &device;
  std::unique_ptr<Generator> generator;
  /// The kernel's tensor arguments, and then its result.
  SmallVector<Value> tensors;
  Extent groups;
  gpu::GPUFuncOp function;
  SmallVector<ThreadEmitter::Parameter, 0> parameters;
};

struct GenerateGPUKernelsPass
    : plumb::impl::GenerateGPUKernelsPassBase<GenerateGPUKernelsPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

static std::unique_ptr<Generator>
createGenerator(const Formula &formula, const DeviceDescription &device) {
  if (formula.reductions.empty())
    return createMapGenerator(formula);
  const Node *first = formula.reductions.front();
  if (formula.family == exec::Role::Contraction && !first->type.isInteger(1))
    return createContractionGenerator(formula, device);
  if (formula.family != exec::Role::Row &&
      guess(countIterations(first->loops)) <= kMaxSerialTaps)
    return createMapGenerator(formula);
  return createRowGenerator(formula, device);
}

KernelWriter::KernelWriter(func::FuncOp kernel, exec::ExtentAnalysis &extents,
                           const Formula &formula,
                           const DeviceDescription &device)
    : kernel(kernel), extents(extents), formula(formula), device(device),
      generator(createGenerator(formula, device)),
      groups(min(generator->groups, countIterations(formula.loops))) {
  for (Value argument : kernel.getArguments())
    if (isa<TensorType>(argument.getType()))
      tensors.push_back(argument);
  tensors.push_back(kernel.front().getTerminator()->getOperand(0));
}

/// Puts the arguments that `emitter` has added in their places, and the bound
/// on its loops after them.
void KernelWriter::declare(const ThreadEmitter &emitter) {
  Block &body = function.front();
  size_t added = body.getNumArguments() - tensors.size();
  SmallVector<Type> types(function.getArgumentTypes());
  parameters = emitter.parameters;
  for (const ThreadEmitter::Parameter &parameter : parameters) {
    Value argument = parameter.argument;
    types.push_back(argument.getType());
    argument.replaceAllUsesWith(
        body.addArgument(argument.getType(), argument.getLoc()));
  }
  Builder builder(function);
  types.push_back(builder.getI32Type());
  parameters.push_back({{},
                        generator->loopRounds,
                        body.addArgument(types.back(), function.getLoc())});
  for (Value buffer : emitter.sharedBuffers)
    buffer.replaceAllUsesWith(
        body.addArgument(buffer.getType(), buffer.getLoc()));
  body.eraseArguments(tensors.size(), added);

  function.setFunctionType(builder.getFunctionType(types, {}));
  function->setAttr(
      gpu::GPUFuncOp::getNumWorkgroupAttributionsAttrName(),
      builder.getI64IntegerAttr(std::ssize(emitter.sharedBuffers)));
}

void KernelWriter::write(gpu::GPUModuleOp module) {
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), module.getBody());
  auto types = llvm::map_to_vector(tensors, [](Value tensor) -> Type {
    return MemRefType::get(ShapedType::kDynamic,
                           exec::getStorageType(getElementTypeOrSelf(tensor)));
  });
  function = gpu::GPUFuncOp::create(builder, kernel.getName(),
                                    builder.getFunctionType(types, {}));
  function.setKnownBlockSize({{int32_t(generator->threads), 1, 1}});
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                    builder.getUnitAttr());
  function->setAttr(exec::kFamilyAttr, kernel->getAttr(exec::kFamilyAttr));
  if (std::optional<int64_t> flops = formula.countOperations().getConstant())
    function->setAttr(exec::kFlopsAttr, builder.getI64IntegerAttr(*flops));
  if (tensors.back().getDefiningOp<tensor::InsertSliceOp>())
    function->setAttr(kUpdatesResultAttr, builder.getUnitAttr());

  builder.setInsertionPointToEnd(&function.front());
  if (groups != 0) {
    IRMapping buffers;
    buffers.map(ArrayRef(tensors).drop_back(), function.getArguments());
    ThreadEmitter emitter(builder, formula, extents, buffers,
                          function.getArguments().back(), device,
                          generator->threads);
    Extent group = emitter.emitGroup(generator->groups);
    emitter.when(generator->groups - 1 - group, {}, [&](const Values &) {
      generator->emitGroup(emitter, group);
      return Values();
    });
    declare(emitter);
  }
  gpu::ReturnOp::create(builder);
}

/// The shape of an argument with open extents is on the op that sizes it.
static Value findSized(Value tensor) {
  for (Operation *user : tensor.getUsers())
    if (auto sized = dyn_cast<exec::SizedOp>(user))
      return sized;
  return tensor;
}

void KernelWriter::enqueue(exec::LaunchOp launch) {
  ImplicitLocOpBuilder host(launch.getLoc(), launch);
  IRMapping passed = copyScalars(host, kernel, launch.getArguments());
  auto build = [&](const Extent &extent) {
    return buildExtent(host, host.getLoc(), host.getIndexType(), extent,
                       [&](StringRef symbol) {
                         return passed.lookup(extents.getValue(symbol));
                       });
  };

  Extent span = countIterations(formula.loops);
  for (const Node *reduction : formula.reductions)
    span = max(span, countIterations(reduction->loops));
  Values buffers, bytes, scalars;
  for (Value tensor : tensors) {
    Extent elements = product(extents.getShape(findSized(tensor)));
    span = max(span, elements);
    bytes.push_back(
        build(elements * exec::getStorageBytes(getElementTypeOrSelf(tensor))));
  }
  for (Value argument : launch.getArguments())
    if (isa<exec::BufferType>(argument.getType()))
      buffers.push_back(argument);
  for (const ThreadEmitter::Parameter &parameter : parameters)
    scalars.push_back(
        parameter.source ? toBits(host, passed.lookup(parameter.source), 64)
                         : arith::IndexCastOp::create(host, host.getI64Type(),
                                                      build(parameter.extent)));

  auto name = SymbolRefAttr::get(
      function->getParentOfType<gpu::GPUModuleOp>().getNameAttr(),
      SymbolRefAttr::get(function));
  Value count = build(groups);
  exec::EnqueueOp::create(host, name, count, build(span), buffers, bytes,
                          scalars);
  launch.erase();
}

void GenerateGPUKernelsPass::runOnOperation() {
  ModuleOp module = getOperation();
  DeviceDescription device{subgroupSize, maxThreads, sharedBytes, matrixCores,
                           cores,        unroll,     roundToF16};
  if (!llvm::isPowerOf2_64(subgroupSize) || !llvm::isPowerOf2_64(maxThreads) ||
      maxThreads < kMinThreads || sharedBytes < kMinSharedBytes || cores < 1) {
    emitError(module.getLoc(), "a device needs a core, ")
        << kMinThreads << " threads and " << kMinSharedBytes
        << " bytes for a workgroup, and threads in powers of two";
    return signalPassFailure();
  }
  DenseMap<StringRef, SmallVector<exec::LaunchOp>> launches;
  module.walk([&](exec::LaunchOp launch) {
    launches[launch.getKernel()].push_back(launch);
  });
  if (launches.empty())
    return;

  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto kernels = gpu::GPUModuleOp::create(builder, module.getLoc(), "kernels");
  for (auto kernel :
       llvm::make_early_inc_range(module.getOps<func::FuncOp>())) {
    if (!kernel->hasAttr(exec::kFamilyAttr))
      continue;
    if (kernel.getNumResults() != 1) {
      kernel.emitError("this kernel has been written for another target");
      return signalPassFailure();
    }
    exec::ExtentAnalysis extents(kernel);
    FailureOr<Formula> formula = Formula::build(kernel, extents);
    if (failed(formula))
      return signalPassFailure();
    KernelWriter writer(kernel, extents, *formula, device);
    writer.write(kernels);
    for (exec::LaunchOp launch : launches.lookup(kernel.getName()))
      writer.enqueue(launch);
    kernel.erase();
  }
}

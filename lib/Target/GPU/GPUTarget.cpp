// The passes of the GPU targets, and the parts of their artifacts.

#include "plumb/Target/GPU/GPUTarget.h"

#include "plumb/Codegen/GPU/Passes.h"
#include "plumb/Codegen/Vector/Passes.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Support/Source.h"
#include "plumb/Target/CPU/CPUTarget.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace plumb;

llvm::Expected<std::unique_ptr<Target>>
GPUTarget::create(std::unique_ptr<GPUTarget> target,
                  const TargetOptions &options, ArrayRef<GPUModel> models) {
  target->model = llvm::find_if(models, [&](const GPUModel &known) {
    return options.gpu.empty() || known.name == options.gpu;
  });
  if (target->model == models.end())
    return llvm::createStringError(
        "there is no GPU " + quote(options.gpu) + " for " + options.name +
        "; the GPUs are: " +
        llvm::interleaved(llvm::map_range(models, std::mem_fn(&GPUModel::name)))
            .str());
  target->options = options;
  if (llvm::Error error =
          createCPUTarget({.cpu = options.cpu}).moveInto(target->host))
    return error;
  return target;
}

void GPUTarget::addLayoutPasses(OpPassManager &passes) const {
  // Activations are rounded as a contraction reads them, which takes no kernel.
  if (options.precision != Precision::F32)
    passes.addPass(createNarrowProductsPass(
        {options.precision == Precision::F16, /*weightsOnly=*/true}));
  passes.addPass(createDeferChecksPass());
}

void GPUTarget::addSchedulePasses(OpPassManager &passes) const {
  const codegen::DeviceDescription &device = model->description;
  passes.addPass(createGenerateGPUKernelsPass(
      {device.subgroupSize, device.maxThreads, device.sharedBytes,
       device.matrixCores, device.cores, device.unroll,
       options.precision == Precision::F16}));
  passes.addPass(createPlaceAccessesPass());
  passes.addPass(createCSEPass());
}

int64_t plumb::countSharedBytes(Type memref) {
  auto type = cast<MemRefType>(memref);
  return llvm::alignTo(type.getNumElements() *
                           exec::getStorageBytes(type.getElementType()),
                       kSharedAlignment);
}

static runtime::DeviceKernel describeKernel(gpu::GPUFuncOp function) {
  runtime::DeviceKernel kernel{function.getName().str()};
  for (Type type : function.getArgumentTypes())
    ++(isa<MemRefType>(type) ? kernel.buffers : kernel.scalars);
  kernel.updatesResult = function->hasAttr(kUpdatesResultAttr);
  kernel.threads = function.getKnownBlockSize()->front();
  for (Value buffer : function.getWorkgroupAttributions())
    kernel.sharedBytes += countSharedBytes(buffer.getType());
  function.walk([&](gpu::ShuffleOp shuffle) {
    kernel.subgroupSize = *getConstantIntValue(shuffle.getWidth());
  });
  return kernel;
}

FailureOr<std::string> GPUTarget::emitCode(ModuleOp module,
                                           CodeFormat format) const {
  OwningOpRef<ModuleOp> device = ModuleOp::create(module.getLoc());
  runtime::DeviceProgram program;
  for (auto kernels : llvm::to_vector(module.getOps<gpu::GPUModuleOp>())) {
    kernels->moveBefore(device->getBody(), device->end());
    for (auto function : kernels.getOps<gpu::GPUFuncOp>())
      program.kernels.push_back(describeKernel(function));
  }
  if (format != CodeFormat::Image && format != getKernelFormat())
    return host->emitCode(module, format);

  PassManager passes(module->getName());
  passes.addPass(createExpandMathPass());
  if (!program.kernels.empty() &&
      (failed(passes.run(*device)) ||
       failed(compileKernels(*device, program, format != CodeFormat::Image))))
    return failure();
  if (format != CodeFormat::Image)
    return program.modules.empty() ? "" : std::move(program.modules.front());

  FailureOr<std::string> code = host->emitCode(module, format);
  if (succeeded(code))
    program.appendTo(*code);
  return code;
}

// From the `gpu` dialect to SPIR-V that has been validated.

#include "plumb/Target/Vulkan/VulkanTarget.h"

#include "ToSPIRV.h"
#include "plumb/Codegen/Vector/Passes.h"
#include "plumb/Target/GPU/GPUTarget.h"

#include "mlir/Dialect/Arith/Transforms/Passes.h"

#include <spirv-tools/libspirv.hpp>

using namespace mlir;
using namespace plumb;

static constexpr GPUModel kModels[] = {
    {"portable", {}},
    {"desktop", {32, 512, 48 << 10, /*matrixCores=*/false, 128, 64}},
};

namespace {
class VulkanTarget : public GPUTarget {
  CodeFormat getKernelFormat() const override { return CodeFormat::SPIRV; }
  LogicalResult compileKernels(ModuleOp module, runtime::DeviceProgram &program,
                               bool asOne) const override;
};
} // namespace

static LogicalResult validate(ArrayRef<uint32_t> words, Location loc) {
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_2);
  std::string faults;
  tools.SetMessageConsumer([&](auto, auto, const auto &, const char *message) {
    faults += message;
  });
  if (tools.Validate(words.data(), words.size()))
    return success();
  return emitError(loc, "the SPIR-V is invalid: ") << faults;
}

LogicalResult VulkanTarget::compileKernels(ModuleOp module,
                                           runtime::DeviceProgram &program,
                                           bool asOne) const {
  PassManager passes(module->getName());
  passes.addPass(arith::createArithExpandOpsPass());
  passes.addPass(createEmulateHalfFloatsPass());
  if (failed(passes.run(module)))
    return failure();

  // A driver reads a whole module for each of its kernels.
  SmallVector<gpu::GPUFuncOp> functions;
  module.walk([&](gpu::GPUFuncOp function) { functions.push_back(function); });
  size_t step = asOne ? functions.size() : 1;
  for (size_t first = 0; first < functions.size(); first += step) {
    FailureOr<vulkan::Binary> binary =
        vulkan::convertToSPIRV(ArrayRef(functions).slice(first, step));
    if (failed(binary) ||
        failed(validate(binary->words, functions[first].getLoc())))
      return failure();
    for (runtime::DeviceKernel &kernel :
         MutableArrayRef(program.kernels).slice(first, step)) {
      kernel.module = program.modules.size();
      kernel.features.assign(binary->features.begin(), binary->features.end());
    }
    program.modules.emplace_back(
        runtime::asText(std::as_bytes(std::span(binary->words))));
  }
  return success();
}

llvm::Expected<std::unique_ptr<Target>>
plumb::createVulkanTarget(const TargetOptions &options) {
  return GPUTarget::create(std::make_unique<VulkanTarget>(), options, kModels);
}

// The list of back ends.

#include "plumb/Target/Target.h"

#include "plumb/Support/Source.h"
#include "plumb/Target/CPU/CPUTarget.h"
#include "plumb/Target/CUDA/CUDATarget.h"
#include "plumb/Target/Vulkan/VulkanTarget.h"

#include "llvm/Support/InterleavedRange.h"

namespace plumb {

using Factory =
    llvm::Expected<std::unique_ptr<Target>> (*)(const TargetOptions &);
static constexpr std::pair<llvm::StringLiteral, Factory> kTargets[] = {
    {"cpu", createCPUTarget},
    {"vulkan", createVulkanTarget},
    {"cuda", createCUDATarget},
};

llvm::Expected<std::unique_ptr<Target>>
createTarget(const TargetOptions &options) {
  for (const auto &[name, create] : kTargets)
    if (name == options.name)
      return create(options);
  return llvm::createStringError(
      "there is no target " + quote(options.name) + "; the targets are: " +
      llvm::interleaved(llvm::make_first_range(kTargets)).str());
}

} // namespace plumb

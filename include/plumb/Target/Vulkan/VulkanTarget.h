// SPIR-V for Vulkan 1.2.

#ifndef PLUMB_TARGET_VULKAN_VULKANTARGET_H
#define PLUMB_TARGET_VULKAN_VULKANTARGET_H

#include "plumb/Target/Target.h"

namespace plumb {

/// `options.gpu` is "portable", the default, or "desktop".
llvm::Expected<std::unique_ptr<Target>>
createVulkanTarget(const TargetOptions &options);

} // namespace plumb

#endif // PLUMB_TARGET_VULKAN_VULKANTARGET_H

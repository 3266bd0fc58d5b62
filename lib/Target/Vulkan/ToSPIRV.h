// Converts kernels on flat buffers to SPIR-V.

#ifndef PLUMB_LIB_TARGET_VULKAN_TOSPIRV_H
#define PLUMB_LIB_TARGET_VULKAN_TOSPIRV_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include <set>

namespace plumb::vulkan {

struct Binary {
  llvm::SmallVector<uint32_t, 0> words;
  /// What it needs of a device, by Vulkan's names.
  std::set<std::string> features;
};

/// One module with an entry point for each of `kernels`, whose bodies it takes.
mlir::FailureOr<Binary>
convertToSPIRV(llvm::ArrayRef<mlir::gpu::GPUFuncOp> kernels);

} // namespace plumb::vulkan

#endif // PLUMB_LIB_TARGET_VULKAN_TOSPIRV_H

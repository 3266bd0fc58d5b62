// PTX for NVIDIA's GPUs.

#ifndef PLUMB_TARGET_CUDA_CUDATARGET_H
#define PLUMB_TARGET_CUDA_CUDATARGET_H

#include "plumb/Target/Target.h"

namespace plumb {

/// `options.gpu` is "sm_80", the default, or "sm_90". Later GPUs run both.
llvm::Expected<std::unique_ptr<Target>>
createCUDATarget(const TargetOptions &options);

} // namespace plumb

#endif // PLUMB_TARGET_CUDA_CUDATARGET_H

// All that the generators know about a GPU.

#ifndef PLUMB_CODEGEN_GPU_DEVICEDESCRIPTION_H
#define PLUMB_CODEGEN_GPU_DEVICEDESCRIPTION_H

#include <cstdint>

namespace plumb::codegen {

/// The defaults suit any GPU. The first four decide where kernels can run, and
/// the next two only how fast.
struct DeviceDescription {
  /// At least this many neighbouring threads can exchange values directly.
  int64_t subgroupSize = 4;
  /// For one workgroup.
  int64_t maxThreads = 256;
  int64_t sharedBytes = 32 << 10;
  /// Whether subgroups of 32 multiply 16x16 matrices of `f16` into `f32`.
  bool matrixCores = false;
  /// How many workgroups it takes to give each of the device's cores one.
  int64_t cores = 16;
  /// Longer loops are left for the driver to unroll.
  int64_t unroll = 4;
  /// Whether `f32` operands may be rounded on their way to the matrix cores.
  bool roundToF16 = false;
};

} // namespace plumb::codegen

#endif // PLUMB_CODEGEN_GPU_DEVICEDESCRIPTION_H

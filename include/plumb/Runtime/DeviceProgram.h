// The kernels of an artifact for a GPU. They follow the host's code.

#ifndef PLUMB_RUNTIME_DEVICEPROGRAM_H
#define PLUMB_RUNTIME_DEVICEPROGRAM_H

#include "plumb/Runtime/Buffer.h"

#include <cstdint>
#include <string>
#include <vector>

namespace plumb::runtime {

/// Workgroups come in rows of this many, which every device allows. The last
/// row is whole too, unless it is the only one.
inline constexpr int64_t kGroupsPerRow = 1 << 15;
/// Kernels count in 32 bits, and may go a few tiles past the end.
inline constexpr int64_t kMaxDeviceSpan = (int64_t(1) << 31) - (1 << 26);
/// What every Vulkan device takes as push constants. A kernel with more
/// arguments gets their address instead.
inline constexpr size_t kMaxPushedWords = 16;

/// Its arguments are words of 8 bytes: the buffers' addresses, with the result
/// last, and then the scalars. The last scalar is for the runtime: a bound on
/// the rounds of all loops of one thread.
struct DeviceKernel {
  std::string name;
  /// Which of the program's modules holds it.
  size_t module = 0;
  uint32_t buffers = 0, scalars = 0;
  /// Whether it writes only some of its result, and keeps the rest.
  bool updatesResult = false;

  uint32_t threads = 0, sharedBytes = 0;
  /// How many neighbouring threads it takes to be in one subgroup.
  uint32_t subgroupSize = 1;
  /// What else it needs of the device, as the driver's API names it.
  std::vector<std::string> features;
};

struct DeviceProgram {
  /// SPIR-V, or PTX.
  std::vector<std::string> modules;
  std::vector<DeviceKernel> kernels;

  void appendTo(std::string &code) const;
  /// Throws `Error` unless `code` ends in a program.
  static DeviceProgram readFrom(Bytes code);
};

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_DEVICEPROGRAM_H

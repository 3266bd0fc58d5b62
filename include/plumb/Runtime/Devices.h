// What this machine can run artifacts on.

#ifndef PLUMB_RUNTIME_DEVICES_H
#define PLUMB_RUNTIME_DEVICES_H

#include <string>

namespace plumb::runtime {

/// Whether the kernels of `target` run on a device, and not on the host.
bool isDeviceTarget(std::string_view target);

/// A line for the processor and for each GPU, and for each driver that has
/// none, with the reason.
std::string describeDevices();

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_DEVICES_H

// What this machine can run artifacts on.

#ifndef PLUMB_RUNTIME_DEVICES_H
#define PLUMB_RUNTIME_DEVICES_H

#include <string>

namespace plumb::runtime {

/// A line for the processor and for each GPU, and for each driver that has
/// none, with the reason.
std::string describeDevices();

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_DEVICES_H

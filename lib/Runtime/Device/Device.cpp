// The list of drivers, and what they share.

#include "Device.h"

#include "plumb/Runtime/Machine.h"

#include <algorithm>
#include <dlfcn.h>
#include <map>
#include <unordered_map>

using namespace plumb::runtime;

uint32_t Command::countColumns() const {
  return std::min<uint32_t>(groups, kGroupsPerRow);
}

uint32_t Command::countRows() const {
  return (groups + kGroupsPerRow - 1) / kGroupsPerRow;
}

std::span<const uint64_t> Batch::getArguments(const Command &dispatch) const {
  return std::span(words).subspan(
      dispatch.firstWord, dispatch.kernel->buffers + dispatch.kernel->scalars);
}

std::vector<std::vector<size_t>> Batch::findPredecessors() const {
  struct History {
    std::optional<size_t> writer;
    std::vector<size_t> readers;
  };
  std::unordered_map<uint64_t, History> histories;
  std::vector<std::vector<size_t>> all;
  for (const Command &command : commands) {
    size_t self = all.size();
    std::vector<size_t> &before = all.emplace_back();
    std::vector<uint64_t> addresses;
    if (command.kernel)
      addresses.assign(&words[command.firstWord],
                       &words[command.firstWord] + command.kernel->buffers);
    else
      addresses = {command.from.address(), command.to.address()};

    for (uint64_t address : addresses) {
      History &history = histories[address];
      if (history.writer)
        before.push_back(*history.writer);
      history.readers.push_back(self);
    }
    History &written = histories[addresses.back()];
    before.insert(before.end(), written.readers.begin(), written.readers.end());
    written = {self, {}};

    std::erase(before, self);
    std::sort(before.begin(), before.end());
    before.erase(std::unique(before.begin(), before.end()), before.end());
  }
  return all;
}

Error Device::outOfMemory(size_t bytes) const {
  return Error::input("out of memory: the device '", name, "' has no room",
                      bytes ? concat(" for a block of ", bytes, " bytes") : "");
}

Error Device::lost(std::string_view reason) const {
  return Error::input("the device '", name, "' was lost (", reason,
                      "); start the program again");
}

Library::Library(const char *name)
    : name(name), handle(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
  if (!handle)
    throw Error::input(name, " is not installed");
}

void *Library::findSymbol(const char *symbol) const {
  if (void *address = dlsym(handle, symbol))
    return address;
  throw Error::input(name, " is too old: it lacks ", symbol);
}

static const auto &getDrivers() {
  static const std::map<std::string_view, std::unique_ptr<Driver> (*)()>
      drivers = {{"cuda", loadCUDA}, {"vulkan", loadVulkan}};
  return drivers;
}

bool plumb::runtime::isDeviceTarget(std::string_view target) {
  return getDrivers().contains(target);
}

static std::vector<DeviceInfo> requireDevices(Driver &driver) {
  std::vector<DeviceInfo> devices = driver.listDevices();
  if (devices.empty())
    throw Error::input("the driver finds no device");
  return devices;
}

OpenDevice plumb::runtime::openDevice(std::string_view target) {
  std::unique_ptr<Driver> driver;
  size_t count = 0;
  try {
    driver = getDrivers().at(target)();
    count = requireDevices(*driver).size();
  } catch (const Error &error) {
    throw Error::input("there is no ", target, " device: ", error.what(),
                       "; see `plumb devices`, or compile with --target=cpu");
  }
  const char *wanted = std::getenv("PLUMB_DEVICE");
  for (size_t index = 0; index < count; ++index)
    if (!wanted || wanted == std::to_string(index)) {
      std::unique_ptr<Device> device = driver->open(index);
      return {std::move(driver), std::move(device)};
    }
  throw Error::usage("PLUMB_DEVICE is '", wanted, "', but the last ", target,
                     " device is number ", count - 1, "; see `plumb devices`");
}

std::string plumb::runtime::describeDevices() {
  std::string text =
      concat("cpu: ", hostArchitecture(), ", ", defaultThreadCount(),
             defaultThreadCount() == 1 ? " thread\n" : " threads\n");
  for (const auto &[target, load] : getDrivers()) {
    try {
      size_t index = 0;
      for (const DeviceInfo &device : requireDevices(*load()))
        text += concat(target, " ", index++, ": ", device.name, " (",
                       device.details, ")\n");
    } catch (const Error &error) {
      text += concat(target, ": none; ", error.what(), "\n");
    }
  }
  return text;
}

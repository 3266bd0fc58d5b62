// What the runtime needs from a GPU's driver. Every failure throws `Error`.

#ifndef PLUMB_LIB_RUNTIME_DEVICE_DEVICE_H
#define PLUMB_LIB_RUNTIME_DEVICE_DEVICE_H

#include "plumb/Runtime/DeviceProgram.h"
#include "plumb/Runtime/Devices.h"
#include "plumb/Runtime/Error.h"

#include <optional>

namespace plumb::runtime {

/// Must not outlive its device.
struct DeviceMemory {
  enum class Kind : uint8_t {
    /// Where kernels work.
    Local,
    /// Host memory that the device can copy to and from.
    Staging
  };
  virtual ~DeviceMemory() = default;

  size_t size = 0;
  /// As kernels see it.
  uint64_t address = 0;
  /// As the host sees it; null for local memory.
  std::byte *data = nullptr;
};

struct Place {
  const DeviceMemory *memory = nullptr;
  size_t offset = 0;

  uint64_t address() const { return memory->address + offset; }
  std::byte *data() const { return memory->data + offset; }
  bool operator==(const Place &) const = default;
};

/// A dispatch, or a copy if it has no kernel.
struct Command {
  const DeviceKernel *kernel = nullptr;
  uint32_t groups = 0;
  /// Where the kernel's arguments start among the batch's words.
  size_t firstWord = 0;
  Place from, to;
  size_t bytes = 0;

  uint32_t countColumns() const;
  uint32_t countRows() const;
  bool operator==(const Command &) const = default;
};

/// All that the device does between two waits of the host.
struct Batch {
  std::vector<Command> commands;
  std::vector<uint64_t> words;

  std::span<const uint64_t> getArguments(const Command &dispatch) const;
  /// For each command, the earlier ones that it must wait for, in order.
  /// Tensors overlap only if they start at the same address.
  std::vector<std::vector<size_t>> findPredecessors() const;
  bool operator==(const Batch &) const = default;
};

/// A batch in the driver's own form. It must not outlive the batch, the memory
/// that this names, or the device.
class Recording {
public:
  virtual ~Recording() = default;
  /// Returns when all commands are done.
  virtual void run() = 0;
};

/// Serves one thread at a time.
class Device {
public:
  virtual ~Device() = default;

  /// What `kernel` needs and this device lacks, if anything.
  virtual std::optional<std::string>
  findLack(const DeviceKernel &kernel) const = 0;
  /// Called once. `program` must outlive the device.
  virtual void load(const DeviceProgram &program) = 0;
  /// `bytes` must not be 0.
  virtual std::unique_ptr<DeviceMemory> allocate(DeviceMemory::Kind kind,
                                                 size_t bytes) = 0;
  virtual std::unique_ptr<Recording> record(const Batch &batch) = 0;

  /// The errors that all drivers have, in one wording.
  Error outOfMemory(size_t bytes) const;
  Error lost(std::string_view reason) const;

  std::string name;
  /// How many rounds of loops the device gives one thread.
  uint64_t maxLoopRounds = UINT64_MAX;
};

struct DeviceInfo {
  std::string name;
  std::string details;
};

class Driver {
public:
  virtual ~Driver() = default;
  /// The likeliest to be fast comes first.
  virtual std::vector<DeviceInfo> listDevices() = 0;
  /// The device must not outlive the driver.
  virtual std::unique_ptr<Device> open(size_t index) = 0;
};

/// These throw if the driver is missing, with the reason alone.
std::unique_ptr<Driver> loadVulkan();
std::unique_ptr<Driver> loadCUDA();

/// A shared library that stays loaded: drivers leave threads behind.
class Library {
public:
  explicit Library(const char *name);

  template <typename Function>
  void find(Function *&function, const char *symbol) const {
    function = reinterpret_cast<Function *>(findSymbol(symbol));
  }

private:
  void *findSymbol(const char *symbol) const;

  const char *name;
  void *handle;
};

struct OpenDevice {
  std::unique_ptr<Driver> driver;
  std::unique_ptr<Device> device;
};

/// The first device for `target`, or the one that $PLUMB_DEVICE numbers.
OpenDevice openDevice(std::string_view target);

} // namespace plumb::runtime

#endif // PLUMB_LIB_RUNTIME_DEVICE_DEVICE_H

// Runs PTX through the CUDA driver's API, which needs no toolkit.

#include "Device.h"

#include <array>

using namespace plumb::runtime;

namespace {
// The part of the driver's interface that is used here.
using Status = int;
using Handle = void *;
constexpr Status outOfMemoryStatus = 2, noDeviceStatus = 100;
/// After an error from here on, the context can run nothing more.
constexpr Status firstFatalStatus = 700;
enum Attribute : uint8_t {
  Multiprocessors = 16,
  Major = 75,
  Minor = 76,
  MaxSharedBytes = 97
};
constexpr int maxDynamicSharedAttribute = 8;
constexpr unsigned nonBlockingStream = 1;
constexpr int unifiedMemory = 4;

struct KernelNode {
  Handle function;
  std::array<unsigned, 3> grid, block;
  unsigned sharedBytes;
  void **arguments, **extra;
};

struct CopyNode {
  struct Side {
    size_t x, y, z, level;
    int memoryType;
    void *host;
    uint64_t address;
    Handle array, reserved;
    size_t pitch, height;
  } from, to;
  size_t bytes, height, depth;
};

struct API {
  API();
  std::string describe(Status status) const;

  Status (*init)(unsigned);
  Status (*getErrorString)(Status, const char **);
  Status (*countDevices)(int *);
  Status (*getName)(char *, int, int);
  Status (*getMemory)(size_t *, int);
  Status (*getAttribute)(int *, int, int);
  Status (*retainContext)(Handle *, int);
  Status (*releaseContext)(int);
  Status (*pushContext)(Handle);
  Status (*popContext)(Handle *);
  Status (*createStream)(Handle *, unsigned);
  Status (*destroyStream)(Handle);
  Status (*synchronize)(Handle);
  Status (*loadModule)(Handle *, const void *);
  Status (*unloadModule)(Handle);
  Status (*getFunction)(Handle *, Handle, const char *);
  Status (*setFunctionAttribute)(Handle, int, int);
  Status (*allocate)(uint64_t *, size_t);
  Status (*free)(uint64_t);
  Status (*allocateHost)(void **, size_t);
  Status (*freeHost)(void *);
  Status (*copy)(uint64_t, uint64_t, size_t, Handle);
  Status (*launch)(Handle, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned, unsigned, Handle, void **, void **);
  Status (*createGraph)(Handle *, unsigned);
  Status (*destroyGraph)(Handle);
  Status (*addKernel)(Handle *, Handle, const Handle *, size_t,
                      const KernelNode *);
  Status (*addCopy)(Handle *, Handle, const Handle *, size_t, const CopyNode *,
                    Handle);
  Status (*instantiate)(Handle *, Handle, unsigned long long);
  Status (*destroyInstance)(Handle);
  Status (*launchGraph)(Handle, Handle);
};

class CUDADevice : public Device {
public:
  CUDADevice(const API &api, int ordinal);
  ~CUDADevice() override;

  std::optional<std::string>
  findLack(const DeviceKernel &kernel) const override;
  void load(const DeviceProgram &program) override;
  std::unique_ptr<DeviceMemory> allocate(DeviceMemory::Kind kind,
                                         size_t bytes) override;
  std::unique_ptr<Recording> record(const Batch &batch) override;

  void check(Status status, size_t bytes = 0) const;

  const API &api;
  int ordinal;
  Handle context = nullptr, stream = nullptr;
  std::vector<Handle> modules, functions;
  const DeviceKernel *firstKernel = nullptr;
};

/// Makes the device's context current, and gives the thread its own one back.
struct Current {
  explicit Current(const CUDADevice &device) : api(device.api) {
    api.pushContext(device.context);
  }
  ~Current() {
    Handle context = nullptr;
    api.popContext(&context);
  }
  const API &api;
};

struct CUDAMemory : DeviceMemory {
  explicit CUDAMemory(const CUDADevice &device) : device(device) {}
  ~CUDAMemory() override {
    Current current(device);
    if (data)
      device.api.freeHost(data);
    else if (address)
      device.api.free(address);
  }
  const CUDADevice &device;
};

class CUDARecording : public Recording {
public:
  CUDARecording(const CUDADevice &device, const Batch &batch)
      : device(device), api(device.api), batch(batch) {}
  ~CUDARecording() override;
  void run() override;

private:
  KernelNode describe(const Command &dispatch);
  void launchEach();
  void buildGraph();

  const CUDADevice &device;
  const API &api;
  const Batch &batch;
  std::vector<void *> arguments;
  bool hasRun = false;
  Handle instance = nullptr;
};

class CUDADriver : public Driver {
public:
  std::vector<DeviceInfo> listDevices() override;
  std::unique_ptr<Device> open(size_t index) override {
    auto device = std::make_unique<CUDADevice>(api, int(index));
    device->name = listDevices()[index].name;
    device->check(api.retainContext(&device->context, int(index)));
    return device;
  }

private:
  API api;
};
} // namespace

API::API() {
  Library library("libcuda.so.1");
  library.find(init, "cuInit");
  library.find(getErrorString, "cuGetErrorString");
  library.find(countDevices, "cuDeviceGetCount");
  library.find(getName, "cuDeviceGetName");
  library.find(getMemory, "cuDeviceTotalMem_v2");
  library.find(getAttribute, "cuDeviceGetAttribute");
  library.find(retainContext, "cuDevicePrimaryCtxRetain");
  library.find(releaseContext, "cuDevicePrimaryCtxRelease_v2");
  library.find(pushContext, "cuCtxPushCurrent_v2");
  library.find(popContext, "cuCtxPopCurrent_v2");
  library.find(createStream, "cuStreamCreate");
  library.find(destroyStream, "cuStreamDestroy_v2");
  library.find(synchronize, "cuStreamSynchronize");
  library.find(loadModule, "cuModuleLoadData");
  library.find(unloadModule, "cuModuleUnload");
  library.find(getFunction, "cuModuleGetFunction");
  library.find(setFunctionAttribute, "cuFuncSetAttribute");
  library.find(allocate, "cuMemAlloc_v2");
  library.find(free, "cuMemFree_v2");
  library.find(allocateHost, "cuMemAllocHost_v2");
  library.find(freeHost, "cuMemFreeHost");
  library.find(copy, "cuMemcpyAsync");
  library.find(launch, "cuLaunchKernel");
  library.find(createGraph, "cuGraphCreate");
  library.find(destroyGraph, "cuGraphDestroy");
  library.find(addKernel, "cuGraphAddKernelNode");
  library.find(addCopy, "cuGraphAddMemcpyNode");
  library.find(instantiate, "cuGraphInstantiateWithFlags");
  library.find(destroyInstance, "cuGraphExecDestroy");
  library.find(launchGraph, "cuGraphLaunch");
  if (Status status = init(0); status && status != noDeviceStatus)
    throw Error::input("the driver does not start: ", describe(status));
}

std::string API::describe(Status status) const {
  const char *text = nullptr;
  getErrorString(status, &text);
  return text ? text : concat("error ", status);
}

static int getAttribute(const API &api, Attribute attribute, int ordinal) {
  int value = 0;
  api.getAttribute(&value, attribute, ordinal);
  return value;
}

static int getCapability(const API &api, int ordinal) {
  return 10 * getAttribute(api, Major, ordinal) +
         getAttribute(api, Minor, ordinal);
}

std::vector<DeviceInfo> CUDADriver::listDevices() {
  std::vector<DeviceInfo> devices;
  int count = 0;
  api.countDevices(&count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    std::array<char, 256> name{};
    size_t bytes = 0;
    api.getName(name.data(), name.size() - 1, ordinal);
    api.getMemory(&bytes, ordinal);
    devices.push_back(
        {name.data(), concat("sm_", getCapability(api, ordinal), ", ",
                             getAttribute(api, Multiprocessors, ordinal),
                             " multiprocessors, ", bytes >> 20, " MiB")});
  }
  return devices;
}

CUDADevice::CUDADevice(const API &api, int ordinal)
    : api(api), ordinal(ordinal) {}

CUDADevice::~CUDADevice() {
  if (!context)
    return;
  {
    Current current(*this);
    for (Handle module : modules)
      api.unloadModule(module);
    if (stream)
      api.destroyStream(stream);
  }
  api.releaseContext(ordinal);
}

void CUDADevice::check(Status status, size_t bytes) const {
  if (status == outOfMemoryStatus)
    throw outOfMemory(bytes);
  if (status >= firstFatalStatus)
    throw lost(api.describe(status));
  if (status != 0)
    throw Error::input("the driver of '", name,
                       "' failed: ", api.describe(status));
}

std::optional<std::string>
CUDADevice::findLack(const DeviceKernel &kernel) const {
  for (const std::string &feature : kernel.features)
    if (!feature.starts_with("sm_") ||
        std::atoi(&feature[3]) > getCapability(api, ordinal))
      return feature;
  if (int64_t(kernel.sharedBytes) > getAttribute(api, MaxSharedBytes, ordinal))
    return concat(kernel.sharedBytes, " bytes of workgroup memory");
  return std::nullopt;
}

void CUDADevice::load(const DeviceProgram &program) {
  Current current(*this);
  check(api.createStream(&stream, nonBlockingStream));
  for (const std::string &ptx : program.modules) {
    Handle module = nullptr;
    check(api.loadModule(&module, ptx.c_str()));
    modules.push_back(module);
  }
  firstKernel = program.kernels.data();
  for (const DeviceKernel &kernel : program.kernels) {
    Handle &function = functions.emplace_back();
    check(api.getFunction(&function, modules[kernel.module],
                          kernel.name.c_str()));
    check(api.setFunctionAttribute(function, maxDynamicSharedAttribute,
                                   int(kernel.sharedBytes)));
  }
}

std::unique_ptr<DeviceMemory> CUDADevice::allocate(DeviceMemory::Kind kind,
                                                   size_t bytes) {
  Current current(*this);
  auto memory = std::make_unique<CUDAMemory>(*this);
  memory->size = bytes;
  if (kind == DeviceMemory::Kind::Local) {
    check(api.allocate(&memory->address, bytes), bytes);
    return memory;
  }
  void *data = nullptr;
  check(api.allocateHost(&data, bytes), bytes);
  memory->data = static_cast<std::byte *>(data);
  memory->address = reinterpret_cast<uintptr_t>(data);
  return memory;
}

std::unique_ptr<Recording> CUDADevice::record(const Batch &batch) {
  return std::make_unique<CUDARecording>(*this, batch);
}

CUDARecording::~CUDARecording() {
  Current current(device);
  if (instance)
    api.destroyInstance(instance);
}

/// Valid until the next call.
KernelNode CUDARecording::describe(const Command &dispatch) {
  arguments.clear();
  for (const uint64_t &word : batch.getArguments(dispatch))
    arguments.push_back(const_cast<uint64_t *>(&word));
  return {device.functions[dispatch.kernel - device.firstKernel],
          {dispatch.countColumns(), dispatch.countRows(), 1},
          {dispatch.kernel->threads, 1, 1},
          dispatch.kernel->sharedBytes,
          arguments.data()};
}

void CUDARecording::launchEach() {
  for (const Command &command : batch.commands) {
    if (!command.kernel) {
      device.check(api.copy(command.to.address(), command.from.address(),
                            command.bytes, device.stream));
      continue;
    }
    KernelNode node = describe(command);
    device.check(api.launch(node.function, node.grid[0], node.grid[1], 1,
                            node.block[0], 1, 1, node.sharedBytes,
                            device.stream, node.arguments, nullptr));
  }
}

void CUDARecording::buildGraph() {
  Handle graph = nullptr;
  device.check(api.createGraph(&graph, 0));
  std::unique_ptr<void, Status (*)(Handle)> owner(graph, api.destroyGraph);
  std::vector<Handle> nodes;
  for (const std::vector<size_t> &predecessors : batch.findPredecessors()) {
    const Command &command = batch.commands[nodes.size()];
    std::vector<Handle> before;
    for (size_t predecessor : predecessors)
      before.push_back(nodes[predecessor]);
    Handle &node = nodes.emplace_back();
    if (command.kernel) {
      KernelNode kernel = describe(command);
      device.check(
          api.addKernel(&node, graph, before.data(), before.size(), &kernel));
      continue;
    }
    auto locate = [&](const Place &place) {
      return CopyNode::Side{.memoryType = unifiedMemory,
                            .address = place.address(),
                            .pitch = command.bytes,
                            .height = 1};
    };
    CopyNode copy{locate(command.from), locate(command.to), command.bytes, 1,
                  1};
    device.check(api.addCopy(&node, graph, before.data(), before.size(), &copy,
                             device.context));
  }
  device.check(api.instantiate(&instance, graph, 0));
}

void CUDARecording::run() {
  Current current(device);
  // A graph takes longer to build than to launch its parts once.
  if (!std::exchange(hasRun, true)) {
    launchEach();
  } else {
    if (!instance)
      buildGraph();
    device.check(api.launchGraph(instance, device.stream));
  }
  device.check(api.synchronize(device.stream));
}

std::unique_ptr<Driver> plumb::runtime::loadCUDA() {
  return std::make_unique<CUDADriver>();
}

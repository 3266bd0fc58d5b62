// Runs SPIR-V through Vulkan 1.2.
//
// Kernels get their buffers by address, as push constants. So there are no
// descriptors, and the limits on their number and range do not apply.

#include "Device.h"

#include <algorithm>
#include <cstring>
#include <map>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

using namespace plumb::runtime;

// clang-format off
#define PLUMB_VULKAN_FUNCTIONS(X)                                              \
  X(AllocateCommandBuffers) X(AllocateMemory) X(BeginCommandBuffer)            \
  X(BindBufferMemory) X(CmdBindPipeline) X(CmdCopyBuffer) X(CmdDispatch)       \
  X(CmdPipelineBarrier) X(CmdPushConstants) X(CreateBuffer)                    \
  X(CreateCommandPool) X(CreateComputePipelines) X(CreateDevice)               \
  X(CreateFence) X(CreateInstance) X(CreatePipelineLayout)                     \
  X(CreateShaderModule) X(DestroyBuffer) X(DestroyCommandPool)                 \
  X(DestroyDevice) X(DestroyFence) X(DestroyInstance) X(DestroyPipeline)       \
  X(DestroyPipelineLayout) X(DestroyShaderModule) X(EndCommandBuffer)          \
  X(EnumeratePhysicalDevices) X(FreeCommandBuffers) X(FreeMemory)              \
  X(GetBufferDeviceAddress) X(GetBufferMemoryRequirements) X(GetDeviceQueue)   \
  X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceMemoryProperties)           \
  X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2)               \
  X(GetPhysicalDeviceQueueFamilyProperties) X(MapMemory) X(QueueSubmit)        \
  X(ResetFences) X(WaitForFences)
// clang-format on

namespace {
struct API {
  API() {
    Library library("libvulkan.so.1");
#define PLUMB_FIND(name) library.find(vk##name, "vk" #name);
    PLUMB_VULKAN_FUNCTIONS(PLUMB_FIND)
  }
#define PLUMB_DECLARE(name) PFN_vk##name vk##name;
  PLUMB_VULKAN_FUNCTIONS(PLUMB_DECLARE)
};

/// All that a physical device says about itself.
struct Abilities {
  Abilities(const API &api, VkPhysicalDevice device);
  Abilities(const Abilities &) = delete;

  VkPhysicalDeviceVulkan12Features features12{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan11Features features11{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &features12};
  VkPhysicalDeviceFeatures2 features10{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features11};
  VkPhysicalDeviceVulkan12Properties properties12{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties properties11{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &properties12};
  VkPhysicalDeviceProperties2 properties10{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &properties11};
  VkPhysicalDeviceMemoryProperties memory;

  struct Feature {
    VkBool32 isPresent;
    /// For a message.
    const char *meaning;
  };
  /// Those that a kernel may ask for.
  std::map<std::string_view, Feature> optional;
};

class VulkanDevice : public Device {
public:
  VulkanDevice(const API &api, VkPhysicalDevice physical)
      : api(api), physical(physical), abilities(api, physical) {
    name = abilities.properties10.properties.deviceName;
    // It leaves every loop after 65,535 rounds, with no error. The rest is room
    // for the loops of a remainder.
    if (abilities.properties12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE)
      maxLoopRounds = 60000;
  }
  ~VulkanDevice() override;

  std::optional<std::string>
  findLack(const DeviceKernel &kernel) const override;
  void load(const DeviceProgram &program) override;
  std::unique_ptr<DeviceMemory> allocate(DeviceMemory::Kind kind,
                                         size_t bytes) override;
  std::unique_ptr<Recording> record(const Batch &batch) override;

  void check(VkResult result, size_t bytes = 0) const;
  void connect();
  uint32_t findMemoryType(DeviceMemory::Kind kind, uint32_t allowed) const;
  /// Compiles it at its first use, since some branches never run.
  VkPipeline getPipeline(const DeviceKernel &kernel);

  const API &api;
  VkPhysicalDevice physical;
  Abilities abilities;
  const DeviceProgram *program = nullptr;
  VkDevice device{};
  VkQueue queue{};
  VkCommandPool commands{};
  VkFence fence{};
  VkPipelineLayout layout{};
  std::map<const DeviceKernel *, VkPipeline> pipelines;
};

struct VulkanMemory : DeviceMemory {
  explicit VulkanMemory(const VulkanDevice &owner) : owner(owner) {}
  ~VulkanMemory() override {
    owner.api.vkDestroyBuffer(owner.device, buffer, nullptr);
    owner.api.vkFreeMemory(owner.device, memory, nullptr);
  }
  const VulkanDevice &owner;
  VkBuffer buffer{};
  VkDeviceMemory memory{};
};

class VulkanRecording : public Recording {
public:
  explicit VulkanRecording(VulkanDevice &owner)
      : owner(owner), api(owner.api) {}
  ~VulkanRecording() override {
    api.vkFreeCommandBuffers(owner.device, owner.commands, 1, &buffer);
  }
  void record(const Batch &batch);
  void run() override;

private:
  void addBarrier(VkPipelineStageFlags stages, VkAccessFlags access);
  void addDispatch(const Batch &batch, const Command &dispatch);

  VulkanDevice &owner;
  const API &api;
  VkCommandBuffer buffer{};
  /// The batch's words, if some kernel has too many to push.
  std::unique_ptr<DeviceMemory> words;
};

class VulkanDriver : public Driver {
public:
  VulkanDriver();
  ~VulkanDriver() override { api.vkDestroyInstance(instance, nullptr); }

  std::vector<DeviceInfo> listDevices() override;
  std::unique_ptr<Device> open(size_t index) override {
    auto device = std::make_unique<VulkanDevice>(api, devices[index]);
    device->connect();
    return device;
  }

private:
  API api;
  VkInstance instance{};
  std::vector<VkPhysicalDevice> devices;
};
} // namespace

//===----------------------------------------------------------------------===//
// Finding devices
//===----------------------------------------------------------------------===//

Abilities::Abilities(const API &api, VkPhysicalDevice device) {
  api.vkGetPhysicalDeviceFeatures2(device, &features10);
  api.vkGetPhysicalDeviceProperties2(device, &properties10);
  api.vkGetPhysicalDeviceMemoryProperties(device, &memory);
#define PLUMB_FEATURE(owner, name, meaning)                                    \
  {                                                                            \
    #name, { (owner).name, meaning }                                           \
  }
  optional = {
      PLUMB_FEATURE(features12, shaderInt8, "booleans and 8-bit integers"),
      PLUMB_FEATURE(features10.features, shaderInt16, "16-bit integers"),
      PLUMB_FEATURE(features10.features, shaderInt64, "64-bit integers"),
      PLUMB_FEATURE(features12, shaderFloat16, "16-bit floats"),
      PLUMB_FEATURE(features10.features, shaderFloat64, "64-bit floats"),
      PLUMB_FEATURE(features12, storageBuffer8BitAccess,
                    "tensors of booleans and 8-bit integers"),
      PLUMB_FEATURE(features11, storageBuffer16BitAccess,
                    "tensors of 16-bit elements"),
      PLUMB_FEATURE(properties12, shaderRoundingModeRTEFloat16,
                    "16-bit floats that round to the nearest"),
      PLUMB_FEATURE(properties12, shaderSignedZeroInfNanPreserveFloat16,
                    "NaN and infinity in 16-bit floats"),
      PLUMB_FEATURE(properties12, shaderSignedZeroInfNanPreserveFloat32,
                    "NaN and infinity in 32-bit floats"),
      PLUMB_FEATURE(properties12, shaderSignedZeroInfNanPreserveFloat64,
                    "NaN and infinity in 64-bit floats")};
}

VulkanDriver::VulkanDriver() {
  VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                .pEngineName = "Plumb",
                                .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  if (VkResult result = api.vkCreateInstance(&info, nullptr, &instance))
    throw Error::input(result == VK_ERROR_INCOMPATIBLE_DRIVER
                           ? "no driver is installed"
                           : concat("Vulkan does not start: error ", result));
  uint32_t count = 0;
  api.vkEnumeratePhysicalDevices(instance, &count, nullptr);
  devices.resize(count);
  if (api.vkEnumeratePhysicalDevices(instance, &count, devices.data()) < 0)
    devices.clear();

  auto describe = [&](VkPhysicalDevice device) {
    VkPhysicalDeviceProperties properties;
    api.vkGetPhysicalDeviceProperties(device, &properties);
    return properties;
  };
  std::erase_if(devices, [&](VkPhysicalDevice device) {
    return describe(device).apiVersion < VK_API_VERSION_1_2;
  });
  auto rank = [&](VkPhysicalDevice device) {
    VkPhysicalDeviceType type = describe(device).deviceType;
    return std::pair(type != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                     type == VK_PHYSICAL_DEVICE_TYPE_CPU);
  };
  std::multimap<std::pair<bool, bool>, VkPhysicalDevice> ranked;
  for (VkPhysicalDevice device : std::exchange(devices, {}))
    ranked.emplace(rank(device), device);
  for (auto [unused, device] : ranked)
    devices.push_back(device);
}

std::vector<DeviceInfo> VulkanDriver::listDevices() {
  std::vector<DeviceInfo> infos;
  for (VkPhysicalDevice device : devices) {
    Abilities abilities(api, device);
    const VkPhysicalDeviceProperties &basics =
        abilities.properties10.properties;
    VkDeviceSize bytes = 0;
    for (const VkMemoryHeap &heap : std::span(abilities.memory.memoryHeaps,
                                              abilities.memory.memoryHeapCount))
      if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
        bytes = std::max(bytes, heap.size);
    std::string details =
        concat("Vulkan ", VK_API_VERSION_MAJOR(basics.apiVersion), ".",
               VK_API_VERSION_MINOR(basics.apiVersion), ", subgroups of ",
               abilities.properties11.subgroupSize, ", ", bytes >> 20, " MiB");
    for (const auto &[feature, state] : abilities.optional)
      if (!state.isPresent)
        details += concat(", no ", feature);
    infos.push_back({basics.deviceName, details});
  }
  return infos;
}

//===----------------------------------------------------------------------===//
// A device
//===----------------------------------------------------------------------===//

void VulkanDevice::check(VkResult result, size_t bytes) const {
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
      result == VK_ERROR_OUT_OF_HOST_MEMORY)
    throw outOfMemory(bytes);
  if (result == VK_ERROR_DEVICE_LOST)
    throw lost("a fault, a reset, or a kernel that ran too long");
  if (result != VK_SUCCESS)
    throw Error::input("the driver of '", name, "' failed: error ", result);
}

void VulkanDevice::connect() {
  uint32_t count = 0;
  api.vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  api.vkGetPhysicalDeviceQueueFamilyProperties(physical, &count,
                                               families.data());
  uint32_t family = 0;
  while (family < count &&
         !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
    ++family;
  if (family == count || !abilities.features12.bufferDeviceAddress)
    throw Error::input("the device '", name,
                       "' lacks a compute queue, or bufferDeviceAddress");

  // Robust access is the one feature that slows down kernels that ignore it.
  abilities.features10.features.robustBufferAccess = VK_FALSE;
  float priority = 1;
  VkDeviceQueueCreateInfo queueInfo{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
      .queueFamilyIndex = family,
      .queueCount = 1,
      .pQueuePriorities = &priority};
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .pNext = &abilities.features10,
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queueInfo};
  check(api.vkCreateDevice(physical, &info, nullptr, &device));
  api.vkGetDeviceQueue(device, family, 0, &queue);

  VkCommandPoolCreateInfo poolInfo{
      .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
      .queueFamilyIndex = family};
  check(api.vkCreateCommandPool(device, &poolInfo, nullptr, &commands));
  VkFenceCreateInfo fenceInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  check(api.vkCreateFence(device, &fenceInfo, nullptr, &fence));
  VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                            kMaxPushedWords * sizeof(uint64_t)};
  VkPipelineLayoutCreateInfo layoutInfo{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .pushConstantRangeCount = 1,
      .pPushConstantRanges = &range};
  check(api.vkCreatePipelineLayout(device, &layoutInfo, nullptr, &layout));
}

VulkanDevice::~VulkanDevice() {
  if (!device)
    return;
  for (auto [kernel, pipeline] : pipelines)
    api.vkDestroyPipeline(device, pipeline, nullptr);
  api.vkDestroyPipelineLayout(device, layout, nullptr);
  api.vkDestroyFence(device, fence, nullptr);
  api.vkDestroyCommandPool(device, commands, nullptr);
  api.vkDestroyDevice(device, nullptr);
}

std::optional<std::string>
VulkanDevice::findLack(const DeviceKernel &kernel) const {
  for (const std::string &feature : kernel.features) {
    auto known = abilities.optional.find(feature);
    if (known == abilities.optional.end())
      return feature;
    if (!known->second.isPresent)
      return concat(known->second.meaning, " (", feature, ")");
  }
  const VkPhysicalDeviceLimits &limits =
      abilities.properties10.properties.limits;
  if (kernel.threads > std::min(limits.maxComputeWorkGroupInvocations,
                                limits.maxComputeWorkGroupSize[0]))
    return concat("workgroups of ", kernel.threads, " threads");
  if (kernel.sharedBytes > limits.maxComputeSharedMemorySize)
    return concat(kernel.sharedBytes, " bytes of workgroup memory");
  if (kernel.subgroupSize > 1 &&
      (kernel.subgroupSize > abilities.properties11.subgroupSize ||
       !(abilities.properties11.subgroupSupportedOperations &
         VK_SUBGROUP_FEATURE_SHUFFLE_BIT)))
    return concat("shuffles in subgroups of ", kernel.subgroupSize);
  return std::nullopt;
}

void VulkanDevice::load(const DeviceProgram &loaded) { program = &loaded; }

VkPipeline VulkanDevice::getPipeline(const DeviceKernel &kernel) {
  VkPipeline &pipeline = pipelines[&kernel];
  if (pipeline)
    return pipeline;
  const std::string &code = program->modules[kernel.module];
  VkShaderModuleCreateInfo moduleInfo{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
      .codeSize = code.size(),
      .pCode = reinterpret_cast<const uint32_t *>(code.data())};
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = kernel.name.c_str()},
      .layout = layout};
  check(api.vkCreateShaderModule(device, &moduleInfo, nullptr,
                                 &info.stage.module));
  VkResult result =
      api.vkCreateComputePipelines(device, {}, 1, &info, nullptr, &pipeline);
  api.vkDestroyShaderModule(device, info.stage.module, nullptr);
  check(result);
  return pipeline;
}

uint32_t VulkanDevice::findMemoryType(DeviceMemory::Kind kind,
                                      uint32_t allowed) const {
  VkMemoryPropertyFlags needed = 0,
                        wanted = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  if (kind == DeviceMemory::Kind::Staging) {
    needed = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
             VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    wanted = needed | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  }
  for (VkMemoryPropertyFlags flags : {wanted, needed})
    for (uint32_t type = 0; type < abilities.memory.memoryTypeCount; ++type)
      if ((allowed >> type & 1) &&
          (abilities.memory.memoryTypes[type].propertyFlags & flags) == flags)
        return type;
  throw Error::input("the device '", name, "' has no memory for buffers");
}

std::unique_ptr<DeviceMemory> VulkanDevice::allocate(DeviceMemory::Kind kind,
                                                     size_t bytes) {
  if (bytes > abilities.properties11.maxMemoryAllocationSize)
    throw outOfMemory(bytes);
  auto block = std::make_unique<VulkanMemory>(*this);
  block->size = bytes;
  VkBufferCreateInfo bufferInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = bytes,
                                .usage =
                                    VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                    VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                    VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  check(api.vkCreateBuffer(device, &bufferInfo, nullptr, &block->buffer),
        bytes);
  VkMemoryRequirements needs;
  api.vkGetBufferMemoryRequirements(device, block->buffer, &needs);
  VkMemoryAllocateFlagsInfo flags{
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags,
                            needs.size,
                            findMemoryType(kind, needs.memoryTypeBits)};
  check(api.vkAllocateMemory(device, &info, nullptr, &block->memory), bytes);
  check(api.vkBindBufferMemory(device, block->buffer, block->memory, 0), bytes);

  VkBufferDeviceAddressInfo addressInfo{
      VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, block->buffer};
  block->address = api.vkGetBufferDeviceAddress(device, &addressInfo);
  if (kind == DeviceMemory::Kind::Staging) {
    void *data = nullptr;
    check(api.vkMapMemory(device, block->memory, 0, bytes, 0, &data), bytes);
    block->data = static_cast<std::byte *>(data);
  }
  return block;
}

std::unique_ptr<Recording> VulkanDevice::record(const Batch &batch) {
  auto recording = std::make_unique<VulkanRecording>(*this);
  recording->record(batch);
  return recording;
}

//===----------------------------------------------------------------------===//
// Command buffers
//===----------------------------------------------------------------------===//

static constexpr VkPipelineStageFlags deviceStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
static constexpr VkAccessFlags deviceWrites =
    VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
static constexpr VkAccessFlags deviceAccess =
    deviceWrites | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

/// Puts all earlier commands before `access` in `stages`.
void VulkanRecording::addBarrier(VkPipelineStageFlags stages,
                                 VkAccessFlags access) {
  VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                          deviceWrites, access};
  api.vkCmdPipelineBarrier(buffer, deviceStages, stages, 0, 1, &barrier, 0,
                           nullptr, 0, nullptr);
}

void VulkanRecording::addDispatch(const Batch &batch, const Command &dispatch) {
  std::span<const uint64_t> pushed = batch.getArguments(dispatch);
  uint64_t address = 0;
  if (pushed.size() > kMaxPushedWords) {
    if (!words) {
      Bytes all = std::as_bytes(std::span(batch.words));
      words = owner.allocate(DeviceMemory::Kind::Staging, all.size());
      std::memcpy(words->data, all.data(), all.size());
    }
    address = words->address + dispatch.firstWord * sizeof(uint64_t);
    pushed = {&address, 1};
  }
  api.vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE,
                        owner.getPipeline(*dispatch.kernel));
  api.vkCmdPushConstants(buffer, owner.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                         pushed.size_bytes(), pushed.data());
  api.vkCmdDispatch(buffer, dispatch.countColumns(), dispatch.countRows(), 1);
}

void VulkanRecording::record(const Batch &batch) {
  VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = owner.commands,
      .commandBufferCount = 1};
  owner.check(api.vkAllocateCommandBuffers(owner.device, &info, &buffer));
  VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  owner.check(api.vkBeginCommandBuffer(buffer, &begin));

  // Commands that do not depend on each other share the space between two
  // barriers, wherever they stand in the batch.
  std::vector<size_t> levels;
  std::multimap<size_t, const Command *> ordered;
  for (const std::vector<size_t> &predecessors : batch.findPredecessors()) {
    size_t level = 0;
    for (size_t predecessor : predecessors)
      level = std::max(level, levels[predecessor] + 1);
    ordered.emplace(level, &batch.commands[levels.size()]);
    levels.push_back(level);
  }
  size_t current = 0;
  for (auto [level, command] : ordered) {
    if (std::exchange(current, level) != level)
      addBarrier(deviceStages, deviceAccess);
    if (command->kernel) {
      addDispatch(batch, *command);
      continue;
    }
    auto getBuffer = [](const Place &place) {
      return static_cast<const VulkanMemory *>(place.memory)->buffer;
    };
    VkBufferCopy region{command->from.offset, command->to.offset,
                        command->bytes};
    api.vkCmdCopyBuffer(buffer, getBuffer(command->from),
                        getBuffer(command->to), 1, &region);
  }
  addBarrier(deviceStages | VK_PIPELINE_STAGE_HOST_BIT,
             deviceAccess | VK_ACCESS_HOST_READ_BIT);
  owner.check(api.vkEndCommandBuffer(buffer));
}

void VulkanRecording::run() {
  VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                    .commandBufferCount = 1,
                    .pCommandBuffers = &buffer};
  owner.check(api.vkQueueSubmit(owner.queue, 1, &info, owner.fence));
  owner.check(
      api.vkWaitForFences(owner.device, 1, &owner.fence, VK_TRUE, UINT64_MAX));
  owner.check(api.vkResetFences(owner.device, 1, &owner.fence));
}

std::unique_ptr<Driver> plumb::runtime::loadVulkan() {
  return std::make_unique<VulkanDriver>();
}

// Keeps tensors on the side that needs them, and replays batches of commands.

#include "Offload.h"

#include <algorithm>
#include <cstring>

using namespace plumb::runtime;
using Kind = DeviceMemory::Kind;

static constexpr size_t alignment = 256;
static constexpr size_t firstBlockBytes = 1 << 20, largeBlockBytes = 64 << 20;
/// Bounds the memory of a long loop that never waits for the device.
static constexpr size_t maxBatchCommands = 4096;
/// Past this, recordings start afresh: shapes that depend on data never stop
/// making new ones.
static constexpr size_t maxRecordedCommands = 1 << 15, maxRecordings = 2048;

Place Offload::Pool::allocate(Device &device, size_t bytes) {
  bytes = (bytes + alignment - 1) / alignment * alignment;
  for (; current < blocks.size(); ++current, used = 0)
    if (bytes <= blocks[current]->size - used)
      return {blocks[current].get(), std::exchange(used, used + bytes)};
  // With room to spare, slowly growing tensors need few blocks.
  size_t usual = blocks.empty() ? firstBlockBytes : 2 * blocks.back()->size;
  blocks.push_back(device.allocate(
      kind, std::max(bytes + bytes / 8, std::min(usual, largeBlockBytes))));
  used = bytes;
  return {blocks.back().get(), 0};
}

size_t Offload::BatchHash::operator()(const Batch &batch) const {
  size_t hash = std::hash<std::string_view>()(
      asText(std::as_bytes(std::span(batch.words))));
  for (const Command &command : batch.commands)
    hash = hash * 31 + command.groups + command.bytes + command.from.offset;
  return hash;
}

Offload::Offload(const Artifact &artifact, OpenDevice source)
    : artifact(artifact), program(DeviceProgram::readFrom(artifact.code())),
      opened(std::move(source)), device(*opened.device) {
  std::unordered_map<std::string_view, const DeviceKernel *> byName;
  for (const DeviceKernel &kernel : program.kernels)
    byName[kernel.name] = &kernel;
  for (const Launch &launch : artifact.metadata().launches) {
    const DeviceKernel *kernel = byName[launch.kernel];
    if (!kernel)
      throw Error::input("the artifact lacks the kernel '", launch.kernel, "'");
    if (std::optional<std::string> lack = device.findLack(*kernel))
      throw Error::input(describe(kernels.size()), " needs ", *lack,
                         ", which the device '", device.name, "' lacks");
    kernels.push_back(kernel);
  }
  device.load(program);
  uploadWeights();
}

std::string Offload::describe(size_t index) const {
  const Launch &launch = artifact.metadata().launches[index];
  return concat("'", launch.nodes.empty() ? launch.kernel : launch.nodes[0],
                "'");
}

void Offload::uploadWeights() {
  Bytes all = artifact.weights();
  // The end stands in for empty tensors, which kernels may read the start of.
  weights = device.allocate(Kind::Local, all.size() + 2 * alignment);
  if (all.empty())
    return;
  std::unique_ptr<DeviceMemory> window =
      device.allocate(Kind::Staging, std::min(all.size(), largeBlockBytes));
  for (size_t done = 0; done < all.size(); done += window->size) {
    size_t bytes = std::min(window->size, all.size() - done);
    std::memcpy(window->data, all.data() + done, bytes);
    Batch copy{{{.from = {window.get()},
                 .to = {weights.get(), done},
                 .bytes = bytes}}};
    device.record(copy)->run();
  }
}

void Offload::begin(std::span<const TensorView> inputs) {
  batch.commands.clear();
  batch.words.clear();
  downloads.clear();
  resultBlocks.clear();
  twins.clear();
  locals.reset();
  staging.reset();
  hostArena = {};
  for (const TensorView &input : inputs)
    twins[input.data].holder = Holder::Host;
}

void Offload::addBlock(int64_t slot, Bytes block) {
  if (block.empty())
    return;
  if (slot != PLUMB_SLOT_ARENA) {
    twins[block.data()].holder = Holder::Neither;
    if (slot != PLUMB_SLOT_HEAP)
      resultBlocks.push_back(const_cast<std::byte *>(block.data()));
    return;
  }
  hostArena = block;
  if (arena && arena->size >= block.size())
    return;
  recordings.clear();
  arena.reset();
  arena = device.allocate(Kind::Local, block.size());
}

static std::optional<size_t> findOffset(const std::byte *tensor, Bytes block) {
  auto offset = uintptr_t(tensor) - uintptr_t(block.data());
  return offset < block.size() ? std::optional(offset) : std::nullopt;
}

Offload::Twin &Offload::getTwin(const std::byte *tensor, size_t bytes) {
  Twin &twin = twins[tensor];
  if (std::optional<size_t> offset = findOffset(tensor, hostArena)) {
    twin.place = {arena.get(), *offset};
  } else if (bytes > twin.capacity) {
    // A block of the heap may be used again, for up to twice as much.
    twin.capacity = std::max(bytes, 2 * twin.capacity);
    twin.place = locals.allocate(device, twin.capacity);
  }
  // Two inputs may start at one address.
  if (twin.holder == Holder::Both && bytes > twin.bytes)
    twin.holder = Holder::Host;
  return twin;
}

/// Gives the address at which a kernel finds `tensor`.
uint64_t Offload::prepare(const std::byte *tensor, size_t bytes, bool isRead,
                          bool isWritten) {
  if (bytes == 0)
    return weights->address + (weights->size / alignment - 1) * alignment;
  if (std::optional<size_t> offset = findOffset(tensor, artifact.weights()))
    return weights->address + *offset;
  Twin &twin = getTwin(tensor, bytes);
  if (isRead && twin.holder == Holder::Host) {
    Place from = staging.allocate(device, bytes);
    std::memcpy(from.data(), tensor, bytes);
    batch.commands.push_back({.from = from, .to = twin.place, .bytes = bytes});
    twin.holder = Holder::Both;
    twin.bytes = bytes;
  }
  if (isWritten) {
    twin.holder = Holder::Device;
    twin.bytes = bytes;
  }
  return twin.place.address();
}

void Offload::enqueue(const uint64_t *words, size_t launch) {
  auto groups = int64_t(words[0]), span = int64_t(words[1]);
  if (groups <= 0)
    return;
  if (span > kMaxDeviceSpan)
    throw Error::input(describe(launch), " counts to ", span,
                       ", and a kernel on a GPU only to ", kMaxDeviceSpan,
                       "; compile with --target=cpu");
  const DeviceKernel &kernel = *kernels.at(launch);
  const uint64_t *tensors = words + 2, *sizes = tensors + kernel.buffers,
                 *scalars = sizes + kernel.buffers;
  if (kernel.scalars && scalars[kernel.scalars - 1] > device.maxLoopRounds)
    throw Error::input(describe(launch), " loops ", scalars[kernel.scalars - 1],
                       " times in one thread, and the device '", device.name,
                       "' allows ", device.maxLoopRounds,
                       "; compile with --target=cpu");
  size_t firstWord = batch.words.size();
  for (size_t i = 0; i < kernel.buffers; ++i) {
    bool isResult = i + 1 == kernel.buffers;
    batch.words.push_back(prepare(reinterpret_cast<std::byte *>(tensors[i]),
                                  sizes[i], !isResult || kernel.updatesResult,
                                  isResult));
  }
  batch.words.insert(batch.words.end(), scalars, scalars + kernel.scalars);
  batch.commands.push_back({&kernel, uint32_t(groups), firstWord});
  if (batch.commands.size() >= maxBatchCommands)
    flush();
}

void Offload::fetch(void *tensor) {
  auto found = twins.find(tensor);
  if (found == twins.end() || found->second.holder != Holder::Device)
    return;
  Twin &twin = found->second;
  Place to = staging.allocate(device, twin.bytes);
  batch.commands.push_back({.from = twin.place, .to = to, .bytes = twin.bytes});
  downloads.push_back({tensor, to, twin.bytes});
  twin.holder = Holder::Both;
}

void Offload::access(std::span<void *const> tensors, size_t reads) {
  for (void *tensor : tensors)
    fetch(tensor);
  if (!downloads.empty()) {
    // Finished results come along, which saves a model that ends in checks a
    // second wait.
    for (void *result : resultBlocks)
      fetch(result);
    resultBlocks.clear();
    flush();
  }
  for (void *tensor : tensors.subspan(reads))
    twins[tensor].holder = Holder::Host;
}

void Offload::finish(std::span<const PlumbBuffer> results) {
  for (const PlumbBuffer &result : results)
    fetch(result.data);
  flush();
}

void Offload::flush() {
  if (batch.commands.empty())
    return;
  auto known = recordings.find(batch);
  if (known == recordings.end()) {
    if (recordedCommands > maxRecordedCommands ||
        recordings.size() >= maxRecordings)
      recordings.clear();
    recordedCommands =
        (recordings.empty() ? 0 : recordedCommands) + batch.commands.size();
    known = recordings.emplace(batch, nullptr).first;
  }
  if (!known->second)
    known->second = device.record(known->first);
  known->second->run();

  for (const Download &download : downloads)
    std::memcpy(download.to, download.from.data(), download.bytes);
  downloads.clear();
  batch.commands.clear();
  batch.words.clear();
  staging.reset();
}

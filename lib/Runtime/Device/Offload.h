// Runs the kernels of generated host code on a device.
//
// The code plans memory as for a processor, and names each tensor by its host
// address. This class gives the tensors that kernels use a twin on the device,
// and copies only when the other side has the newer elements. Commands pile up
// until the host needs a result. A batch that has been seen before is replayed,
// so a model without host ops is one command buffer, or one CUDA graph.

#ifndef PLUMB_LIB_RUNTIME_DEVICE_OFFLOAD_H
#define PLUMB_LIB_RUNTIME_DEVICE_OFFLOAD_H

#include "Device.h"
#include "plumb/Runtime/Artifact.h"

#include <memory_resource>
#include <unordered_map>

namespace plumb::runtime {

/// Serves one run at a time.
class Offload {
public:
  /// Loads the kernels and uploads the weights. `artifact` must outlive this.
  Offload(const Artifact &artifact, OpenDevice opened);

  /// Forgets all of the last run, which may have failed.
  void begin(std::span<const TensorView> inputs);
  /// Hears of what `PlumbHost::allocate` has given.
  void addBlock(int64_t slot, Bytes block);
  /// As in `PlumbHost`.
  void enqueue(const uint64_t *words, size_t launch);
  void access(std::span<void *const> tensors, size_t reads);
  /// Waits for all that is enqueued.
  void flush();
  /// Brings the results to the host.
  void finish(std::span<const PlumbBuffer> results);

private:
  /// Hands out memory from start to end. Blocks last as long as the pool, so
  /// that recordings stay valid.
  struct Pool {
    DeviceMemory::Kind kind;
    std::vector<std::unique_ptr<DeviceMemory>> blocks;
    size_t current = 0, used = 0;

    Place allocate(Device &device, size_t bytes);
    void reset() { current = used = 0; }
  };

  /// Which side has a tensor's elements.
  enum class Holder : uint8_t { Neither, Host, Device, Both };
  struct Twin {
    Holder holder = Holder::Neither;
    Place place;
    size_t bytes = 0, capacity = 0;
  };
  struct Download {
    void *to;
    Place from;
    size_t bytes;
  };
  struct BatchHash {
    size_t operator()(const Batch &batch) const;
  };

  std::string describe(size_t launch) const;
  void uploadWeights();
  Twin &getTwin(const std::byte *tensor, size_t bytes);
  uint64_t prepare(const std::byte *tensor, size_t bytes, bool isRead,
                   bool isWritten);
  void fetch(void *tensor);

  const Artifact &artifact;
  DeviceProgram program;
  /// For each launch.
  std::vector<const DeviceKernel *> kernels;
  OpenDevice opened;
  Device &device;

  std::unique_ptr<DeviceMemory> weights, arena;
  /// The first holds inputs, results and the heap for a run, and the second
  /// what is copied in a batch.
  Pool locals{DeviceMemory::Kind::Local}, staging{DeviceMemory::Kind::Staging};
  std::unordered_map<Batch, std::unique_ptr<Recording>, BatchHash> recordings;
  size_t recordedCommands = 0;

  Bytes hostArena;
  std::pmr::unsynchronized_pool_resource nodes;
  std::pmr::unordered_map<const void *, Twin> twins{&nodes};
  std::vector<void *> resultBlocks;
  Batch batch;
  std::vector<Download> downloads;
};

} // namespace plumb::runtime

#endif // PLUMB_LIB_RUNTIME_DEVICE_OFFLOAD_H

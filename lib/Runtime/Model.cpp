// Hosts generated code: gives it memory and threads, and collects its results.

#include "plumb/Runtime/Model.h"
#include "Device/Offload.h"
#include "Heap.h"
#include "InputChecker.h"
#include "plumb/Runtime/File.h"
#include "plumb/Runtime/Machine.h"
#include "plumb/Runtime/Printable.h"
#include "plumb/Runtime/ThreadPool.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <random>

using namespace plumb::runtime;

namespace {
/// All the memory that one run needs, kept for the next.
struct Workspace {
  explicit Workspace(const Signature &signature)
      : inputs(signature.inputs.size()), results(signature.results.size()),
        storage(signature.results.size()) {
    for (const TensorSpec &result : signature.results)
      shapes.emplace_back(result.dims.size());
  }

  Buffer arena, scratch{PLUMB_SCRATCH_BYTES};
  Heap heap;
  std::vector<PlumbBuffer> inputs, results;
  std::vector<std::vector<int64_t>> shapes;
  /// What the sink has given for each result; null until then.
  std::vector<std::span<std::byte>> storage;

  std::atomic<bool> inUse = true;
  Workspace *next = nullptr;
};

/// As many workspaces as there have been concurrent runs. It has no lock, which
/// a fork could leave held for ever.
class WorkspacePool {
public:
  struct Release {
    void operator()(Workspace *workspace) const {
      workspace->inUse.store(false, std::memory_order_release);
    }
  };
  using Lease = std::unique_ptr<Workspace, Release>;

  ~WorkspacePool() {
    for (Workspace *workspace = head; workspace;)
      delete std::exchange(workspace, workspace->next);
  }

  Lease acquire(const Signature &signature) {
    for (Workspace *workspace = head; workspace; workspace = workspace->next)
      if (!workspace->inUse.exchange(true, std::memory_order_acquire))
        return Lease(workspace);
    Lease fresh(new Workspace(signature));
    while (!head.compare_exchange_weak(fresh->next, fresh.get())) {
    }
    return fresh;
  }

private:
  std::atomic<Workspace *> head = nullptr;
};

/// One call of the entry point. Generated code has no unwind tables, so no
/// exception may leave a member of the host table.
class Invocation : PlumbHost {
public:
  Invocation(const Signature &signature, Workspace &workspace,
             ThreadPool &threads, Offload *offload, ResultSink &sink,
             Profile *profile)
      : PlumbHost{onAllocate, onParallelFor, onFail,  onRelease,
                  onEntropy,  onEnqueue,     onAccess},
        signature(signature), workspace(workspace), threads(threads),
        offload(offload), sink(sink), profile(profile) {}

  /// Returns the model's own message, if it fails.
  std::optional<std::string> call(PlumbEntry entry, const void *weights,
                                  std::span<const TensorView> inputs);

  /// Hands the results of a call that succeeded to the sink.
  void deliverResults();

private:
  static void *onAllocate(PlumbHost *host, int64_t slot,
                          int64_t bytes) noexcept;
  static void onParallelFor(PlumbHost *host, PlumbTask task,
                            const void *arguments, int64_t count,
                            int64_t launch) noexcept;
  static void onFail(PlumbHost *host, const char *message) noexcept;
  static void onRelease(PlumbHost *host, void *memory) noexcept {
    static_cast<Invocation *>(host)->workspace.heap.release(memory);
  }
  /// Keeps no state, which a fork would copy.
  static uint64_t onEntropy(PlumbHost *) noexcept {
    std::random_device device;
    return std::uniform_int_distribution<uint64_t>()(device);
  }

  static int64_t onEnqueue(PlumbHost *host, const uint64_t *words,
                           int64_t launch) noexcept;
  static int64_t onAccess(PlumbHost *host, void *const *tensors, int64_t reads,
                          int64_t writes) noexcept;

  std::byte *allocate(int64_t slot, size_t bytes);
  std::byte *allocateResult(size_t index, size_t bytes);
  template <typename Body>
  void time(int64_t launch, const Body &body);
  template <typename Body>
  int64_t onDevice(const Body &body) noexcept;

  const Signature &signature;
  Workspace &workspace;
  ThreadPool &threads;
  /// Null if the kernels run on the host.
  Offload *offload;
  ResultSink &sink;
  Profile *profile;

  std::exception_ptr hostError;
  std::string failure;
  std::atomic<bool> failed = false;
};

class TensorSink : public ResultSink {
public:
  explicit TensorSink(std::vector<Tensor> &tensors) : tensors(tensors) {}

  void *allocate(size_t result, size_t bytes) override {
    return tensors[result].storage.reserve(bytes);
  }
  void setShape(size_t result, Shape shape) override {
    tensors[result].shape.assign(shape.begin(), shape.end());
  }

private:
  std::vector<Tensor> &tensors;
};

class BufferSink : public ResultSink {
public:
  BufferSink(std::span<const TensorSpec> specs,
             std::span<const ResultBuffer> buffers)
      : specs(specs), buffers(buffers) {}

  void *allocate(size_t result, size_t bytes) override {
    if (bytes > buffers[result].capacity)
      throw Error::usage("result '", printable(specs[result].name), "' needs ",
                         bytes, " bytes, but its buffer has ",
                         buffers[result].capacity);
    return buffers[result].data;
  }
  void setShape(size_t result, Shape shape) override {
    if (buffers[result].shape)
      std::copy(shape.begin(), shape.end(), buffers[result].shape);
  }

private:
  std::span<const TensorSpec> specs;
  std::span<const ResultBuffer> buffers;
};
} // namespace

std::byte *Invocation::allocateResult(size_t index, size_t bytes) {
  if (index >= workspace.storage.size() || workspace.storage[index].data())
    throw Error::internal("the model's code asked wrongly for result ", index);
  const TensorSpec &spec = signature.results[index];
  auto *data = static_cast<std::byte *>(sink.allocate(index, bytes));
  // To generated code, null means failure.
  alignas(PLUMB_BUFFER_ALIGNMENT) static std::byte nothing;
  if (bytes == 0)
    data = &nothing;
  if (!data || reinterpret_cast<uintptr_t>(data) % byteSize(spec.type))
    throw Error::usage("the buffer for result '", printable(spec.name),
                       "' is null, or not aligned to its element size");
  workspace.storage[index] = {data, bytes};
  return data;
}

std::byte *Invocation::allocate(int64_t slot, size_t bytes) {
  if (slot == PLUMB_SLOT_HEAP)
    return static_cast<std::byte *>(workspace.heap.allocate(bytes));
  return slot == PLUMB_SLOT_ARENA ? workspace.arena.reserve(bytes)
                                  : allocateResult(slot, bytes);
}

void *Invocation::onAllocate(PlumbHost *host, int64_t slot,
                             int64_t bytes) noexcept {
  auto &self = *static_cast<Invocation *>(host);
  try {
    if (bytes < 0)
      throw Error::input("out of memory: the size of a tensor overflows");
    std::byte *block = self.allocate(slot, bytes);
    if (self.offload)
      self.offload->addBlock(slot, {block, size_t(bytes)});
    return block;
  } catch (...) {
    self.hostError = std::current_exception();
    return nullptr;
  }
}

template <typename Body>
void Invocation::time(int64_t launch, const Body &body) {
  if (!profile || size_t(launch) >= profile->launches.size())
    return body();
  auto start = std::chrono::steady_clock::now();
  body();
  auto time = std::chrono::steady_clock::now() - start;
  profile->launches[launch].time += time;
  ++profile->launches[launch].calls;
  if (profile->events.size() < Profile::maxEvents)
    profile->events.push_back({launch, start, time});
}

void Invocation::onParallelFor(PlumbHost *host, PlumbTask task,
                               const void *arguments, int64_t count,
                               int64_t launch) noexcept {
  auto &self = *static_cast<Invocation *>(host);
  self.time(launch, [&] {
    self.threads.parallelFor(task, arguments, count,
                             self.workspace.scratch.data());
  });
}

template <typename Body>
int64_t Invocation::onDevice(const Body &body) noexcept {
  try {
    if (!offload)
      throw Error::input("the artifact's code needs a device, but names none");
    body();
    return 0;
  } catch (...) {
    hostError = std::current_exception();
    return 1;
  }
}

int64_t Invocation::onEnqueue(PlumbHost *host, const uint64_t *words,
                              int64_t launch) noexcept {
  auto &self = *static_cast<Invocation *>(host);
  return self.onDevice([&] {
    self.time(launch, [&] {
      self.offload->enqueue(words, launch);
      if (self.profile)
        self.offload->flush();
    });
  });
}

int64_t Invocation::onAccess(PlumbHost *host, void *const *tensors,
                             int64_t reads, int64_t writes) noexcept {
  auto &self = *static_cast<Invocation *>(host);
  return self.onDevice(
      [&] { self.offload->access({tensors, size_t(reads + writes)}, reads); });
}

void Invocation::onFail(PlumbHost *host, const char *message) noexcept {
  auto &self = *static_cast<Invocation *>(host);
  // Tiles on several threads may fail at once; the first one wins.
  if (!self.failed.exchange(true))
    self.failure = message;
}

std::optional<std::string>
Invocation::call(PlumbEntry entry, const void *weights,
                 std::span<const TensorView> inputs) {
  // PlumbBuffer serves results too, which is why it has no const.
  for (size_t i = 0; i < inputs.size(); ++i)
    workspace.inputs[i] = {const_cast<void *>(inputs[i].data),
                           const_cast<int64_t *>(inputs[i].shape.data())};
  for (size_t i = 0; i < workspace.results.size(); ++i) {
    workspace.results[i] = {nullptr, workspace.shapes[i].data()};
    workspace.storage[i] = {};
  }
  workspace.heap.reset();
  if (offload)
    offload->begin(inputs);

  int32_t status =
      entry(this, weights, workspace.inputs.data(), workspace.results.data());
  try {
    if (hostError)
      std::rethrow_exception(hostError);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Input)
      throw;
    return failed ? concat(failure, ": ", error.what()) : error.what();
  }
  if (failed)
    return failure;
  if (status != 0)
    throw Error::internal("the model's code failed with status ", status,
                          " and no message");
  if (offload)
    offload->finish(workspace.results);
  return std::nullopt;
}

void Invocation::deliverResults() {
  for (size_t i = 0; i < workspace.results.size(); ++i) {
    const TensorSpec &spec = signature.results[i];
    const auto *data =
        static_cast<const std::byte *>(workspace.results[i].data);
    std::optional<size_t> bytes = byteSize(spec.type, workspace.shapes[i]);
    if (bytes && !workspace.storage[i].data())
      allocateResult(i, *bytes);
    std::span<std::byte> storage = workspace.storage[i];
    if (!bytes || *bytes > storage.size() || (*bytes && !data))
      throw Error::internal("the model's code gave result '",
                            printable(spec.name), "' no room for ",
                            toString(spec.type, workspace.shapes[i]));
    // The code may answer with memory that is not the result's own.
    if (data != storage.data())
      std::copy_n(data, *bytes, storage.data());
    sink.setShape(i, workspace.shapes[i]);
  }
}

struct Model::Impl {
  Impl(Artifact source, unsigned numThreads)
      : threads(numThreads), artifact(std::move(source)),
        code(Mapping::ofCode(artifact.code())),
        checker(artifact.metadata().signature.inputs) {
    if (const std::string &target = artifact.metadata().target;
        isDeviceTarget(target))
      offload = std::make_unique<Offload>(artifact, openDevice(target));
  }

  ThreadPool threads;
  Artifact artifact;
  Mapping code;
  InputChecker checker;
  WorkspacePool workspaces;
  std::unique_ptr<Offload> offload;
  /// Runs take turns on a device.
  std::mutex deviceTurn;
};

Model::Model(Artifact artifact, unsigned threads) {
  requireRunnable(artifact.metadata());
  impl = std::make_unique<Impl>(std::move(artifact), threads);
}

Model Model::load(const std::string &path, unsigned threads) {
  return Model(Artifact::read(path), threads);
}

Model::Model(Model &&) noexcept = default;
Model &Model::operator=(Model &&) noexcept = default;
Model::~Model() = default;

const Artifact &Model::artifact() const { return impl->artifact; }
unsigned Model::threads() const { return impl->threads.size(); }

std::vector<TensorView>
Model::arrange(std::span<const NamedView> inputs) const {
  return impl->checker.arrange(inputs);
}

void Model::run(std::span<const TensorView> inputs, ResultSink &results,
                Profile *profile) const {
  impl->checker.check(inputs);
  if (profile) {
    profile->launches.assign(metadata().launches.size(), {});
    profile->events.clear();
    profile->events.reserve(Profile::maxEvents);
  }
  std::unique_lock turn(impl->deviceTurn, std::defer_lock);
  if (impl->offload)
    turn.lock();
  WorkspacePool::Lease workspace = impl->workspaces.acquire(signature());
  Invocation invocation(signature(), *workspace, impl->threads,
                        impl->offload.get(), results, profile);
  auto entry = reinterpret_cast<PlumbEntry>(
      const_cast<std::byte *>(impl->code.bytes().data()));
  if (auto failure =
          invocation.call(entry, artifact().weights().data(), inputs))
    // Notes may follow the first line.
    throw Error::input(
        failure->insert(std::min(failure->find('\n'), failure->size()),
                        impl->checker.describeOpenExtents(inputs)));
  invocation.deliverResults();
}

void Model::run(std::span<const TensorView> inputs,
                std::span<const ResultBuffer> results, Profile *profile) const {
  if (results.size() != signature().results.size())
    throw Error::usage("got ", results.size(),
                       " result buffers; the model's results are: ",
                       listNames(signature().results));
  BufferSink sink(signature().results, results);
  run(inputs, sink, profile);
}

void Model::run(std::span<const TensorView> inputs,
                std::vector<Tensor> &results, Profile *profile) const {
  results.resize(signature().results.size());
  for (size_t i = 0; i < results.size(); ++i)
    results[i].type = signature().results[i].type;
  TensorSink sink(results);
  run(inputs, sink, profile);
}

std::vector<Tensor> Model::run(std::span<const TensorView> inputs,
                               Profile *profile) const {
  std::vector<Tensor> results;
  run(inputs, results, profile);
  return results;
}

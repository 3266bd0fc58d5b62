// A work-stealing pool that neither locks nor allocates while it works.

#include "plumb/Runtime/ThreadPool.h"
#include "plumb/Runtime/Buffer.h"
#include "plumb/Runtime/Error.h"
#include "plumb/Runtime/Machine.h"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>

using namespace plumb::runtime;
using namespace std::chrono_literals;
using std::memory_order_acq_rel, std::memory_order_acquire,
    std::memory_order_relaxed, std::memory_order_release;

/// Outlasts the gaps between kernels, and between runs in a loop.
static constexpr auto idleTimeBeforeSleep = 500us;

/// Where part `index` starts, when `total` is cut into `parts` near-equal ones.
static int64_t cut(int64_t total, int64_t parts, int64_t index) {
  return total / parts * index + std::min(index, total % parts);
}

/// Tells a kernel that nothing in `scratch` is its own.
static void clear(void *scratch) { *static_cast<uint64_t *>(scratch) = 0; }

/// The number of forks between the first process and this one.
static unsigned forkCount() {
  static std::atomic<unsigned> forks = 0;
  [[maybe_unused]] static int registered =
      pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks.load(memory_order_relaxed);
}

namespace {
/// Spins at first, then offers the CPU, which the awaited thread may need.
class Backoff {
public:
  void wait() {
    if (!isSpinning())
      return std::this_thread::yield();
    --spinsLeft;
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    asm volatile("isb");
#endif
  }
  bool isSpinning() const { return spinsLeft > 0; }

private:
  int spinsLeft = 1024;
};

/// The slices [begin, end) of a share.
struct alignas(uint32_t) Slices {
  uint16_t begin = 0, end = 0;

  bool empty() const { return begin == end; }
};
} // namespace

/// One thread's tiles, in slices that any thread may claim. A thread reads the
/// plain members only while it holds a claim. The kernel cannot end before
/// that claim does, so they are never stale, however late the thread comes.
struct alignas(ThreadPool::isolated) ThreadPool::Share {
  /// Bounds the imbalance; halving takes this many in 6 calls of the task.
  static constexpr int64_t maxSlices = 32;

  void offer(PlumbTask newTask, const void *newArguments, int64_t begin,
             int64_t end) {
    task = newTask;
    arguments = newArguments;
    firstTile = begin;
    numTiles = end - begin;
    unclaimed.store({0, uint16_t(numSlices())}, memory_order_release);
  }

  /// Claims half of what is left, or nothing if the share is spent.
  Slices claim(bool fromFront) {
    Slices left = unclaimed.load(memory_order_relaxed);
    while (!left.empty()) {
      uint16_t half = (left.end - left.begin + 1) / 2;
      uint16_t middle = fromFront ? left.begin + half : left.end - half;
      Slices front{left.begin, middle}, back{middle, left.end};
      if (unclaimed.compare_exchange_weak(left, fromFront ? back : front,
                                          memory_order_acquire,
                                          memory_order_relaxed))
        return fromFront ? front : back;
    }
    return {};
  }

  /// Returns the number of tiles that this thread ran.
  int64_t drain(bool fromFront, void *scratch) {
    int64_t done = 0;
    for (Slices slices; !(slices = claim(fromFront)).empty();) {
      int64_t begin = firstTile + cut(numTiles, numSlices(), slices.begin);
      int64_t end = firstTile + cut(numTiles, numSlices(), slices.end);
      task(arguments, begin, end, scratch);
      done += end - begin;
    }
    return done;
  }

  bool hasWork() const { return !unclaimed.load(memory_order_relaxed).empty(); }
  int64_t numSlices() const { return std::min(numTiles, maxSlices); }

  std::atomic<Slices> unclaimed;
  PlumbTask task = nullptr;
  const void *arguments = nullptr;
  int64_t firstTile = 0, numTiles = 0;
  ThreadPool *pool = nullptr;
  Buffer workerScratch;
};

ThreadPool::ThreadPool(unsigned threads)
    : numThreads(threads ? threads
                         : std::min(defaultThreadCount(), maxThreads)),
      forksAtStart(forkCount()) {
  if (numThreads > maxThreads)
    throw Error::usage("cannot use ", threads, " threads; the limit is ",
                       maxThreads);
  shares = std::vector<Share>(numThreads);
  workers.reserve(numThreads);
  for (unsigned i = 1; i < numThreads; ++i)
    shares[i].workerScratch = Buffer(PLUMB_SCRATCH_BYTES);

  // Not std::thread, which the child of a fork can neither join nor destroy.
  auto start = [](void *argument) -> void * {
    auto *share = static_cast<Share *>(argument);
    share->pool->serve(share - share->pool->shares.data());
    return nullptr;
  };
  for (unsigned i = 1; i < numThreads; ++i) {
    shares[i].pool = this;
    pthread_t worker;
    if (int error = pthread_create(&worker, nullptr, start, &shares[i])) {
      stop();
      throw Error::usage("cannot start ", numThreads,
                         " threads: ", std::generic_category().message(error));
    }
    workers.push_back(worker);
  }
}

ThreadPool::~ThreadPool() {
  if (!wasForked())
    stop();
}

bool ThreadPool::wasForked() const { return forkCount() != forksAtStart; }

void ThreadPool::stop() {
  stopping = true;
  wakeWorkers();
  for (pthread_t worker : workers)
    pthread_join(worker, nullptr);
}

/// This exchange and the one in `awaitWork` happen in some order. So either
/// this sees the sleeper, or the sleeper sees what was stored before this.
void ThreadPool::wakeWorkers() {
  if (anyAsleep.exchange(false, memory_order_acq_rel)) {
    ++wakeups;
    wakeups.notify_all();
  }
}

/// Returns false when the pool is stopping.
bool ThreadPool::awaitWork(const Share &share) {
  using Clock = std::chrono::steady_clock;
  auto idle = [&] { return !share.hasWork() && !stopping; };
  while (idle()) {
    Backoff backoff;
    auto deadline = Clock::now() + idleTimeBeforeSleep;
    while (idle() && (backoff.isSpinning() || Clock::now() < deadline))
      backoff.wait();
    if (!idle())
      break;
    uint32_t seen = wakeups;
    anyAsleep.exchange(true, memory_order_acq_rel);
    if (idle())
      wakeups.wait(seen);
  }
  return !stopping;
}

void ThreadPool::serve(unsigned self) {
  while (awaitWork(shares[self]))
    if (int64_t done = work(self, shares[self].workerScratch.data()))
      finished.fetch_add(done, memory_order_release);
}

/// Runs tiles until none is unclaimed, and returns how many.
int64_t ThreadPool::work(unsigned self, void *scratch) {
  clear(scratch);
  int64_t done = shares[self].drain(/*fromFront=*/true, scratch);
  for (unsigned i = 1; i < numThreads; ++i)
    done += shares[(self + i) % numThreads].drain(/*fromFront=*/false, scratch);
  return done;
}

void ThreadPool::parallelFor(PlumbTask task, const void *arguments,
                             int64_t count, void *scratch) {
  if (count <= 0)
    return;
  if (count == 1 || numThreads == 1 || wasForked() ||
      busy.exchange(true, memory_order_acquire)) {
    clear(scratch);
    return task(arguments, 0, count, scratch);
  }

  int64_t parts = std::min<int64_t>(count, numThreads);
  for (int64_t i = 0; i < parts; ++i)
    shares[i].offer(task, arguments, cut(count, parts, i),
                    cut(count, parts, i + 1));
  wakeWorkers();

  delegated += count - work(0, scratch);
  for (Backoff backoff; finished.load(memory_order_acquire) != delegated;)
    backoff.wait();
  busy.store(false, memory_order_release);
}

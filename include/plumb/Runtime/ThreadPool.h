// Shares the tiles of one kernel after another among threads.

#ifndef PLUMB_RUNTIME_THREADPOOL_H
#define PLUMB_RUNTIME_THREADPOOL_H

#include "plumb/Runtime/Host.h"

#include <atomic>
#include <pthread.h>
#include <vector>

namespace plumb::runtime {

/// Each thread has a contiguous share of the tiles that depends only on their
/// count, so a row that one kernel wrote is in the cache of the core that reads
/// it in the next. A thread takes half of what is left of its share at a time,
/// from the front, and then does the same at the back of the others' shares:
///
///     caller: [ 1st      | 2nd | 3rd]    worker: [ 1st      | 2nd |stolen]
///
/// The caller waits for tiles, never for threads, so a worker that is asleep or
/// has no CPU costs only its help.
class ThreadPool {
public:
  static constexpr unsigned maxThreads = 1024;
  /// Two cache lines, because CPUs prefetch them in pairs.
  static constexpr size_t isolated = 128;

  /// `threads` counts the caller; 0 means `defaultThreadCount()`.
  explicit ThreadPool(unsigned threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool &) = delete;
  ThreadPool &operator=(const ThreadPool &) = delete;

  unsigned size() const { return numThreads; }

  /// Runs `task` over the tiles [0, count). Any thread may call this. The
  /// caller works alone if the pool is busy, or in the child of a fork. It
  /// brings its own `scratch`.
  void parallelFor(PlumbTask task, const void *arguments, int64_t count,
                   void *scratch);

private:
  struct Share;

  int64_t work(unsigned self, void *scratch);
  void serve(unsigned self);
  bool awaitWork(const Share &share);
  void wakeWorkers();
  void stop();
  bool wasForked() const;

  unsigned numThreads;
  unsigned forksAtStart;
  std::vector<Share> shares;
  std::vector<pthread_t> workers;
  std::atomic<bool> stopping = false;

  alignas(isolated) std::atomic<bool> busy = false;
  std::atomic<bool> anyAsleep = false;
  std::atomic<uint32_t> wakeups = 0;
  /// All the tiles that callers have ever left to workers.
  uint64_t delegated = 0;

  /// All the tiles that workers have ever finished.
  alignas(isolated) std::atomic<uint64_t> finished = 0;
};

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_THREADPOOL_H

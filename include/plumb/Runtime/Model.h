// Runs a compiled model on this machine. Every failure throws `Error`.

#ifndef PLUMB_RUNTIME_MODEL_H
#define PLUMB_RUNTIME_MODEL_H

#include "plumb/Runtime/Artifact.h"
#include "plumb/Runtime/Error.h"

#include <chrono>

namespace plumb::runtime {

/// Decides where the results of a run go. Either method may throw.
class ResultSink {
public:
  virtual ~ResultSink() = default;
  /// Gives storage that is aligned to the element size, once for each result.
  /// It may be null only for 0 bytes.
  virtual void *allocate(size_t result, size_t bytes) = 0;
  /// Called for each result after all of them have been computed.
  virtual void setShape(size_t result, Shape shape) = 0;
};

/// The caller's room for one result. It must not overlap an input.
struct ResultBuffer {
  void *data = nullptr;
  /// In bytes.
  size_t capacity = 0;
  /// Receives the extents, unless it is null.
  int64_t *shape = nullptr;
};

/// The times of one run. It overwrites what an earlier one left.
struct Profile {
  struct Entry {
    std::chrono::nanoseconds time{0};
    int64_t calls = 0;
  };
  struct Event {
    int64_t launch;
    std::chrono::steady_clock::time_point start;
    std::chrono::nanoseconds time;
  };
  static constexpr size_t maxEvents = 1 << 18;

  /// Parallel to `Metadata::launches`.
  std::vector<Entry> launches;
  /// The first `maxEvents` calls, in order.
  std::vector<Event> events;
};

/// Any number of threads may call the const methods at once.
class Model {
public:
  /// `threads` is how many share one run; 0 means every CPU that we may use.
  static Model load(const std::string &path, unsigned threads = 0);
  explicit Model(Artifact artifact, unsigned threads = 0);

  Model(Model &&) noexcept;
  Model &operator=(Model &&) noexcept;
  ~Model();

  const Artifact &artifact() const;
  const Metadata &metadata() const { return artifact().metadata(); }
  const Signature &signature() const { return metadata().signature; }
  unsigned threads() const;
  void save(const std::string &path) const { artifact().save(path); }

  /// Puts named inputs in the signature's order, which is what `run` takes.
  std::vector<TensorView> arrange(std::span<const NamedView> inputs) const;

  /// Returns new tensors, in the signature's order.
  std::vector<Tensor> run(std::span<const TensorView> inputs,
                          Profile *profile = nullptr) const;

  /// Overwrites `results`, and reuses their storage where it is large enough.
  void run(std::span<const TensorView> inputs, std::vector<Tensor> &results,
           Profile *profile = nullptr) const;

  /// Allocates nothing, once an earlier run has needed as much working memory.
  void run(std::span<const TensorView> inputs,
           std::span<const ResultBuffer> results,
           Profile *profile = nullptr) const;

  void run(std::span<const TensorView> inputs, ResultSink &results,
           Profile *profile = nullptr) const;

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_MODEL_H

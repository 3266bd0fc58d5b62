// The generators. Each cuts its kernel into workgroups, and emits what a thread
// does in one of them.

#ifndef PLUMB_LIB_CODEGEN_GPU_GENERATOR_H
#define PLUMB_LIB_CODEGEN_GPU_GENERATOR_H

#include "ThreadEmitter.h"

namespace plumb::codegen::simt {

class Generator {
public:
  virtual ~Generator() = default;
  /// `group` is below `groups`, and the result is not empty.
  virtual void emitGroup(ThreadEmitter &emitter, const Extent &group) = 0;

  Extent groups;
  int64_t threads = 128;
  /// A bound on how often one thread comes to the head of a loop.
  Extent loopRounds;
};

/// Each thread computes a run of the result by itself, with any reductions.
std::unique_ptr<Generator> createMapGenerator(const Formula &formula);
std::unique_ptr<Generator> createRowGenerator(const Formula &formula,
                                              const DeviceDescription &device);
std::unique_ptr<Generator>
createContractionGenerator(const Formula &formula,
                           const DeviceDescription &device);

/// A size to plan for. Each open extent counts as a typical one.
inline int64_t guess(const Extent &extent) {
  static constexpr int64_t kTypical = 64;
  Extent size = extent.substitute(
      [](llvm::StringRef) { return std::optional<Extent>(kTypical); });
  return std::clamp<int64_t>(size.getOffset(), 1, int64_t(1) << 31);
}

} // namespace plumb::codegen::simt

#endif // PLUMB_LIB_CODEGEN_GPU_GENERATOR_H

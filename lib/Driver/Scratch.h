// Keeps the weights of a large model out of private memory.
//
// They go to a temporary file without a name, whose pages the system can drop
// and read again. Those of a smaller model stay in memory, in huge pages.

#ifndef PLUMB_LIB_DRIVER_SCRATCH_H
#define PLUMB_LIB_DRIVER_SCRATCH_H

#include "plumb/Driver/Pipeline.h"

namespace plumb {

/// A block that is aligned as a `runtime::Buffer` is.
std::shared_ptr<std::byte> allocateWeights(size_t size);

/// An artifact that no longer depends on the module that `model` is from.
runtime::Artifact makeArtifact(const CompiledModel &model);

} // namespace plumb

#endif // PLUMB_LIB_DRIVER_SCRATCH_H

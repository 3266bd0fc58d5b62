// The processors that the CPU target knows.

#include "Processor.h"

#include "plumb/Support/Source.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/InterleavedRange.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

using namespace llvm;
using plumb::codegen::ByteDot;

namespace plumb::cpu {

/// For each architecture, the best comes last.
static std::vector<Processor> listProcessors() {
  auto join = [](std::vector<std::string> features,
                 ArrayRef<const char *> more) {
    append_range(features, more);
    return features;
  };
  auto v2 = join({}, {"sse3", "ssse3", "sse4.1", "sse4.2", "popcnt"});
  auto v3 =
      join(v2, {"avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "movbe"});
  auto v4 =
      join(v3, {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"});
  return {
      {"x86-64-v2",
       "x86_64",
       "x86-64-v2",
       v2,
       {16, 16, 32 << 10, 256 << 10, ByteDot::Pairs}},
      {"x86-64-v3",
       "x86_64",
       "x86-64-v3",
       v3,
       {32, 16, 32 << 10, 512 << 10, ByteDot::Pairs}},
      {"x86-64-v4",
       "x86_64",
       "x86-64-v4",
       v4,
       {64, 32, 32 << 10, 1 << 20, ByteDot::Pairs}},
      {"armv8-a", "aarch64", "generic", {"neon"}, {16, 32, 64 << 10, 1 << 20}},
  };
}

/// The features that a processor may have beyond its name.
static std::vector<StringRef> listExtensions(const Processor &processor) {
  return StringSwitch<std::vector<StringRef>>(processor.name)
      .Case("x86-64-v3", {"avxvnni"})
      .Case("x86-64-v4", {"avx512vnni", "avx512bf16"})
      .Case("armv8-a", {"dotprod"})
      .Default({});
}

static void extend(Processor &processor, StringRef feature) {
  processor.features.push_back(feature.str());
  if (feature == "avx512bf16")
    processor.description.bf16Dot = true;
  else
    processor.description.byteDot =
        feature == "dotprod" ? ByteDot::Signed : ByteDot::Mixed;
}

static Expected<Processor> findHost() {
  Triple triple(sys::getProcessTriple());
  StringMap<bool> present = sys::getHostCPUFeatures();
  std::vector<Processor> processors = listProcessors();
  for (Processor &processor : reverse(processors)) {
    // Every AArch64 system that runs Linux programs has NEON.
    if (processor.architecture != triple.getArchName() ||
        (triple.isX86() && !all_of(processor.features, [&](auto &feature) {
           return present.lookup(feature);
         })))
      continue;
    for (StringRef feature : listExtensions(processor))
      if (present.lookup(feature))
        extend(processor, feature);
    processor.tuning = sys::getHostCPUName();
    if (long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
      processor.description.l1Bytes = bytes;
    if (long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
      processor.description.l2Bytes = bytes;
    return processor;
  }
  return createStringError("Plumb needs an AArch64 CPU, or an x86-64 CPU with "
                           "SSE4.2; pass --cpu to compile for another machine");
}

Expected<Processor> findProcessor(StringRef name) {
  if (name.empty())
    return findHost();
  SmallVector<StringRef> parts;
  name.split(parts, '+');
  std::vector<std::string> names;
  for (Processor &processor : listProcessors()) {
    std::vector<StringRef> extensions = listExtensions(processor);
    if (processor.name == parts.front() &&
        all_of(drop_begin(parts), [&](StringRef part) {
          return is_contained(extensions, part);
        })) {
      for (StringRef feature : drop_begin(parts))
        extend(processor, feature);
      return processor;
    }
    names.push_back(processor.name);
    for (StringRef feature : extensions)
      names.back() += ("[+" + feature + "]").str();
  }
  return createStringError("there is no CPU " + quote(name) +
                           "; the CPUs are: " + interleaved(names).str());
}

} // namespace plumb::cpu

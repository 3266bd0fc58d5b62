// Asks the CPU and the kernel what they offer.

#include "plumb/Runtime/Machine.h"
#include "Device/Device.h"
#include "plumb/Runtime/Error.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sched.h>
#include <thread>

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

using namespace plumb::runtime;
namespace fs = std::filesystem;

#if defined(__x86_64__)

std::string_view plumb::runtime::hostArchitecture() { return "x86_64"; }

static std::vector<CPUFeature> detectFeatures() {
  __builtin_cpu_init();
// The builtin takes only a literal. It also checks that the kernel saves the
// registers.
#define FEATURE(name) CPUFeature{name, __builtin_cpu_supports(name) != 0}
  return {FEATURE("cmov"),       FEATURE("mmx"),         FEATURE("sse"),
          FEATURE("sse2"),       FEATURE("sse3"),        FEATURE("ssse3"),
          FEATURE("sse4.1"),     FEATURE("sse4.2"),      FEATURE("popcnt"),
          FEATURE("avx"),        FEATURE("avx2"),        FEATURE("fma"),
          FEATURE("f16c"),       FEATURE("bmi"),         FEATURE("bmi2"),
          FEATURE("lzcnt"),      FEATURE("movbe"),       FEATURE("xsave"),
          FEATURE("avxvnni"),    FEATURE("avx512f"),     FEATURE("avx512bw"),
          FEATURE("avx512cd"),   FEATURE("avx512dq"),    FEATURE("avx512vl"),
          FEATURE("avx512vbmi"), FEATURE("avx512vbmi2"), FEATURE("avx512vnni"),
          FEATURE("avx512bf16"), FEATURE("avx512fp16")};
#undef FEATURE
}

#elif defined(__aarch64__)

std::string_view plumb::runtime::hostArchitecture() { return "aarch64"; }

static std::vector<CPUFeature> detectFeatures() {
  auto has = [](unsigned long word, unsigned long bits) {
    return (getauxval(word) & bits) == bits;
  };
  return {{"fp-armv8", has(AT_HWCAP, HWCAP_FP)},
          {"neon", has(AT_HWCAP, HWCAP_ASIMD)},
          {"dotprod", has(AT_HWCAP, HWCAP_ASIMDDP)},
          {"fullfp16", has(AT_HWCAP, HWCAP_FPHP | HWCAP_ASIMDHP)},
          {"fp16fml", has(AT_HWCAP, HWCAP_ASIMDFHM)},
          {"sve", has(AT_HWCAP, HWCAP_SVE)},
          {"sve2", has(AT_HWCAP2, HWCAP2_SVE2)},
          {"i8mm", has(AT_HWCAP2, HWCAP2_I8MM)},
          {"bf16", has(AT_HWCAP2, HWCAP2_BF16)}};
}

#else
#error "the runtime supports x86-64 and AArch64"
#endif

std::span<const CPUFeature> plumb::runtime::hostFeatures() {
  static const std::vector<CPUFeature> features = detectFeatures();
  return features;
}

static void requireFeatures(std::span<const std::string> names) {
  std::span<const CPUFeature> known = hostFeatures();
  std::string missing;
  for (const std::string &name : names) {
    auto feature = std::find_if(known.begin(), known.end(),
                                [&](auto &f) { return f.name == name; });
    if (feature == known.end())
      throw Error::input("the artifact needs the CPU feature '", name,
                         "', which this runtime does not know; use a newer "
                         "Plumb, or recompile the model on this machine");
    if (!feature->present)
      missing += concat(missing.empty() ? "" : ", ", name);
  }
  if (!missing.empty())
    throw Error::input("the artifact needs features that this CPU lacks (",
                       missing, "); recompile the model on this machine");
}

void plumb::runtime::requireRunnable(const Metadata &metadata) {
  if (metadata.hostVersion > PLUMB_HOST_VERSION)
    throw Error::input("the artifact is too new: it needs host version ",
                       metadata.hostVersion, ", and this runtime has ",
                       int(PLUMB_HOST_VERSION),
                       "; use a newer Plumb, or recompile the model");
  if (metadata.target != "cpu" && !isDeviceTarget(metadata.target))
    throw Error::input("the artifact is for the target '", metadata.target,
                       "', which this runtime cannot run; recompile the model "
                       "with --target=cpu");
  if (metadata.architecture != hostArchitecture())
    throw Error::input("the artifact is for ", metadata.architecture,
                       ", but this machine is ", hostArchitecture(),
                       "; recompile the model on this machine");
  requireFeatures(metadata.features);
}

/// The quota of one group, from the files of either version of cgroups. No
/// limit is spelt "max" or -1.
static std::optional<unsigned> readQuota(const fs::path &group, bool unified) {
  int64_t quota = 0, period = 0;
  if (unified) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0)
    return std::nullopt;
  return (quota + period - 1) / period;
}

std::optional<unsigned> plumb::runtime::cpuQuota(const std::string &root) {
  std::optional<unsigned> tightest;
  std::ifstream groups(fs::path(root) / "proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(groups, id, ':') &&
         std::getline(groups, controllers, ':') && std::getline(groups, path)) {
    bool unified = controllers.empty();
    if (!unified &&
        concat(",", controllers, ",").find(",cpu,") == std::string::npos)
      continue;
    fs::path mount = fs::path(root) / "sys/fs/cgroup" / controllers;
    // An ancestor's limit binds too, and is all that a container may see.
    fs::path group = fs::path(path).relative_path();
    for (;; group = group.parent_path()) {
      if (std::optional<unsigned> quota = readQuota(mount / group, unified))
        tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty())
        break;
    }
  }
  return tightest;
}

unsigned plumb::runtime::defaultThreadCount() {
  cpu_set_t allowed;
  // The call fails on a machine with more CPUs than a cpu_set_t holds.
  unsigned count = sched_getaffinity(0, sizeof(allowed), &allowed)
                       ? std::thread::hardware_concurrency()
                       : CPU_COUNT(&allowed);
  return std::max(1u, std::min(count, cpuQuota().value_or(count)));
}

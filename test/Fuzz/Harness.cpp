// Scratch files, and the entry points that libFuzzer and the sanitizers call.

#include "Harness.h"

#include "plumb/Runtime/Error.h"

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <unistd.h>

using namespace plumb;
namespace fs = std::filesystem;

namespace {
struct ScratchFolder {
  ScratchFolder() { fs::create_directory(path); }
  ~ScratchFolder() { fs::remove_all(path); }
  fs::path path =
      fs::temp_directory_path() / runtime::concat("plumb-fuzz-", getpid());
};
} // namespace

std::string fuzz::writeScratch(std::string_view name,
                               std::string_view contents) {
  static ScratchFolder folder;
  fs::path path = folder.path / name;
  std::ofstream file(path, std::ios::binary);
  expect(bool(file << contents << std::flush), "a scratch file is written");
  return path;
}

std::vector<std::string_view> fuzz::splitParts(std::string_view input,
                                               size_t count) {
  std::vector<std::string_view> parts;
  for (size_t end; (end = input.find(kPartSeparator)) != input.npos;
       input.remove_prefix(end + kPartSeparator.size()))
    parts.push_back(input.substr(0, end));
  parts.push_back(input);
  parts.resize(std::max(parts.size(), count), "");
  return parts;
}

bool fuzz::runtimeAccepts(const std::function<void()> &read) {
  try {
    read();
    return true;
  } catch (const runtime::Error &error) {
    expect(error.kind() == runtime::ErrorKind::Input,
           runtime::concat("the input is blamed for: ", error.what()));
    return false;
  }
}

void fuzz::expect(bool holds, std::string_view claim) {
  if (holds)
    return;
  std::cerr << "expected: " << claim << "\n";
  std::abort();
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz::fuzzOne({reinterpret_cast<const char *>(data), size});
  return 0;
}

/// The allocators in LLVM's and protobuf's headers poison memory, which their
/// libraries, being built without the sanitizer, hand out as it is.
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0:malloc_context_size=8";
}
// NOLINTEND(readability-identifier-naming)

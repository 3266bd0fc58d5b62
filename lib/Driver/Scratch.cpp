// Chooses between memory and a temporary file for a block of weights.

#include "Scratch.h"

#include "plumb/Runtime/Error.h"

#include "llvm/Support/FileSystem.h"

#include <fcntl.h>

using namespace plumb;
namespace fs = llvm::sys::fs;

static constexpr size_t kMaxPrivateBytes = size_t(1) << 30;

static void requireScratch(std::error_code error) {
  if (error)
    throw runtime::Error::input(
        "a model this large needs a temporary file for its weights: ",
        error.message(), "; set TMPDIR to a folder with room for them");
}

namespace {
struct ScratchFile {
  ScratchFile() {
    llvm::SmallString<128> path;
    requireScratch(fs::createTemporaryFile("plumb", "weights", number, path));
    requireScratch(fs::remove(path));
  }
  ScratchFile(const ScratchFile &) = delete;
  ~ScratchFile() { fs::closeFile(number); }

  int number = -1;
};
} // namespace

std::shared_ptr<std::byte> plumb::allocateWeights(size_t size) {
  if (size <= kMaxPrivateBytes) {
    auto buffer = std::make_shared<runtime::Buffer>(size);
    return {buffer, buffer->data()};
  }
  ScratchFile file;
  // On a full disk, a write to a page that was not reserved kills the process.
  requireScratch(
      {posix_fallocate(file.number, 0, off_t(size)), std::generic_category()});
  std::error_code error;
  auto pages = std::make_shared<fs::mapped_file_region>(
      file.number, fs::mapped_file_region::readwrite, size, 0, error);
  requireScratch(error);
  return {pages, reinterpret_cast<std::byte *>(pages->data())};
}

runtime::Artifact plumb::makeArtifact(const CompiledModel &model) {
  runtime::Bytes code = runtime::asBytes(model.code);
  if (model.weights.size <= kMaxPrivateBytes)
    return {model.metadata, code, model.weights.gather()};
  ScratchFile file;
  std::string path = "/proc/self/fd/" + std::to_string(file.number);
  runtime::writeArtifact(path, model.metadata, code, model.weights);
  return runtime::Artifact::read(path);
}

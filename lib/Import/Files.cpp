// Maps a model's files, and reports those that cannot be read.

#include "plumb/Import/Files.h"

#include "plumb/Import/Log.h"
#include "plumb/Support/Source.h"

#include "llvm/Support/FileSystem.h"

#include <filesystem>

using namespace mlir;
namespace fs = std::filesystem;

namespace plumb {

std::unique_ptr<llvm::MemoryBuffer> mapFile(TensorBuilder &builder,
                                            StringRef path, StringRef what) {
  // A device might never end.
  builder.require(llvm::sys::fs::get_file_type(path) !=
                      llvm::sys::fs::file_type::character_file,
                  Code::BadFile, "cannot read {0} {1}: it is a device", what,
                  quote(path));
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    builder.fail(Code::BadFile, "cannot read {0} {1}: {2}", what, quote(path),
                 file.getError().message());
  if (builder.log)
    builder.log->files.push_back(path.str());
  return std::move(*file);
}

std::unique_ptr<llvm::MemoryBuffer> mapWeights(TensorBuilder &builder,
                                               StringRef path, StringRef what) {
  builder.require(llvm::sys::fs::is_regular_file(path), Code::BadFile,
                  "{0} {1} is missing; a model's files must be copied together",
                  what, quote(path));
  std::unique_ptr<llvm::MemoryBuffer> file = mapFile(builder, path, what);
  // Tensors without elements leave an empty file.
  if (file->getBufferSize() != 0)
    if (auto other = explainFile(file->getBuffer(), FileKind::Raw))
      builder.fail(Code::BadFile, "{0} {1} {2}", what, quote(path), *other);
  return file;
}

/// Both paths are canonical. An empty `folder` holds nothing.
static bool holds(const fs::path &folder, const fs::path &file) {
  return !folder.empty() &&
         std::ranges::mismatch(folder, file).in1 == folder.end();
}

std::unique_ptr<llvm::MemoryBuffer> mapWeightsBeside(TensorBuilder &builder,
                                                     StringRef model,
                                                     StringRef location,
                                                     StringRef what) {
  fs::path relative = fs::path(location.str()).lexically_normal();
  builder.require(!relative.empty() && !location.contains('\0') &&
                      relative.is_relative() && *relative.begin() != "..",
                  Code::BadFile,
                  "{0} must lie in the model's folder, but is {1}", what,
                  quote(location));
  std::error_code error;
  fs::path named = fs::path(model.str()).parent_path() / relative;
  fs::path file = fs::canonical(named, error);
  fs::path owner = fs::absolute(model.str(), error);
  // A model that is a link has a second folder, as in Hugging Face's cache.
  builder.require(!fs::exists(named, error) ||
                      holds(fs::canonical(owner.parent_path(), error), file) ||
                      holds(fs::canonical(owner, error).parent_path(), file),
                  Code::BadFile,
                  "{0} must lie in the model's folder, but {1} leads to {2}",
                  what, quote(location), quote(file.native()));
  return mapWeights(builder, named.native(), what);
}

void failAsCutShort(TensorBuilder &builder, StringRef path, uint64_t size,
                    const Twine &tensor) {
  builder.fail(Code::BadFile,
               "{0} is {1}: its {2} bytes end before {3} does; {4}",
               quote(path), size == 0 ? "empty" : "cut short", size,
               tensor.str(), kCopyAgain);
}

StringRef FileView::text() const {
  StringRef text = bytes;
  text.consume_front("\ufeff");
  return text;
}

static std::string getName(FileView file) {
  return file.path.empty() ? "this" : quote(file.path);
}

/// `code` goes with the `complaint`.
[[noreturn]] static void failAs(Code code, TensorBuilder &builder,
                                FileView file, FileKind expected,
                                const Twine &complaint) {
  std::optional<std::string> other = explainFile(file.bytes, expected);
  builder.fail(other ? Code::BadFile : code, "{0} {1}", getName(file),
               other.value_or(complaint.str()));
}

void failAsBadFile(TensorBuilder &builder, FileView file, FileKind expected,
                   const Twine &complaint) {
  failAs(Code::BadFile, builder, file, expected, complaint);
}

void failAsTooDeep(TensorBuilder &builder, FileView file) {
  failAs(Code::Limit, builder, file, FileKind::Text,
         "nests past the limit of " + Twine(kMaxFileNesting) + " levels");
}

void failAsBadMessage(TensorBuilder &builder, FileView file, FileKind expected,
                      StringRef what) {
  if (!llvm::isUInt<31>(file.bytes.size()))
    failAs(Code::Limit, builder, file, expected,
           "is over protobuf's limit of 2 GiB; keep the weights in "
           "files of their own");
  if (identifyFile(file.bytes) == expected)
    failAsBadFile(builder, file, expected,
                  "is damaged, or nests past the limit of " +
                      Twine(kMaxFileNesting) + " levels; export it again");
  failAsBadFile(builder, file, expected,
                "is no " + what + ", or a damaged one");
}

/// `text` follows an opening quote. The closing one is dropped too.
static StringRef dropString(StringRef text) {
  while (!text.empty() && !text.consume_front("\""))
    text = text.substr(text.front() == '\\' ? 2 : 1);
  return text;
}

bool nestsTooDeeply(StringRef text, StringRef comment) {
  int depth = 0;
  while (!text.empty() && depth <= kMaxFileNesting) {
    if (text.consume_front("\"")) {
      text = dropString(text);
    } else if (text.starts_with(comment)) {
      text = text.split('\n').second;
    } else if (llvm::is_contained({"->", "=>", "<=", ">="},
                                  text.take_front(2))) {
      text = text.drop_front(2);
    } else {
      depth += StringRef("([{<").contains(text.front());
      depth -= depth > 0 && StringRef(")]}>").contains(text.front());
      text = text.drop_front();
    }
  }
  return depth > kMaxFileNesting;
}

} // namespace plumb

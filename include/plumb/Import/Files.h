// What the readers of all model formats share: mapping, parsing within limits,
// and saying what a refused file is instead.

#ifndef PLUMB_IMPORT_FILES_H
#define PLUMB_IMPORT_FILES_H

#include "plumb/Import/TensorBuilder.h"
#include "plumb/Support/FileKind.h"

#include "llvm/Support/MemoryBuffer.h"

namespace plumb {

/// Of protobuf's messages, and of brackets in text. A graph in a graph takes
/// three levels.
inline constexpr int kMaxFileNesting = 256;

/// `what` says in the error what the file is for.
std::unique_ptr<llvm::MemoryBuffer>
mapFile(TensorBuilder &builder, llvm::StringRef path, llvm::StringRef what);

/// The same for a file of raw weights. No parser would notice if that were a
/// web page, so this does.
std::unique_ptr<llvm::MemoryBuffer>
mapWeights(TensorBuilder &builder, llvm::StringRef path, llvm::StringRef what);

/// The same for weights that the file `model` names by `location`. A model must
/// not read files that are not its own, so they must lie in its folder, as must
/// what a link leads to.
std::unique_ptr<llvm::MemoryBuffer> mapWeightsBeside(TensorBuilder &builder,
                                                     llvm::StringRef model,
                                                     llvm::StringRef location,
                                                     llvm::StringRef what);

/// Reports that the file of weights `path` has only `size` bytes, and so ends
/// before `tensor` does.
[[noreturn]] void failAsCutShort(TensorBuilder &builder, llvm::StringRef path,
                                 uint64_t size, const llvm::Twine &tensor);

/// A file's contents. A model in memory has no path.
struct FileView {
  llvm::StringRef path, bytes;

  /// The contents without the byte order mark that some editors write.
  llvm::StringRef text() const;
};

/// Reports what `file` is instead of `expected`, or else the reader's
/// `complaint`, which follows the file's name.
[[noreturn]] void failAsBadFile(TensorBuilder &builder, FileView file,
                                FileKind expected,
                                const llvm::Twine &complaint);

/// The same for a binary protobuf message, `what`, that cannot be parsed.
[[noreturn]] void failAsBadMessage(TensorBuilder &builder, FileView file,
                                   FileKind expected, llvm::StringRef what);

[[noreturn]] void failAsTooDeep(TensorBuilder &builder, FileView file);

/// Whether brackets nest too deeply in `text` for a parser that recurses.
/// Strings do not count, nor does the rest of a line after `comment`.
bool nestsTooDeeply(llvm::StringRef text, llvm::StringRef comment);

} // namespace plumb

#endif // PLUMB_IMPORT_FILES_H

// Tells what a file is from its bytes, so that a reader which refuses one can
// say what it was given. This needs no LLVM, since the runtime uses it too.

#ifndef PLUMB_SUPPORT_FILEKIND_H
#define PLUMB_SUPPORT_FILEKIND_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace plumb {

enum class FileKind : uint8_t {
  /// Bytes with no signature, such as a shard of weights.
  Raw,
  /// Any text but the kinds below.
  Text,
  ONNX,
  GraphDef,
  TextGraphDef,
  SavedModel,
  Npy,
  Npz,
  Artifact,
  /// What a failed download leaves: nothing, a Git LFS pointer or a web page.
  StandIn,
  /// Compressed, or an archive.
  Packed,
  /// A format that Plumb does not read.
  Foreign,
};

FileKind identifyFile(std::string_view bytes);

/// What `bytes` are instead of the `expected` kind, and the cure, in words that
/// follow the file's name: "is empty; copy or download it again". Nothing, if
/// the reader's own complaint is the better one.
std::optional<std::string> explainFile(std::string_view bytes,
                                       FileKind expected);

inline constexpr std::string_view kCopyAgain = "copy or download it again";

} // namespace plumb

#endif // PLUMB_SUPPORT_FILEKIND_H

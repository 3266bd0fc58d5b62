// What an artifact says about itself, and its JSON form.

#ifndef PLUMB_RUNTIME_METADATA_H
#define PLUMB_RUNTIME_METADATA_H

#include "plumb/Runtime/Host.h"
#include "plumb/Runtime/Tensor.h"

#include <variant>

namespace plumb::runtime {

/// A fixed extent, or text for an open one. In an input, equal texts must get
/// equal sizes, except that the empty text takes any size. In a result, the
/// text is only for display.
using Dim = std::variant<int64_t, std::string>;

struct TensorSpec {
  std::string name;
  ElementType type = ElementType::F32;
  std::vector<Dim> dims;
  /// "sequence", "optional" or "optional_sequence" if this is the first of the
  /// tensors that stand for one, and otherwise empty.
  std::string container;

  bool operator==(const TensorSpec &) const = default;
};

/// Spells the type, as in "f32[batch,?,384]".
std::string toString(const TensorSpec &spec);

/// Lists the names for a message, as in "'a', 'b'".
std::string listNames(std::span<const TensorSpec> specs);

/// An input `x` may also be called `x:0`, as TensorFlow does.
inline std::string_view dropFirstPort(std::string_view name) {
  return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

struct Signature {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> results;

  bool operator==(const Signature &) const = default;
};

/// One call of `PlumbHost::parallelFor` in the generated code.
struct Launch {
  std::string kernel;
  std::string family;
  /// The names of the source nodes that the kernel computes.
  std::vector<std::string> nodes;
  /// For each call; 0 if not known.
  int64_t flops = 0;

  bool operator==(const Launch &) const = default;
};

/// What an artifact was compiled from.
struct Source {
  /// The model's file or folder, without the folders above it.
  std::string name;
  /// The BLAKE3 of its files, in the order in which they were read.
  std::string hash;
  /// The compiler's options, as the command spells them.
  std::vector<std::string> flags;

  bool operator==(const Source &) const = default;
};

struct Metadata {
  int hostVersion = PLUMB_HOST_VERSION;
  std::string target = "cpu";
  /// "x86_64" or "aarch64".
  std::string architecture;
  /// The CPU features that the code needs, as LLVM spells them, without "+".
  std::vector<std::string> features;
  Signature signature;
  std::vector<Launch> launches;
  Source source;

  bool operator==(const Metadata &) const = default;
};

/// A name that is not UTF-8 becomes an array of its bytes, so none is altered.
std::string toJSON(const Metadata &metadata);
Metadata parseMetadata(std::string_view text);

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_METADATA_H

// Reads files by mapping them, and writes them atomically.

#ifndef PLUMB_RUNTIME_FILE_H
#define PLUMB_RUNTIME_FILE_H

#include "plumb/Runtime/Buffer.h"

#include <functional>
#include <string>

namespace plumb::runtime {

/// Read-only pages, which stay mapped while any copy of this lives.
class Mapping {
public:
  Mapping() = default;
  /// Maps the whole of a regular file.
  static Mapping ofFile(const std::string &path);
  /// Copies machine code into pages that can be executed.
  static Mapping ofCode(Bytes code);

  Bytes bytes() const { return {pages.get(), size}; }

private:
  Mapping(void *address, size_t size);

  std::shared_ptr<const std::byte> pages;
  size_t size = 0;
};

using ByteSink = std::function<void(Bytes)>;

/// Writes what `produce` gives to its sink. The file at `path` is replaced in
/// one step once all is written, and is untouched if anything throws or the
/// process dies. Symbolic links are followed. A device, a pipe or an open
/// descriptor such as /dev/stdout is written in place, and "-" is standard
/// output.
void writeFile(const std::string &path,
               const std::function<void(const ByteSink &)> &produce);
void writeFile(const std::string &path, std::string_view contents);

/// Whether `writeFile` would send `path` to standard output.
bool isStandardOutput(const std::string &path);

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_FILE_H

// Keeps a model's names as text, on a terminal and in a command.

#ifndef PLUMB_SUPPORT_TEXT_H
#define PLUMB_SUPPORT_TEXT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace plumb {

/// `text`, unless it has control characters or is not UTF-8. Then each byte
/// outside printable ASCII becomes a backslash and two hexadecimal digits.
std::string escape(llvm::StringRef text);

/// "'a', 'b' and 7 more", or "none".
std::string quoteSome(llvm::ArrayRef<llvm::StringRef> names, size_t most);

/// One word of a POSIX shell, with all the bytes of `word`.
std::string quoteForShell(llvm::StringRef word);

/// A flag for a message, from which it can be pasted into a shell.
inline std::string showFlag(llvm::StringRef flag) {
  return quoteForShell(escape(flag));
}

} // namespace plumb

#endif // PLUMB_SUPPORT_TEXT_H

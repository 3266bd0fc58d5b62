// Keeps a model's names as text on a terminal, without LLVM.

#ifndef PLUMB_RUNTIME_PRINTABLE_H
#define PLUMB_RUNTIME_PRINTABLE_H

#include <string>

namespace plumb::runtime {

/// `name`, unless it has control characters or is not UTF-8. Then each byte
/// outside printable ASCII becomes a backslash and two hexadecimal digits.
std::string printable(std::string_view name);

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_PRINTABLE_H

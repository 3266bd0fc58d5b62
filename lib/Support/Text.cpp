// Escapes and quotes a model's names.

#include "plumb/Support/Text.h"

#include "plumb/Support/Source.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"

using namespace mlir;

namespace plumb {

std::string escape(StringRef text) {
  if (llvm::sys::unicode::columnWidthUTF8(text) >= 0)
    return text.str();
  std::string escaped;
  llvm::raw_string_ostream os(escaped);
  llvm::printEscapedString(text, os);
  return escaped;
}

std::string quoteSome(ArrayRef<StringRef> names, size_t most) {
  std::string text =
      llvm::join(llvm::map_range(names.take_front(most), quote), ", ");
  if (names.size() > most)
    text += " and " + std::to_string(names.size() - most) + " more";
  return names.empty() ? "none" : text;
}

std::string quoteForShell(StringRef word) {
  if (!word.empty() && llvm::all_of(word, [](char c) {
        return llvm::isAlnum(c) || StringRef("_-./:=,+@").contains(c);
      }))
    return word.str();
  return "'" + llvm::join(llvm::split(word, '\''), R"('\'')") + "'";
}

} // namespace plumb

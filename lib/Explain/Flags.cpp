// Spells import options as the command takes them.

#include "plumb/Explain/Flags.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace plumb {

static std::string spell(const InputShape &shape) {
  auto extents = llvm::map_to_vector(shape.extents, [](const InputExtent &e) {
    return !e ? "?" : e->getSymbol() ? e->getSymbol()->str() : e->str();
  });
  bool hasX =
      llvm::any_of(extents, [](StringRef e) { return e.contains('x'); });
  std::string text =
      hasX ? "[" + llvm::join(extents, ",") + "]" : llvm::join(extents, "x");
  return shape.elementType.empty() ? text : text + ":" + shape.elementType;
}

static std::string spell(const Binding &binding) {
  const auto *tensor = std::get_if<BoundTensor>(&binding);
  if (!tensor)
    return std::get<std::string>(binding);
  return "<" + tensor->elementType + " " +
         toString(Shape(ArrayRef(tensor->shape))) + ">";
}

std::vector<std::string> spellFlags(const ImportOptions &options) {
  std::vector<std::string> flags;
  for (const auto &[name, shape] : options.inputShapes)
    flags.push_back("--input-shape=" + name + "=" + spell(shape));
  for (const auto &[name, value] : options.bindings)
    flags.push_back("--bind=" + name + "=" + spell(value));
  if (!options.outputs.empty())
    flags.push_back("--outputs=" + llvm::join(options.outputs, ","));
  if (options.inference)
    flags.emplace_back("--inference");
  if (!options.signature.empty())
    flags.push_back("--signature=" + options.signature);
  return flags;
}

} // namespace plumb

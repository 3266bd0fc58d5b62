// Finds the names that a mistyped one may stand for.

#include "plumb/Import/Names.h"

#include "plumb/Import/TensorBuilder.h"
#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

using namespace mlir;

namespace plumb {

/// People often leave out the scopes around a name, or a number after it.
static unsigned measureDistance(StringRef wanted, StringRef name) {
  // The edit distance takes quadratic time.
  constexpr size_t kCompared = 256;
  auto edits = [&](StringRef other) {
    return 2 * wanted.take_back(kCompared).edit_distance_insensitive(
                   other.take_back(kCompared));
  };
  return std::min({edits(name), edits(name.substr(name.rfind('/') + 1)) + 1,
                   name.contains_insensitive(wanted) ? 3 : UINT_MAX});
}

/// Empty if even the nearest differs in over half of its letters.
static SmallVector<StringRef> findNearest(StringRef wanted,
                                          ArrayRef<StringRef> names) {
  constexpr size_t kListed = 3;
  std::vector<std::tuple<unsigned, size_t, StringRef>> ranked;
  for (StringRef name : names)
    ranked.emplace_back(measureDistance(wanted, name), name.size(), name);
  llvm::sort(ranked);
  ranked.erase(llvm::unique(ranked), ranked.end());
  if (ranked.empty())
    return {};
  size_t best = std::get<0>(ranked.front());
  size_t most =
      std::min({2 * best, best + 2, std::max<size_t>(wanted.size(), 3)});
  std::erase_if(ranked, [&](auto &entry) { return std::get<0>(entry) > most; });
  return llvm::map_to_vector(ArrayRef(ranked).take_front(kListed),
                             [](auto &entry) { return std::get<2>(entry); });
}

static void reportUnknown(const ModelNames &names, Location loc, StringRef flag,
                          StringRef name) {
  constexpr size_t kListedInputs = 8;
  InFlightDiagnostic error = emit(loc, Code::UnknownName)
                             << flag << " names " << quote(name);
  if (names.nodes.contains(name)) {
    error << ", which is a node; name its result, "
          << quote(names.nodes.at(name));
    return;
  }
  SmallVector<StringRef> nearest = findNearest(name, names.tensors);
  error << ", but the model has no such tensor";
  if (!nearest.empty())
    error << "; the nearest " << (nearest.size() == 1 ? "is " : "are ")
          << quoteSome(nearest, nearest.size());
  if (flag == "--outputs")
    error.attachNote() << "`plumb inspect` lists the tensors";
  else
    error.attachNote() << (names.inputs.size() == 1 ? "the model's input is "
                                                    : "the model's inputs are ")
                       << quoteSome(names.inputs, kListedInputs);
}

void ModelNames::check(Location loc, const ImportOptions &options,
                       function_ref<bool(StringRef)> isKnown) const {
  bool hasFailed = false;
  auto checkAll = [&](StringRef flag, const auto &given) {
    for (const std::string &name : given)
      if (!isKnown(name)) {
        reportUnknown(*this, loc, flag, name);
        hasFailed = true;
      }
  };
  checkAll("--input-shape", llvm::make_first_range(options.inputShapes));
  checkAll("--bind", llvm::make_first_range(options.bindings));
  checkAll("--outputs", options.outputs);
  if (hasFailed)
    throw ImportFailure();
}

} // namespace plumb

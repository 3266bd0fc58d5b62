// Sums the products of extents that say how much arithmetic each op does.

#include "plumb/Explain/Flops.h"

#include "Conditions.h"
#include "plumb/Dialect/Plumb/IR/PlumbOps.h"
#include "plumb/Support/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

#include <map>

using namespace mlir;

namespace plumb {

/// The extents whose product is the op's number of multiplies.
static std::optional<Shape> getFactors(Operation *op) {
  Shape factors;
  if (auto product = dyn_cast<MatMulOp>(op)) {
    factors = getShape(product.getResult());
    factors.push_back(getShape(product.getLhs()).back());
  } else if (auto conv = dyn_cast<ConvOp>(op)) {
    factors = getShape(conv.getResult());
    WindowLayout layout{std::ssize(factors), conv.getChannelsFirst()};
    factors.erase(factors.begin() + layout.getChannelAxis());
    factors.append(getShape(conv.getWeight()));
  } else if (auto layer = dyn_cast<RecurrentOp>(op)) {
    factors = getShape(layer.getInput());
    Shape recurrence = getShape(layer.getRecurrence());
    factors.back() += recurrence.front();
    factors.push_back(recurrence.back());
  } else {
    return std::nullopt;
  }
  return factors;
}

/// Three digits, and a prefix of the metric system.
static std::string abbreviate(double count) {
  StringRef prefixes = " kMGTPE";
  for (; count >= 999.5 && prefixes.size() > 1; count /= 1000)
    prefixes = prefixes.drop_front();
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format("%.3g %c", count, prefixes[0]);
  return StringRef(text).rtrim().str();
}

Flops countFlops(ModuleOp module) {
  constexpr size_t kMaxLength = 100;
  // The coefficient of each product of open extents, by its text.
  std::map<std::string, double> terms;
  std::set<std::string> symbols;
  bool hasFlow = false;
  module.walk([&](Operation *op) {
    std::optional<Shape> factors = getFactors(op);
    if (!factors)
      return;
    hasFlow |= !isa<func::FuncOp>(op->getParentOp());
    double count = 2;
    std::multiset<std::string> open;
    for (Extent factor : *factors) {
      if (factor.getOffset() == 0 && factor.getTerms().size() == 1) {
        int64_t coefficient = factor.getTerms().front().coefficient;
        count *= double(coefficient);
        factor = floorDiv(factor, coefficient);
      }
      if (factor.isConstant())
        count *= double(factor.getOffset());
      else
        open.insert(factor.getSymbol() ? " x " + factor.str()
                                       : " x (" + factor.str() + ")");
      for (StringRef name : listSymbols(factor))
        symbols.insert(Extent::symbol(name).str());
    }
    terms[llvm::join(open, "")] += count;
  });

  auto spell = [](const auto &term) {
    return abbreviate(term.second) + term.first;
  };
  std::string text =
      terms.empty() ? "0" : llvm::join(llvm::map_range(terms, spell), " + ");
  if (text.size() > kMaxLength)
    text = "depends on " + llvm::join(symbols, ", ");
  else if (hasFlow)
    text += ", if each branch and loop body runs once";
  if (hasFlow || !symbols.empty())
    return {std::nullopt, escape(text)};
  return {terms[""], text};
}

} // namespace plumb

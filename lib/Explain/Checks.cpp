// Words the requirements on open extents, for `check` and for a run that fails.

#include "plumb/Explain/Checks.h"

#include "Conditions.h"
#include "plumb/Dialect/Plumb/IR/PlumbOps.h"
#include "plumb/Dialect/Plumb/IR/Symbols.h"
#include "plumb/Explain/Finding.h"
#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace plumb {

// A model may have as many conditions as nodes. Past these bounds on the work,
// the words get plainer.

/// How many symbols and operations are evaluated in the search for rules.
constexpr int64_t kMaxEvaluated = 1 << 25;
/// How many ops are passed in all traces.
constexpr int64_t kMaxTraced = 1 << 14;

static std::string show(const Extent &extent) { return escape(extent.str()); }
static std::string show(StringRef symbol) {
  return show(Extent::symbol(symbol));
}

/// The first axis of an input that has each symbol.
static llvm::StringMap<std::string> describeInputSymbols(ModuleOp module) {
  llvm::StringMap<std::string> origins;
  for (auto function : module.getOps<func::FuncOp>())
    for (BlockArgument argument : function.getArguments()) {
      auto name = function.getArgAttrOfType<StringAttr>(argument.getArgNumber(),
                                                        kNameAttr);
      auto type = dyn_cast<RankedTensorType>(argument.getType());
      if (!type || !isa_and_present<ExtentsAttr>(type.getEncoding()))
        continue;
      for (auto [axis, extent] : llvm::enumerate(getShape(type)))
        if (std::optional<StringRef> symbol = extent.getSymbol())
          origins.try_emplace(
              *symbol,
              llvm::formatv("axis {0} of input {1}", axis,
                            name ? quote(name)
                                 : std::to_string(argument.getArgNumber())));
    }
  return origins;
}

//===----------------------------------------------------------------------===//
// One symbol
//===----------------------------------------------------------------------===//

namespace {
/// How long a scan of sizes must be to see all that some conditions do.
struct Survey {
  void add(const Extent &extent) {
    note(extent.getOffset());
    for (const Term &term : extent.getTerms()) {
      note(term.coefficient);
      for (const AtomRef &factor : term.factors)
        for (const Extent &operand : factor->operands)
          add(operand);
    }
  }
  /// Larger constants are bounds that stand for the end of an axis.
  void note(int64_t constant) {
    ++size;
    if (constant > -kLargest && constant < kLargest)
      last = std::max(last, kShortest + 3 * std::abs(constant));
  }

  static constexpr int64_t kShortest = 1024, kLargest = 1 << 14;
  int64_t size = 0, last = kShortest;
};

struct SymbolRule {
  /// Empty if any size will do.
  std::string text;
  Location loc;
};
} // namespace

static std::optional<SymbolRule> findSymbolRule(StringRef symbol,
                                                ArrayRef<PlacedCondition> all,
                                                int64_t &budget) {
  Survey survey;
  for (const Condition &condition : all)
    survey.add(condition.value);
  if (survey.size * survey.last > budget)
    return std::nullopt;
  budget -= survey.size * survey.last;

  // The node to name is the one that refuses the most sizes.
  std::vector<int64_t> refusals(all.size());
  auto works = [&](int64_t size) {
    const auto *broken = llvm::find_if(all, [&](const Condition &condition) {
      return !holds(condition, [=](StringRef) { return size; });
    });
    if (broken != all.end())
      ++refusals[broken - all.begin()];
    return broken == all.end();
  };
  std::optional<SizeRule> rule = findRule(works, 1, survey.last);
  if (!rule)
    return std::nullopt;
  auto strictest = llvm::max_element(refusals);
  Location loc = all[strictest - refusals.begin()].loc;
  if (*strictest == 0)
    return SymbolRule{works(0) ? "" : show(symbol) + " must be at least 1",
                      loc};
  if (rule->isExact)
    return SymbolRule{show(symbol) + " must be " + rule->text, loc};
  return SymbolRule{"only some sizes of " + show(symbol) + " work, such as " +
                        rule->text,
                    loc};
}

namespace {
/// The conditions that name only the inputs' symbols.
struct InputConditions {
  explicit InputConditions(ModuleOp module);

  llvm::StringMap<std::string> origins;
  llvm::MapVector<StringRef, SymbolRule> rules;
  /// Those that no rule stands for.
  std::vector<PlacedCondition> others;
};
} // namespace

InputConditions::InputConditions(ModuleOp module)
    : origins(describeInputSymbols(module)) {
  if (origins.empty())
    return;
  llvm::MapVector<StringRef, std::vector<PlacedCondition>> bySymbol;
  for (const PlacedCondition &condition : listConditions(module)) {
    SmallVector<StringRef, 2> symbols = listSymbols(condition.value);
    if (!llvm::all_of(symbols,
                      [&](StringRef name) { return origins.contains(name); }))
      continue;
    (symbols.size() == 1 ? bySymbol[origins.find(symbols[0])->first()] : others)
        .push_back(condition);
  }
  int64_t budget = kMaxEvaluated;
  for (auto &[symbol, own] : bySymbol)
    if (std::optional<SymbolRule> rule = findSymbolRule(symbol, own, budget))
      rules.insert({symbol, *rule});
    else
      llvm::append_range(others, own);
}

//===----------------------------------------------------------------------===//
// Several symbols
//===----------------------------------------------------------------------===//

/// Broadcasting gives polynomials that nobody could read, for simple claims.
static std::optional<std::string> describePair(const Condition &condition,
                                               StringRef a, StringRef b) {
  static constexpr std::array kSizes = {1, 2, 3, 4, 7, 12, 64, 1000, 1 << 20};
  auto matches = [&](function_ref<bool(int64_t, int64_t)> claim) {
    return llvm::all_of(kSizes, [&](int64_t x) {
      return llvm::all_of(kSizes, [&](int64_t y) {
        return claim(x, y) == holds(condition, [&](StringRef name) {
                 return name == a ? x : y;
               });
      });
    });
  };
  if (matches([](int64_t, int64_t) { return true; }))
    return "";
  for (bool aMayBeOne : {false, true})
    for (bool bMayBeOne : {false, true})
      if (matches([&](int64_t x, int64_t y) {
            return x == y || (aMayBeOne && x == 1) || (bMayBeOne && y == 1);
          }))
        return show(a) + " must equal " + show(b) +
               (aMayBeOne && bMayBeOne ? ", unless either is 1"
                : aMayBeOne || bMayBeOne
                    ? ", unless " + show(aMayBeOne ? a : b) + " is 1"
                    : "");
  return std::nullopt;
}

static std::string describe(const Condition &condition) {
  constexpr size_t kMaxLength = 120;
  SmallVector<StringRef, 2> symbols = listSymbols(condition.value);
  if (symbols.size() == 2)
    if (auto text = describePair(condition, symbols[0], symbols[1]))
      return *text;
  Extent value = condition.value;
  if (condition.isEquality && value.getTerms().front().coefficient < 0)
    value = -value;
  std::vector<Term> positive;
  llvm::copy_if(value.getTerms(), std::back_inserter(positive),
                [](const Term &term) { return term.coefficient > 0; });
  Extent lhs = Extent::sum(std::move(positive));
  std::string text =
      lhs.isConstant()
          ? show(value.getOffset() - value) + " must be at most " +
                std::to_string(value.getOffset())
          : show(lhs) +
                (condition.isEquality ? " must equal " : " must be at least ") +
                show(lhs - value);
  if (text.size() <= kMaxLength)
    return text;
  return "only some sizes of " +
         llvm::join(llvm::map_range(symbols,
                                    [](StringRef name) { return show(name); }),
                    " and ") +
         " work; check yours with --input-shape";
}

std::vector<std::string> describeRequirements(ModuleOp module) {
  InputConditions conditions(module);
  std::vector<std::string> lines;
  llvm::StringSet<> said = {""};
  auto add = [&](Location loc, const std::string &text) {
    if (said.insert(text).second)
      lines.push_back(describeLocation(loc) + text);
  };
  for (const SymbolRule &rule : llvm::make_second_range(conditions.rules))
    add(rule.loc, rule.text);
  for (const PlacedCondition &condition : conditions.others)
    add(condition.loc, describe(condition));
  return lines;
}

//===----------------------------------------------------------------------===//
// Run-time checks
//===----------------------------------------------------------------------===//

namespace {
class CheckExplainer {
public:
  explicit CheckExplainer(ModuleOp module) : inputs(module) {}
  void explain(Block &block);

private:
  std::string makeNotes(Operation *op, const Condition &condition);
  void define(const Extent &symbol, Operation *op);

  InputConditions inputs;
  /// The nodes that define the other symbols.
  llvm::StringMap<SourceNode> definers;
  /// What has been checked on the way here.
  ConditionSet checked;
  int64_t budget = kMaxTraced;
};
} // namespace

std::string CheckExplainer::makeNotes(Operation *op,
                                      const Condition &condition) {
  std::string text, help;
  for (const std::string &note : traceCondition(op, condition, budget))
    text += "\n note: " + escape(note);
  bool isTraced = !text.empty(), isOfInputs = true;
  SmallVector<StringRef, 2> symbols = listSymbols(condition.value);
  for (StringRef name : symbols) {
    isOfInputs &= inputs.origins.contains(name);
    if (definers.contains(name))
      text += "\n note: " + show(name) + " is found during the run, by " +
              definers.at(name).str();
    else if (!isTraced && inputs.origins.contains(name))
      text += "\n note: " + show(name) + " is " + inputs.origins.at(name);
    if (const auto *rule = inputs.rules.find(name);
        rule != inputs.rules.end() && !rule->second.text.empty())
      help += "\n help: " + rule->second.text;
  }
  if (isOfInputs && (help.empty() || symbols.size() > 1))
    help += "\n help: `plumb check` with --input-shape looks for the nearest "
            "sizes that work";
  return text + help;
}

void CheckExplainer::define(const Extent &symbol, Operation *op) {
  SmallVector<SourceNode, 1> nodes = getSourceNodes(op->getLoc());
  if (std::optional<StringRef> name = symbol.getSymbol();
      name && !nodes.empty() && !inputs.origins.contains(*name))
    definers.try_emplace(*name, nodes.front());
}

void CheckExplainer::explain(Block &block) {
  SmallVector<Condition> own;
  for (Operation &op : block) {
    for (const auto &[condition, message] : getChecks(&op)) {
      if (!checked.insert(condition))
        continue;
      own.push_back(condition);
      std::string text = escape(message) + makeNotes(&op, condition);
      OpBuilder builder(&op);
      if (auto require = dyn_cast<RequireOp>(op))
        require.setMessage(text);
      else
        RequireOp::create(builder, op.getLoc(), ArrayRef(condition.value),
                          condition.isEquality, text);
    }
    for (const Extent &symbol : getDefinedSymbols(&op))
      define(symbol, &op);
    for (Region &region : op.getRegions()) {
      for (Type type : region.getArgumentTypes())
        for (const Extent &extent : getExtents(type))
          define(extent, &op);
      explain(region.front());
    }
  }
  for (const Condition &condition : own)
    checked.erase(condition);
}

void explainChecks(ModuleOp module) {
  CheckExplainer explainer(module);
  for (auto function : module.getOps<func::FuncOp>())
    explainer.explain(function.front());
}

} // namespace plumb

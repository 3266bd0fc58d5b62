// Lists and evaluates conditions, and puts the sizes that meet them into words.

#include "Conditions.h"

#include "plumb/Dialect/Plumb/IR/PlumbOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/InterleavedRange.h"

#include <cmath>

using namespace mlir;

namespace plumb {

SmallVector<Requirement, 0> getChecks(Operation *op) {
  if (auto require = dyn_cast<RequireOp>(op))
    return {{require.getCondition(), require.getMessage().str()}};
  return getOpenRequirements(op);
}

std::vector<PlacedCondition> listConditions(ModuleOp module) {
  std::vector<PlacedCondition> conditions;
  ConditionSet seen;
  for (auto function : module.getOps<func::FuncOp>())
    for (Operation &op : function.getOps())
      for (const Requirement &check : getChecks(&op))
        if (seen.insert(check.condition))
          conditions.push_back({check.condition, op.getLoc()});
  return conditions;
}

SmallVector<StringRef, 2> listSymbols(const Extent &extent) {
  std::set<StringRef> names;
  extent.walkSymbols([&](StringRef name) { names.insert(name); });
  return llvm::to_vector<2>(names);
}

//===----------------------------------------------------------------------===//
// Evaluation
//===----------------------------------------------------------------------===//

// Doubles cannot overflow, and are exact for any size that a tensor may have.
// `Extent::substitute` would take a hundred times as long.

using SizeFn = function_ref<int64_t(StringRef)>;
static double evaluate(const Extent &extent, SizeFn getSize);

static double evaluate(const Atom &atom, SizeFn getSize) {
  if (atom.kind == Atom::Kind::Symbol)
    return double(getSize(atom.name));
  double value = evaluate(atom.operands.front(), getSize);
  for (const Extent &operand : llvm::drop_begin(atom.operands)) {
    double other = evaluate(operand, getSize);
    if (atom.kind == Atom::Kind::FloorDiv)
      value = other == 0 ? 0 : std::floor(value / other);
    else if (atom.kind == Atom::Kind::Broadcast)
      value = value == 1 ? other : value;
    else
      value = atom.kind == Atom::Kind::Min ? std::min(value, other)
                                           : std::max(value, other);
  }
  return value;
}

static double evaluate(const Extent &extent, SizeFn getSize) {
  auto sum = double(extent.getOffset());
  for (const Term &term : extent.getTerms()) {
    auto product = double(term.coefficient);
    for (const AtomRef &factor : term.factors)
      product *= evaluate(*factor, getSize);
    sum += product;
  }
  return sum;
}

bool holds(const Condition &condition, SizeFn getSize) {
  double value = evaluate(condition.value, getSize);
  return condition.isEquality ? value == 0 : value >= 0;
}

//===----------------------------------------------------------------------===//
// Rules
//===----------------------------------------------------------------------===//

using WorksFn = function_ref<bool(int64_t)>;

/// Beyond this, a product of two sizes is no longer exact.
constexpr int64_t kEndless = 1 << 24;

/// The last size that works in steps of `step` from `size`, which does.
static int64_t findEnd(WorksFn works, int64_t size, int64_t step) {
  bool isGrowing = true;
  for (int64_t count = 1; count > 0 && size < kEndless;
       count = isGrowing ? count * 2 : count / 2) {
    int64_t next = size + count * step;
    if (next >= 1 && works(next))
      size = next;
    else
      isGrowing = false;
  }
  return size;
}

static std::string describeSteps(int64_t low, int64_t high, int64_t period) {
  if (low == high)
    return std::to_string(low);
  std::string range =
      high >= kEndless ? llvm::formatv("at least {0}", low).str()
      : low <= period  ? llvm::formatv("at most {0}", high).str()
                       : llvm::formatv("from {0} to {1}", low, high).str();
  if (period == 1)
    return range;
  std::string text = llvm::formatv("a multiple of {0}", period);
  if (low % period != 0)
    text = llvm::formatv("{0} more than {1}", low % period, text);
  return low <= period && high >= kEndless ? text : text + ", " + range;
}

std::optional<SizeRule> findRule(WorksFn works, int64_t first, int64_t last) {
  constexpr size_t kMaxListed = 6;
  auto good = llvm::filter_to_vector(llvm::seq_inclusive(first, last), works);
  if (good.empty())
    return std::nullopt;
  int64_t period = good.size() == 1 ? 1 : good[1] - good[0];
  bool isEven = llvm::all_of(llvm::seq<size_t>(1, good.size()), [&](size_t at) {
    return good[at] - good[at - 1] == period;
  });
  if (isEven && (period == 1 || good.size() > 2))
    return SizeRule{describeSteps(findEnd(works, good.front(), -period),
                                  findEnd(works, good.back(), period), period)};
  if (good.size() <= kMaxListed)
    return SizeRule{llvm::formatv(
        "{0} or {1}", llvm::interleaved(ArrayRef(good).drop_back()).str(),
        good.back())};
  // Sizes that repeat in runs, such as 25 to 32, 57 to 64 and so on.
  for (int64_t step = 2; step <= (last - good.front()) / 3; ++step) {
    auto low = int64_t(llvm::alignTo(good.front(), step)), size = low;
    while (size <= last && llvm::binary_search(good, size))
      size += step;
    if (size > last)
      return SizeRule{describeSteps(findEnd(works, low, -step),
                                    findEnd(works, size - step, step), step),
                      /*isExact=*/false};
  }
  return std::nullopt;
}

} // namespace plumb

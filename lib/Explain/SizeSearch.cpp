// Scans sizes outward from those given. The conditions are polynomials with
// floordiv, min and max, for which there is no solver upstream; but few axes
// are involved, and those mostly change together.

#include "SizeSearch.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace llvm;

namespace plumb {

/// How many axes are tried in all combinations.
constexpr size_t kMaxCombined = 6;
/// How far the rule behind a size is checked on either side of it.
constexpr int64_t kRuleReach = 1024;

namespace {
using Sizes = std::vector<int64_t>;
using Group = SmallVector<size_t>;

class Search {
public:
  Search(ArrayRef<OpenAxis> axes, ArrayRef<Condition> all);
  std::optional<SizeSolution> run();

private:
  struct Test {
    Condition condition;
    Group axes;
  };

  double evaluate(const Extent &extent, const Sizes &sizes) const;
  double evaluate(const Atom &atom, const Sizes &sizes) const;
  bool holds(const Test &test, const Sizes &sizes) const;
  /// Whether all of `some` hold. The one that does not is tried first next
  /// time.
  bool holds(MutableArrayRef<const Test *> some, const Sizes &sizes) const;
  std::optional<Sizes> scan(const Group &group, Sizes sizes,
                            MutableArrayRef<const Test *> some) const;
  std::vector<Group> listGroups(const Sizes &sizes) const;
  double rate(const Sizes &sizes) const;
  std::string describeRule(const Group &group, Sizes sizes);

  ArrayRef<OpenAxis> axes;
  StringMap<size_t> positions;
  std::vector<Test> tests;
  std::vector<const Test *> everything;
};
} // namespace

Search::Search(ArrayRef<OpenAxis> axes, ArrayRef<Condition> all) : axes(axes) {
  for (auto [index, axis] : enumerate(axes))
    positions[axis.symbol] = index;
  for (const Condition &condition : all) {
    Test test{condition};
    bool isKnown = true;
    condition.value.walkSymbols([&](StringRef name) {
      isKnown &= positions.contains(name);
      if (isKnown && !is_contained(test.axes, positions.at(name)))
        test.axes.push_back(positions.at(name));
    });
    if (isKnown)
      tests.push_back(std::move(test));
  }
  append_range(everything, make_pointer_range(tests));
}

// Doubles cannot overflow, and are exact for any size that a tensor may have.
// `Extent::substitute` would take a hundred times as long.

double Search::evaluate(const Atom &atom, const Sizes &sizes) const {
  if (atom.kind == Atom::Kind::Symbol)
    return double(sizes[positions.at(atom.name)]);
  double value = evaluate(atom.operands.front(), sizes);
  for (const Extent &operand : drop_begin(atom.operands)) {
    double other = evaluate(operand, sizes);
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

double Search::evaluate(const Extent &extent, const Sizes &sizes) const {
  auto sum = double(extent.getOffset());
  for (const Term &term : extent.getTerms()) {
    auto product = double(term.coefficient);
    for (const AtomRef &factor : term.factors)
      product *= evaluate(*factor, sizes);
    sum += product;
  }
  return sum;
}

bool Search::holds(const Test &test, const Sizes &sizes) const {
  double value = evaluate(test.condition.value, sizes);
  return test.condition.isEquality ? value == 0 : value >= 0;
}

bool Search::holds(MutableArrayRef<const Test *> some,
                   const Sizes &sizes) const {
  for (const Test *&test : some)
    if (!holds(*test, sizes)) {
      std::swap(test, some.front());
      return false;
    }
  return true;
}

static void assign(Sizes &sizes, const Group &group, int64_t size) {
  for (size_t index : group)
    sizes[index] = size;
}

/// Gives all of `group` the nearest one size with which `some` tests hold.
std::optional<Sizes> Search::scan(const Group &group, Sizes sizes,
                                  MutableArrayRef<const Test *> some) const {
  int64_t start = sizes[group.front()];
  auto works = [&](int64_t size) {
    assign(sizes, group, size);
    return size >= 1 && holds(some, sizes);
  };
  int64_t reach = std::clamp<int64_t>(4 * start, 1 << 12, 1 << 17);
  for (int64_t distance = 0; distance <= reach; ++distance)
    if (works(start + distance) || works(start - distance))
      return sizes;
  if (works(axes[group.front()].declared.value_or(1)))
    return sizes;
  return std::nullopt;
}

/// Any few of the axes that a failing test names, and each of these together
/// with all that were given its size.
std::vector<Group> Search::listGroups(const Sizes &sizes) const {
  SmallSetVector<size_t, kMaxCombined> involved;
  for (const Test &test : tests)
    if (!holds(test, sizes))
      for (size_t index : test.axes)
        if (involved.size() < kMaxCombined)
          involved.insert(index);
  std::vector<Group> groups;
  for (unsigned mask = 1; mask < 1U << involved.size(); ++mask) {
    if (popcount(mask) > 3)
      continue;
    groups.emplace_back();
    for (auto [bit, index] : enumerate(involved))
      if (mask >> bit & 1)
        groups.back().push_back(index);
  }
  for (size_t index : involved)
    groups.push_back(filter_to_vector(seq(axes.size()), [&](size_t other) {
      return axes[other].given == axes[index].given;
    }));
  return groups;
}

/// How far `sizes` are from what the user had in mind.
double Search::rate(const Sizes &sizes) const {
  double farthest = 0, penalty = 0;
  for (auto [index, axis, size] : enumerate(axes, sizes)) {
    const OpenAxis *next = index + 1 < axes.size() ? &axis + 1 : nullptr;
    // A square image should stay square.
    if (next && next->input == axis.input && next->given == axis.given &&
        axis.given > 1 && sizes[index + 1] != size)
      penalty += 10;
    if (size == axis.given)
      continue;
    penalty += axis.declared == axis.given ? 20 : 0.01;
    if (axis.axis != 0 || size != 1)
      farthest = std::max(farthest, std::abs(std::log(double(size + 1) /
                                                      double(axis.given + 1))));
  }
  return farthest + penalty;
}

std::string Search::describeRule(const Group &group, Sizes sizes) {
  int64_t found = sizes[group.front()], last = found + kRuleReach;
  std::vector<int64_t> good;
  for (int64_t size = std::max<int64_t>(found - kRuleReach, 1); size <= last;
       ++size) {
    assign(sizes, group, size);
    if (holds(everything, sizes))
      good.push_back(size);
  }
  if (good.size() == 1)
    return formatv("{0} (no other does)", found);
  int64_t period = good[1] - good[0];
  for (size_t index : seq<size_t>(1, good.size()))
    if (good[index] - good[index - 1] != period)
      period = 0;
  bool isEndless = good.back() + period > last;
  if (period == 1)
    return isEndless
               ? formatv("{0} (any from {1} up does)", found, good[0]).str()
               : formatv("{0} (any from {1} to {2} does)", found, good[0],
                         good.back())
                     .str();
  // Sizes that repeat in runs, such as 25 to 32, 57 to 64 and so on.
  for (int64_t step = 2; period == 0 && step <= kRuleReach / 2; ++step)
    if (all_of(seq<int64_t>(1, kRuleReach / step), [&](int64_t count) {
          return std::binary_search(good.begin(), good.end(),
                                    alignTo(found, step) + count * step);
        }))
      return formatv("{0} (so does any larger multiple of {1})", found, step);
  if (period == 0 || !isEndless)
    return std::to_string(found);
  std::string text = formatv("{0} (any multiple of {1}", found, period);
  if (found % period != 0)
    text += formatv(" plus {0}", found % period);
  if (good[0] > period && found - good[0] + period < kRuleReach)
    text += formatv(" from {0} up", good[0]);
  return text + " does)";
}

std::optional<SizeSolution> Search::run() {
  Sizes sizes;
  for (const OpenAxis &axis : axes)
    sizes.push_back(axis.given);
  for (size_t index : seq(axes.size())) {
    auto own = filter_to_vector(everything, [&](const Test *test) {
      return test->axes == Group{index};
    });
    std::optional<Sizes> moved = scan({index}, sizes, own);
    if (!moved)
      return std::nullopt;
    sizes = *moved;
  }

  std::optional<Sizes> best;
  if (holds(everything, sizes))
    best = sizes;
  for (const Group &group : listGroups(sizes))
    if (std::optional<Sizes> moved = scan(group, sizes, everything))
      if (!best || rate(*moved) < rate(*best))
        best = moved;
  if (!best)
    return std::nullopt;

  Group changed = filter_to_vector(seq(axes.size()), [&](size_t index) {
    return (*best)[index] != axes[index].given;
  });
  if (changed.empty())
    return std::nullopt;
  bool isOneSize = all_equal(
      map_range(changed, [&](size_t index) { return (*best)[index]; }));
  return SizeSolution{*best, isOneSize ? describeRule(changed, *best) : ""};
}

std::optional<SizeSolution> findNearestSizes(ArrayRef<OpenAxis> axes,
                                             ArrayRef<Condition> all) {
  return Search(axes, all).run();
}

} // namespace plumb

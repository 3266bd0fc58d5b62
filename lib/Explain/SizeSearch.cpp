// Scans sizes outward from those given. The conditions are polynomials with
// floordiv, min and max, for which there is no solver upstream; but few axes
// are involved, and those mostly change together.

#include "SizeSearch.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringMap.h"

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
  Search(ArrayRef<OpenAxis> axes, ArrayRef<PlacedCondition> all);
  std::optional<SizeSolution> run();

private:
  struct Test {
    Condition condition;
    Group axes;
  };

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

Search::Search(ArrayRef<OpenAxis> axes, ArrayRef<PlacedCondition> all)
    : axes(axes) {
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

bool Search::holds(const Test &test, const Sizes &sizes) const {
  return plumb::holds(test.condition, [&](StringRef name) {
    return sizes[positions.at(name)];
  });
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
  int64_t found = sizes[group.front()];
  std::optional<SizeRule> rule = findRule(
      [&](int64_t size) {
        assign(sizes, group, size);
        return holds(everything, sizes);
      },
      std::max<int64_t>(found - kRuleReach, 1), found + kRuleReach);
  std::string text = std::to_string(found);
  if (!rule)
    return text;
  if (rule->text == text)
    return text + " (no other does)";
  return text + (rule->isExact ? " (it must be " : " (it may be ") +
         rule->text + ")";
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
                                             ArrayRef<PlacedCondition> all) {
  return Search(axes, all).run();
}

} // namespace plumb

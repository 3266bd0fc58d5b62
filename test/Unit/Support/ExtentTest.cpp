// Checks extents against plain integer arithmetic, on seeded random
// expressions.

#include "plumb/Support/Extent.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <gtest/gtest.h>

#include <random>

namespace plumb {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks this up.
static void PrintTo(const Extent &extent, std::ostream *os) {
  *os << extent.str();
}

namespace {

/// The symbols `a` and `b` each take the values below this.
constexpr int64_t kSide = 9;
constexpr int kTrials = 1500;

/// An expression, and its value at each point. A point that divides by zero or
/// broadcasts extents that clash has none.
struct Sample {
  Extent extent;
  std::vector<std::optional<int64_t>> values;
};

std::optional<int64_t> evaluate(const Extent &extent, int64_t point) {
  return extent
      .substitute([&](llvm::StringRef name) {
        return Extent(name == "a" ? point / kSide : point % kSide);
      })
      .getConstant();
}

class Sampler {
public:
  Sample sample(int depth) {
    if (depth == 0 || pick(5) == 0)
      return leaf();
    Sample lhs = sample(depth - 1), rhs = sample(depth - 1);
    auto kind = Operator(pick(8));
    lhs.extent = apply(kind, lhs.extent, rhs.extent);
    for (auto [left, right] : llvm::zip(lhs.values, rhs.values))
      left = left && right ? compute(kind, *left, *right) : std::nullopt;
    return lhs;
  }

private:
  enum Operator : uint8_t { Add, Sub, Mul, Div, Mod, Min, Max, Broadcast };

  int64_t pick(int64_t count) { return int64_t(random() % count); }

  Sample leaf() {
    int64_t kind = pick(3), constant = pick(10) - 3;
    Sample result{kind == 2 ? constant : Extent::symbol(kind ? "b" : "a"), {}};
    for (int64_t a = 0; a < kSide; ++a)
      for (int64_t b = 0; b < kSide; ++b)
        result.values.emplace_back(kind == 2 ? constant : kind ? b : a);
    return result;
  }

  static Extent apply(Operator kind, const Extent &a, const Extent &b) {
    using Function = Extent (*)(const Extent &, const Extent &);
    constexpr Function kFrom[] = {floorDiv, mod, min, max, broadcast};
    if (kind >= Div)
      return kFrom[kind - Div](a, b);
    return kind == Add ? a + b : kind == Sub ? a - b : a * b;
  }

  static std::optional<int64_t> compute(Operator kind, int64_t a, int64_t b) {
    if (((kind == Div || kind == Mod) && b == 0) ||
        (kind == Broadcast && a != b && a != 1 && b != 1))
      return std::nullopt;
    int64_t quotient = b ? llvm::divideFloorSigned(a, b) : 0;
    int64_t results[] = {a + b,
                         a - b,
                         a * b,
                         quotient,
                         a - quotient * b,
                         std::min(a, b),
                         std::max(a, b),
                         a == 1 ? b : a};
    return results[kind];
  }

  std::mt19937 random{1};
};

/// Calls `check` with each random extent, a point and its value there.
void forEachValue(
    llvm::function_ref<void(const Extent &, int64_t, int64_t)> check) {
  Sampler sampler;
  for (int trial = 0; trial < kTrials && !testing::Test::HasFailure();
       ++trial) {
    auto [extent, values] = sampler.sample(3);
    SCOPED_TRACE(extent.str());
    for (auto [point, value] : llvm::enumerate(values))
      if (value)
        check(extent, int64_t(point), *value);
  }
}

TEST(Extent, NormalFormKeepsTheValue) {
  forEachValue([](const Extent &extent, int64_t point, int64_t value) {
    EXPECT_EQ(evaluate(extent, point), value) << "at point " << point;
  });
}

TEST(Extent, RangeHoldsEveryValue) {
  forEachValue([](const Extent &extent, int64_t, int64_t value) {
    EXPECT_LE(extent.getRange().low, value);
    EXPECT_GE(extent.getRange().high, value);
  });
}

TEST(Extent, NeverNegativeIsNeverWrong) {
  int beyondRanges = 0;
  forEachValue([&](const Extent &extent, int64_t, int64_t value) {
    if (!extent.isNeverNegative())
      return;
    EXPECT_GE(value, 0);
    beyondRanges += extent.getRange().low < 0;
  });
  EXPECT_GT(beyondRanges, 0);
}

TEST(Extent, EqualPolynomialsHaveOneForm) {
  Sampler sampler;
  for (int trial = 0; trial < kTrials; ++trial) {
    Extent x = sampler.sample(2).extent, y = sampler.sample(2).extent,
           z = sampler.sample(2).extent;
    Extent factored = x * (y + z), expanded = z * x + x * y;
    ASSERT_EQ(factored, expanded);
    ASSERT_EQ(hash_value(factored), hash_value(expanded));
    ASSERT_EQ(x + y - x, y);
  }
}

TEST(Extent, DivisionsCancel) {
  Extent b = Extent::symbol("b"), s = Extent::symbol("s");
  EXPECT_EQ(floorDiv(b * s * 384, b * 32), s * 12);
  EXPECT_EQ(floorDiv(s - 3, 2) + 2, floorDiv(s + 1, 2));
  EXPECT_EQ(floorDiv(floorDiv(s, 2), 3), floorDiv(s, 6));
  EXPECT_EQ(floorDiv(s, 7) * 7 + mod(s, 7), s);
}

TEST(Extent, AClampedSliceBroadcastsToItsWholeLength) {
  Extent n = Extent::symbol("n"), past = Extent::symbol("past");
  Extent rows = min(n + past, 1024) - min(past, 1024);
  EXPECT_EQ(broadcast(rows, n), n);
  EXPECT_EQ(broadcast(n, rows), n);
  EXPECT_NE(broadcast(rows, past), past);
}

TEST(Extent, AChainOfBoundsDoesNotNest) {
  Extent n = Extent::symbol("n"), shrunk = n, grown = n;
  for (int step = 0; step < 100; ++step) {
    shrunk = max(shrunk - 2, 0);
    grown = min(grown + 1, 512);
  }
  EXPECT_EQ(shrunk, max(n - 200, 0));
  EXPECT_EQ(grown, min(n + 100, 512));
}

TEST(Extent, ALongProductIsNotMultipliedOut) {
  Extent count = 1;
  for (char name = 'a'; name < 'a' + 16; ++name)
    count *= Extent::symbol({&name, 1}) + Extent::symbol("z") + 1;
  EXPECT_LE(count.getTerms().size(), 1024);
  EXPECT_EQ(count.substitute([](llvm::StringRef) { return Extent(2); }),
            152587890625);
  EXPECT_EQ(count - count, 0);
}

TEST(Extent, ConstantsSaturate) {
  Extent huge = int64_t(1) << 62;
  EXPECT_EQ(huge * 4, Interval::kInfinity);
  EXPECT_EQ(-huge - huge - huge, -Interval::kInfinity);
}

} // namespace
} // namespace plumb

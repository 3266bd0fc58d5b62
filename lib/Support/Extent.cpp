// The normal form of extents, their ranges and their text.

#include "plumb/Support/Extent.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <algorithm>
#include <numeric>

using namespace llvm;

namespace plumb {
using Kind = Atom::Kind;
static constexpr int64_t kInfinity = Interval::kInfinity;

//===----------------------------------------------------------------------===//
// Polynomials
//===----------------------------------------------------------------------===//

static int64_t saturatingAdd(int64_t lhs, int64_t rhs) {
  int64_t result = 0;
  if (AddOverflow(lhs, rhs, result))
    return lhs < 0 ? -kInfinity : kInfinity;
  return std::max(result, -kInfinity);
}

static int64_t saturatingMul(int64_t lhs, int64_t rhs) {
  int64_t result = 0;
  if (MulOverflow(lhs, rhs, result))
    return (lhs < 0) != (rhs < 0) ? -kInfinity : kInfinity;
  return std::max(result, -kInfinity);
}

/// The longer list first, then element by element.
template <typename List, typename Compare>
static std::strong_ordering compareLists(const List &lhs, const List &rhs,
                                         Compare compare) {
  if (lhs.size() != rhs.size())
    return rhs.size() <=> lhs.size();
  return std::lexicographical_compare_three_way(
      lhs.begin(), lhs.end(), rhs.begin(), rhs.end(), compare);
}

static std::strong_ordering compareAtoms(const AtomRef &lhs,
                                         const AtomRef &rhs) {
  if (lhs == rhs)
    return std::strong_ordering::equal;
  if (lhs->kind != rhs->kind)
    return lhs->kind <=> rhs->kind;
  if (lhs->kind == Kind::Symbol)
    return lhs->name <=> rhs->name;
  return compareLists(lhs->operands, rhs->operands, Extent::compare);
}

static bool atomLess(const AtomRef &lhs, const AtomRef &rhs) {
  return compareAtoms(lhs, rhs) < 0;
}

/// Graded lexicographic order, which long division relies on.
static std::strong_ordering compareFactors(const Term &lhs, const Term &rhs) {
  return compareLists(lhs.factors, rhs.factors, compareAtoms);
}

std::strong_ordering Extent::compare(const Extent &lhs, const Extent &rhs) {
  if (lhs.terms == rhs.terms)
    return lhs.offset <=> rhs.offset;
  auto order = compareLists(
      lhs.getTerms(), rhs.getTerms(), [](const Term &a, const Term &b) {
        auto factors = compareFactors(a, b);
        return factors != 0 ? factors : a.coefficient <=> b.coefficient;
      });
  return order != 0 ? order : lhs.offset <=> rhs.offset;
}

Extent::Extent(AtomRef atom)
    : terms(
          std::make_shared<std::vector<Term>>(1, Term{1, {std::move(atom)}})) {}

Extent Extent::symbol(StringRef name, Interval range) {
  return Extent(
      std::make_shared<Atom>(Atom{Kind::Symbol, name.str(), {}, range}));
}

Extent Extent::sum(std::vector<Term> terms, int64_t offset) {
  llvm::sort(terms, [](const Term &lhs, const Term &rhs) {
    return compareFactors(lhs, rhs) < 0;
  });
  std::vector<Term> merged;
  for (Term &term : terms) {
    if (term.factors.empty())
      offset = saturatingAdd(offset, term.coefficient);
    else if (!merged.empty() && compareFactors(merged.back(), term) == 0)
      merged.back().coefficient =
          saturatingAdd(merged.back().coefficient, term.coefficient);
    else
      merged.push_back(std::move(term));
  }
  llvm::erase_if(merged, [](const Term &t) { return t.coefficient == 0; });
  Extent result(offset);
  if (!merged.empty())
    result.terms = std::make_shared<std::vector<Term>>(std::move(merged));
  return result;
}

/// The terms, with the constant as the last one.
static std::vector<Term> getAllTerms(const Extent &extent) {
  std::vector<Term> terms = extent.getTerms().vec();
  if (extent.getOffset() != 0)
    terms.push_back({extent.getOffset(), {}});
  return terms;
}

Extent operator+(const Extent &lhs, const Extent &rhs) {
  int64_t offset = saturatingAdd(lhs.offset, rhs.offset);
  if (lhs.isConstant() || rhs.isConstant()) {
    Extent result = lhs.isConstant() ? rhs : lhs;
    result.offset = offset;
    return result;
  }
  std::vector<Term> terms = *lhs.terms;
  llvm::append_range(terms, *rhs.terms);
  return Extent::sum(std::move(terms), offset);
}

static Extent makeAtom(Kind kind, std::vector<Extent> operands,
                       Interval range) {
  if (range.low == range.high)
    return range.low;
  return Extent(
      std::make_shared<Atom>(Atom{kind, {}, std::move(operands), range}));
}

static size_t countTerms(const Extent &extent) {
  return extent.getTerms().size() + (extent.getOffset() != 0);
}

/// `sum floordiv 1`, which a product does not multiply out.
static Extent enclose(const Extent &sum) {
  return makeAtom(Kind::FloorDiv, {sum, 1}, sum.getRange());
}

Extent operator*(const Extent &lhs, const Extent &rhs) {
  if (lhs.isConstant() && rhs.isConstant())
    return saturatingMul(lhs.offset, rhs.offset);
  if (lhs == 1 || rhs == 1)
    return lhs == 1 ? rhs : lhs;
  // The element count of 16 axes, each a sum of three, has 43 million terms.
  constexpr size_t kMaxTerms = 1024;
  size_t left = countTerms(lhs), right = countTerms(rhs);
  if (left > 1 && right > 1 && left * right > kMaxTerms)
    return enclose(lhs) * enclose(rhs);
  std::vector<Term> terms;
  std::vector<Term> rhsTerms = getAllTerms(rhs);
  for (const Term &a : getAllTerms(lhs))
    for (const Term &b : rhsTerms) {
      terms.push_back({saturatingMul(a.coefficient, b.coefficient), {}});
      std::merge(a.factors.begin(), a.factors.end(), b.factors.begin(),
                 b.factors.end(), std::back_inserter(terms.back().factors),
                 atomLess);
    }
  return Extent::sum(std::move(terms));
}

Extent product(ArrayRef<Extent> extents) {
  return std::accumulate(extents.begin(), extents.end(), Extent(1),
                         std::multiplies<>());
}

const Atom *Extent::getAtom() const {
  if (offset != 0 || getTerms().size() != 1)
    return nullptr;
  const Term &term = terms->front();
  return term.coefficient == 1 && term.factors.size() == 1
             ? term.factors.front().get()
             : nullptr;
}

std::optional<StringRef> Extent::getSymbol() const {
  const Atom *atom = getAtom();
  if (!atom || atom->kind != Kind::Symbol)
    return std::nullopt;
  return atom->name;
}

//===----------------------------------------------------------------------===//
// Ranges
//===----------------------------------------------------------------------===//

static Interval operator*(Interval lhs, Interval rhs) {
  auto [low, high] = std::minmax(
      {saturatingMul(lhs.low, rhs.low), saturatingMul(lhs.low, rhs.high),
       saturatingMul(lhs.high, rhs.low), saturatingMul(lhs.high, rhs.high)});
  return {low, high};
}

Interval Extent::getRange() const {
  auto add = [](int64_t lhs, int64_t rhs, int64_t infinity) {
    return lhs == infinity || rhs == infinity ? infinity
                                              : saturatingAdd(lhs, rhs);
  };
  Interval total{offset, offset};
  for (const Term &term : getTerms()) {
    Interval range{term.coefficient, term.coefficient};
    for (const AtomRef &factor : term.factors)
      range = range * factor->range;
    total = {add(total.low, range.low, -kInfinity),
             add(total.high, range.high, kInfinity)};
  }
  return total;
}

/// Intervals alone cannot see that `n - min(n, 512)` is not negative, so this
/// also bounds one atom at a time by its operands. It gives up when it has
/// rewritten as many terms as its `budget`.
static bool proveNeverNegative(const Extent &extent, int depth,
                               int64_t &budget) {
  if (extent.getRange().low >= 0)
    return true;
  if (depth == 0)
    return false;
  for (const Term &term : extent.getTerms()) {
    const Atom &atom = *term.factors.front();
    if (term.factors.size() != 1 || atom.kind == Kind::Symbol)
      continue;
    budget -= std::ssize(extent.getTerms());
    if (budget < 0)
      return false;
    int64_t scale = term.coefficient;
    Extent rest = extent - Extent::sum({term});
    if (atom.kind == Kind::FloorDiv) {
      int64_t divisor = atom.operands[1].getConstant().value_or(0);
      Extent bound = atom.operands[0] - (scale > 0 ? divisor - 1 : 0);
      // The result is an integer, so it is enough that it exceeds -1.
      if (divisor > 0 &&
          proveNeverNegative(rest * divisor + bound * scale + (divisor - 1),
                             depth - 1, budget))
        return true;
      continue;
    }
    auto holdsFor = [&](const Extent &operand) {
      return proveNeverNegative(rest + operand * scale, depth - 1, budget);
    };
    bool oneIsEnough = atom.kind == (scale > 0 ? Kind::Max : Kind::Min);
    if (oneIsEnough ? any_of(atom.operands, holdsFor)
                    : all_of(atom.operands, holdsFor))
      return true;
  }
  return false;
}

bool Extent::isNeverNegative() const {
  int64_t budget = 4096;
  return proveNeverNegative(*this, /*depth=*/3, budget);
}

//===----------------------------------------------------------------------===//
// Division
//===----------------------------------------------------------------------===//

static Extent floorDivByPositive(const Extent &lhs, int64_t divisor) {
  std::vector<Term> whole, rest;
  int64_t common = divisor;
  for (const Term &term : lhs.getTerms()) {
    if (term.coefficient % divisor == 0) {
      whole.push_back({term.coefficient / divisor, term.factors});
    } else {
      rest.push_back(term);
      common = std::gcd(common, term.coefficient);
    }
  }
  Extent quotient = Extent::sum(std::move(whole),
                                divideFloorSigned(lhs.getOffset(), divisor));
  if (rest.empty())
    return quotient;
  for (Term &term : rest)
    term.coefficient /= common;
  Extent remainder = Extent::sum(std::move(rest),
                                 llvm::mod(lhs.getOffset(), divisor) / common);
  divisor /= common;

  // (x floordiv a + k) floordiv b is (x + k * a) floordiv (a * b).
  const Extent variable = remainder - remainder.getOffset();
  if (const Atom *inner = variable.getAtom();
      inner && inner->kind == Kind::FloorDiv && inner->operands[1].isConstant())
    return quotient + floorDiv(inner->operands[0] +
                                   inner->operands[1] * remainder.getOffset(),
                               inner->operands[1] * divisor);

  auto divide = [&](int64_t bound) {
    return std::abs(bound) == kInfinity ? bound
                                        : divideFloorSigned(bound, divisor);
  };
  Interval range = remainder.getRange();
  return quotient + makeAtom(Kind::FloorDiv, {remainder, divisor},
                             {divide(range.low), divide(range.high)});
}

/// Long division of polynomials, if it leaves nothing.
static std::optional<Extent> divideExactly(Extent lhs, const Extent &rhs) {
  constexpr int kMaxSteps = 256;
  const Term &divisor = rhs.getTerms().front();
  Extent quotient;
  for (int step = 0; step < kMaxSteps && !lhs.isConstant(); ++step) {
    const Term &lead = lhs.getTerms().front();
    if (lead.coefficient % divisor.coefficient != 0 ||
        !std::includes(lead.factors.begin(), lead.factors.end(),
                       divisor.factors.begin(), divisor.factors.end(),
                       atomLess))
      return std::nullopt;
    Term ratio{lead.coefficient / divisor.coefficient, {}};
    std::set_difference(lead.factors.begin(), lead.factors.end(),
                        divisor.factors.begin(), divisor.factors.end(),
                        std::back_inserter(ratio.factors), atomLess);
    Extent part = Extent::sum({ratio});
    quotient += part;
    lhs = lhs - part * rhs;
  }
  return lhs == 0 ? std::optional(quotient) : std::nullopt;
}

Extent floorDiv(const Extent &lhs, const Extent &rhs) {
  if (std::optional<int64_t> divisor = rhs.getConstant()) {
    if (*divisor == 0)
      return 0;
    return *divisor > 0 ? floorDivByPositive(lhs, *divisor)
                        : floorDivByPositive(-lhs, (-rhs).getOffset());
  }
  if (std::optional<Extent> quotient = divideExactly(lhs, rhs))
    return *quotient;
  Interval range;
  if (lhs.isNeverNegative() && rhs.isNeverNegative())
    range = {0, lhs.getRange().high};
  return makeAtom(Kind::FloorDiv, {lhs, rhs}, range);
}

Extent ceilDiv(const Extent &lhs, const Extent &rhs) {
  return floorDiv(lhs + rhs - 1, rhs);
}

Extent mod(const Extent &lhs, const Extent &rhs) {
  return lhs - floorDiv(lhs, rhs) * rhs;
}

//===----------------------------------------------------------------------===//
// min, max and broadcast
//===----------------------------------------------------------------------===//

/// Joins the operands of nested `kind` operations, without those that another
/// one `beats`. `merge` gives the range of two operands' result.
static Extent choose(Kind kind, const Extent &lhs, const Extent &rhs,
                     function_ref<bool(const Extent &, const Extent &)> beats,
                     function_ref<Interval(Interval, Interval)> merge) {
  auto getOperands = [&](const Extent &side) {
    const Atom *atom = side.getAtom();
    return atom && atom->kind == kind ? ArrayRef(atom->operands)
                                      : ArrayRef(side);
  };
  std::vector<Extent> kept = getOperands(lhs);
  for (const Extent &operand : getOperands(rhs)) {
    if (any_of(kept, [&](const Extent &old) { return beats(old, operand); }))
      continue;
    erase_if(kept, [&](const Extent &old) { return beats(operand, old); });
    kept.push_back(operand);
  }
  if (kept.size() == 1)
    return kept.front();
  llvm::sort(kept, Extent::Less());
  // max(max(n - 1, 0) - 1, 0) is max(n - 2, 0), or a chain of windows would
  // nest one level deeper at each step.
  if (kind != Kind::Broadcast && kept.size() == 2 && kept[1].isConstant()) {
    int64_t shift = kept[0].getOffset();
    Extent unshifted = Extent::sum(kept[0].getTerms());
    if (const Atom *inner = unshifted.getAtom();
        inner && inner->kind == kind && inner->operands.back().isConstant()) {
      std::vector<Extent> operands = {kept[1]};
      for (const Extent &operand : inner->operands)
        operands.push_back(operand + shift);
      return combine(kind, operands);
    }
  }
  Interval range = kept.front().getRange();
  for (const Extent &operand : drop_begin(kept))
    range = merge(range, operand.getRange());
  return makeAtom(kind, std::move(kept), range);
}

Extent min(const Extent &lhs, const Extent &rhs) {
  if (lhs.isConstant() && rhs.isConstant())
    return std::min(lhs.getOffset(), rhs.getOffset());
  return choose(
      Kind::Min, lhs, rhs,
      [](const Extent &a, const Extent &b) {
        return (b - a).isNeverNegative();
      },
      [](Interval a, Interval b) {
        return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
      });
}

Extent max(const Extent &lhs, const Extent &rhs) {
  if (lhs.isConstant() && rhs.isConstant())
    return std::max(lhs.getOffset(), rhs.getOffset());
  return choose(
      Kind::Max, lhs, rhs,
      [](const Extent &a, const Extent &b) {
        return (a - b).isNeverNegative();
      },
      [](Interval a, Interval b) {
        return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
      });
}

static bool isNeverOne(const Extent &extent) {
  Interval range = extent.getRange();
  if (range.low > 1 || range.high < 1)
    return true;
  int64_t common = 0;
  for (const Term &term : extent.getTerms())
    common = std::gcd(common, term.coefficient);
  return common > 1 && llvm::mod(extent.getOffset(), common) != 1;
}

/// Whether `capped` is `min(extent, k)` for some k above 1.
static bool isCapOf(const Extent &capped, const Extent &extent) {
  const Atom *atom = capped.getAtom();
  return atom && atom->kind == Kind::Min &&
         all_of(atom->operands, [&](const Extent &operand) {
           return operand == extent || operand.getRange().low > 1;
         });
}

/// Whether `part` is `whole`, but for the caps that a slice of a long axis puts
/// on its ends: `min(n + past, 1024) - min(past, 1024)` is such a part of `n`.
static bool isClampOf(const Extent &part, const Extent &whole) {
  Extent unclamped = part;
  for (const Term &term : part.getTerms()) {
    const Atom &atom = *term.factors.front();
    if (term.factors.size() == 1 && atom.kind == Kind::Min &&
        isCapOf(Extent(term.factors.front()), atom.operands.front()))
      unclamped +=
          atom.operands.front() * term.coefficient - Extent::sum({term});
  }
  return unclamped == whole && (whole - part).isNeverNegative();
}

bool isOneTogetherWith(const Extent &extent, const Extent &other) {
  return extent == other || (isNeverOne(extent) && isNeverOne(other)) ||
         isCapOf(extent, other) || isCapOf(other, extent);
}

Extent broadcast(const Extent &lhs, const Extent &rhs) {
  return choose(
      Kind::Broadcast, lhs, rhs,
      [](const Extent &a, const Extent &b) {
        if (b.isConstant())
          return a == b || b == 1;
        return a == b || isNeverOne(a) || isCapOf(b, a) || isClampOf(b, a);
      },
      [](Interval a, Interval b) {
        return Interval{std::min(a.low, b.low), std::max(a.high, b.high)};
      });
}

Extent combine(Kind kind, ArrayRef<Extent> operands) {
  Extent (*apply)(const Extent &, const Extent &) = broadcast;
  if (kind == Kind::FloorDiv)
    apply = floorDiv;
  else if (kind == Kind::Min)
    apply = min;
  else if (kind == Kind::Max)
    apply = max;
  return std::accumulate(operands.begin() + 1, operands.end(), operands.front(),
                         apply);
}

//===----------------------------------------------------------------------===//
// Symbols
//===----------------------------------------------------------------------===//

static void walkAtom(const Atom &atom, function_ref<void(StringRef)> visit) {
  if (atom.kind == Kind::Symbol)
    visit(atom.name);
  for (const Extent &operand : atom.operands)
    operand.walkSymbols(visit);
}

void Extent::walkSymbols(function_ref<void(StringRef)> visit) const {
  for (const Term &term : getTerms())
    for (const AtomRef &factor : term.factors)
      walkAtom(*factor, visit);
}

bool Extent::uses(StringRef symbol) const {
  bool found = false;
  walkSymbols([&](StringRef name) { found |= name == symbol; });
  return found;
}

std::optional<Extent> Extent::getStride(StringRef symbol) const {
  std::vector<Term> scaled;
  for (const Term &term : getTerms()) {
    Term rest{term.coefficient, {}};
    for (const AtomRef &factor : term.factors)
      if (factor->name != symbol)
        rest.factors.push_back(factor);
    size_t degree = term.factors.size() - rest.factors.size();
    bool nested = false;
    for (const AtomRef &factor : rest.factors)
      walkAtom(*factor, [&](StringRef name) { nested |= name == symbol; });
    if (nested || degree > 1)
      return std::nullopt;
    if (degree == 1)
      scaled.push_back(std::move(rest));
  }
  return sum(std::move(scaled));
}

Extent Extent::substitute(
    function_ref<std::optional<Extent>(StringRef)> lookup) const {
  auto replace = [&](const AtomRef &atom) {
    if (atom->kind == Kind::Symbol) {
      std::optional<Extent> value = lookup(atom->name);
      return value ? *value : Extent(atom);
    }
    std::vector<Extent> operands;
    for (const Extent &operand : atom->operands)
      operands.push_back(operand.substitute(lookup));
    return operands == atom->operands ? Extent(atom)
                                      : combine(atom->kind, operands);
  };
  Extent result = offset;
  for (const Term &term : getTerms()) {
    Extent value = term.coefficient;
    for (const AtomRef &factor : term.factors)
      value *= replace(factor);
    result += value;
  }
  return result;
}

Extent Extent::substitute(StringRef symbol, const Extent &value) const {
  return substitute([&](StringRef name) {
    return name == symbol ? std::optional(value) : std::nullopt;
  });
}

//===----------------------------------------------------------------------===//
// Text
//===----------------------------------------------------------------------===//

static void printSymbol(raw_ostream &os, StringRef name) {
  if (!name.empty() && !isDigit(name.front()) &&
      all_of(name, [](char c) { return isAlnum(c) || c == '_'; }) &&
      !is_contained({"floordiv", "min", "max", "broadcast"}, name)) {
    os << name;
    return;
  }
  os << '"';
  printEscapedString(name, os);
  os << '"';
}

static void printOperand(raw_ostream &os, const Extent &extent) {
  const Atom *atom = extent.getAtom();
  if (extent.isConstant() || (atom && atom->kind != Kind::FloorDiv))
    os << extent;
  else
    os << '(' << extent << ')';
}

static void printAtom(raw_ostream &os, const Atom &atom) {
  if (atom.kind == Kind::Symbol)
    return printSymbol(os, atom.name);
  if (atom.kind == Kind::FloorDiv) {
    printOperand(os, atom.operands[0]);
    os << " floordiv ";
    return printOperand(os, atom.operands[1]);
  }
  os << (atom.kind == Kind::Min   ? "min("
         : atom.kind == Kind::Max ? "max("
                                  : "broadcast(");
  interleaveComma(atom.operands, os);
  os << ')';
}

raw_ostream &operator<<(raw_ostream &os, const Extent &extent) {
  if (extent.isConstant())
    return os << extent.getOffset();
  bool first = true;
  for (const Term &term : getAllTerms(extent)) {
    if (term.coefficient < 0)
      os << (first ? "-" : " - ");
    else if (!first)
      os << " + ";
    bool alone = term.factors.size() == 1 &&
                 (term.coefficient == 1 || (term.coefficient == -1 && !first));
    first = false;
    if (alone) {
      printAtom(os, *term.factors.front());
      continue;
    }
    ListSeparator times(" * ");
    if (uint64_t size = AbsoluteValue(term.coefficient);
        size != 1 || term.factors.empty())
      os << times << size;
    for (const AtomRef &factor : term.factors)
      printOperand(os << times, Extent(factor));
  }
  return os;
}

std::string Extent::str() const {
  std::string text;
  raw_string_ostream(text) << *this;
  return text;
}

std::string toString(ArrayRef<Extent> shape) {
  if (shape.empty())
    return "scalar";
  std::string text;
  raw_string_ostream os(text);
  bool plain = all_of(shape, [](const Extent &e) { return e.isConstant(); });
  interleave(
      shape, os, [&](const Extent &extent) { printOperand(os, extent); },
      plain ? "x" : " x ");
  return text;
}

hash_code hash_value(const Extent &extent) {
  hash_code hash = llvm::hash_value(extent.getOffset());
  for (const Term &term : extent.getTerms())
    for (const AtomRef &atom : term.factors)
      hash = hash_combine(hash, term.coefficient, atom->kind, atom->name,
                          hash_combine_range(atom->operands));
  return hash;
}

} // namespace plumb

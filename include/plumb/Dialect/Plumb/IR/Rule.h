// What an op's rule reports to: each requirement is proved, refuted with an
// error, or left open for a run-time check with the same message.

#ifndef PLUMB_DIALECT_PLUMB_IR_RULE_H
#define PLUMB_DIALECT_PLUMB_IR_RULE_H

#include "plumb/Dialect/Plumb/IR/Culprits.h"
#include "plumb/Dialect/Plumb/IR/Types.h"

#include "mlir/IR/Operation.h"
#include "llvm/Support/FormatVariadic.h"

namespace plumb {

/// A claim about extents: that `value` is zero, or that it is not negative.
struct Condition {
  Extent value;
  bool isEquality;

  static Condition equal(const Extent &lhs, const Extent &rhs) {
    return {lhs - rhs, true};
  }
  static Condition atLeast(const Extent &lhs, const Extent &rhs) {
    return {lhs - rhs, false};
  }
  /// This claim, waived where `count` is 0.
  Condition unlessZero(const Extent &count) const {
    return {value * min(count, 1), isEquality};
  }

  /// The answer, if it is the same for all values of the symbols.
  std::optional<bool> decide() const;
};

/// A condition that only a run can decide.
struct Requirement {
  Condition condition;
  std::string message;
};

/// Each check returns whether the op may still be valid, and reports if not:
///
///   if (!rule.require(Condition::equal(k, rows),
///                     {extentOf(lhs, 1), extentOf(rhs, 0)},
///                     "{0} columns meet {1} rows", k, rows))
///     return {};
///
/// A message says what was required and what was found. Its `culprits` are what
/// is at fault; each gets a note that says where it came from.
class Rule {
public:
  explicit Rule(mlir::Location loc) : loc(loc) {}
  /// One that reports nothing.
  Rule() = default;

  /// Always false.
  template <typename... Args>
  bool fail(const Culprits &culprits, const char *format, const Args &...args) {
    report(culprits, llvm::formatv(false, format, args...));
    return false;
  }

  template <typename... Args>
  [[nodiscard]] bool require(bool holds, const Culprits &culprits,
                             const char *format, const Args &...args) {
    return holds || fail(culprits, format, args...);
  }

  template <typename... Args>
  [[nodiscard]] bool require(const Condition &condition,
                             const Culprits &culprits, const char *format,
                             const Args &...args) {
    if (std::optional<bool> holds = condition.decide())
      return require(*holds, culprits, format, args...);
    open.push_back({condition, llvm::formatv(false, format, args...)});
    return true;
  }

  /// That `value` is no list.
  [[nodiscard]] bool requireTensor(mlir::Value value);
  [[nodiscard]] bool requireElements(mlir::Value value, ElementClass accepted);
  [[nodiscard]] bool requireOneElementType(mlir::ValueRange values);
  [[nodiscard]] bool requireAxis(mlir::Value value, int64_t axis);
  /// That the list named `what` has one entry for each of `expected` axes.
  [[nodiscard]] bool requireCount(llvm::StringRef what, size_t count,
                                  size_t expected);
  /// That there are `expected` extents, each a bare symbol.
  [[nodiscard]] bool requireSymbols(llvm::ArrayRef<Extent> symbols,
                                    size_t expected);
  [[nodiscard]] bool requireOneRank(mlir::Value lhs, mlir::Value rhs);
  /// That two values have the same extent on `axis`.
  [[nodiscard]] bool requireSameExtent(mlir::Value lhs, mlir::Value rhs,
                                       int64_t axis);

  /// The type of a result, if it is within the limits that all tensors have.
  mlir::RankedTensorType makeType(llvm::ArrayRef<Extent> shape,
                                  mlir::Type element);

  llvm::ArrayRef<Requirement> getOpenRequirements() const { return open; }

private:
  void report(const Culprits &culprits, const std::string &message);

  std::optional<mlir::Location> loc;
  llvm::SmallVector<Requirement, 0> open;
};

/// Adds the types that the rule of `op` gives, or returns false once `rule` has
/// reported why there are none. An op without a rule adds nothing.
bool inferResults(mlir::Operation *op, Rule &rule,
                  llvm::SmallVectorImpl<mlir::Type> &results);

/// Applies the rule of `op`, and compares the results with its declared types.
mlir::LogicalResult verifyRule(mlir::Operation *op);

/// What the rule of `op`, if it has one, leaves for a run to check.
llvm::SmallVector<Requirement, 0> getOpenRequirements(mlir::Operation *op);
inline bool hasOpenRequirements(mlir::Operation *op) {
  return !getOpenRequirements(op).empty();
}

/// "[0, 2, 1]", for messages.
std::string toString(llvm::ArrayRef<int64_t> values);

} // namespace plumb

#endif // PLUMB_DIALECT_PLUMB_IR_RULE_H

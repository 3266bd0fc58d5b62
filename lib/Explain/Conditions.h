// What a run checks of a model's open extents, and which sizes pass.

#ifndef PLUMB_LIB_EXPLAIN_CONDITIONS_H
#define PLUMB_LIB_EXPLAIN_CONDITIONS_H

#include "plumb/Dialect/Plumb/IR/Rule.h"

#include "mlir/IR/BuiltinOps.h"

#include <set>

namespace plumb {

/// What a run checks when it comes to `op`.
llvm::SmallVector<Requirement, 0> getChecks(mlir::Operation *op);

class ConditionSet {
public:
  /// Returns whether `condition` is new.
  bool insert(const Condition &condition) {
    return values[condition.isEquality].insert(condition.value).second;
  }
  void erase(const Condition &condition) {
    values[condition.isEquality].erase(condition.value);
  }

private:
  std::array<std::set<Extent, Extent::Less>, 2> values;
};

struct PlacedCondition : Condition {
  /// The first node that needs it.
  mlir::Location loc;
};

/// Those outside branches and loops, which every run checks, each once.
std::vector<PlacedCondition> listConditions(mlir::ModuleOp module);

/// In order, each once.
llvm::SmallVector<llvm::StringRef, 2> listSymbols(const Extent &extent);

bool holds(const Condition &condition,
           llvm::function_ref<int64_t(llvm::StringRef)> getSize);

struct SizeRule {
  /// Follows "must be": "from 299 to 330", "a multiple of 32" or "1 or 4".
  std::string text;
  /// If not, other sizes work too.
  bool isExact = true;
};

/// The pattern of the sizes from `first` to `last` that work, followed as far
/// beyond those as it holds. Nothing if there is none to be seen.
std::optional<SizeRule> findRule(llvm::function_ref<bool(int64_t)> works,
                                 int64_t first, int64_t last);

} // namespace plumb

#endif // PLUMB_LIB_EXPLAIN_CONDITIONS_H

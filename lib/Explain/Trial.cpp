// Imports a model again, and keeps what it reports.

#include "Trial.h"

#include "plumb/Dialect/Plumb/IR/PlumbOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <set>

using namespace mlir;

namespace plumb {

Trial::Trial(Importer importer, const ImportOptions &options) {
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    Finding finding(diagnostic);
    (finding.isWarning() ? warnings : errors).push_back(std::move(finding));
  });
  module = importer(&context, options);
}

std::vector<Condition> Trial::getConditions() const {
  std::vector<Condition> conditions;
  std::array<std::set<Extent, Extent::Less>, 2> seen;
  auto add = [&](const Condition &condition) {
    if (seen[condition.isEquality].insert(condition.value).second)
      conditions.push_back(condition);
  };
  for (auto function : module.get().getOps<func::FuncOp>())
    for (Operation &op : function.getOps()) {
      if (auto require = dyn_cast<RequireOp>(op))
        add(require.getCondition());
      for (const Requirement &requirement : getOpenRequirements(&op))
        add(requirement.condition);
    }
  return conditions;
}

} // namespace plumb

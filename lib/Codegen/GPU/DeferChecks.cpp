// Moves checks of data to where they cost no wait of their own.

#include "plumb/Codegen/GPU/Passes.h"

#include "plumb/Dialect/Exec/Analysis/Roles.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace plumb {
#define GEN_PASS_DEF_DEFERCHECKSPASS
#include "plumb/Codegen/GPU/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;

namespace {
struct DeferChecksPass : plumb::impl::DeferChecksPassBase<DeferChecksPass> {
  void runOnOperation() override;
};
} // namespace

/// The ops from `first` to an assertion, if `first` reads a boolean that goes
/// nowhere else. Otherwise none.
static SmallVector<Operation *> findCheck(Operation *first) {
  auto extract = dyn_cast<tensor::ExtractOp>(first);
  if (!extract || !extract.getType().isInteger(1))
    return {};
  SmallVector<Operation *> ops = {first};
  while (ops.back()->hasOneUse()) {
    Operation *next = ops.emplace_back(*ops.back()->user_begin());
    if (next->getBlock() != first->getBlock())
      break;
    if (isa<cf::AssertOp>(next))
      return ops;
    if (!isPure(next) || next->getNumRegions() != 0)
      break;
  }
  return {};
}

static void deferChecks(Block &block) {
  llvm::SetVector<Operation *> deferred;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (deferred.contains(&op))
      continue;
    if (SmallVector<Operation *> check = findCheck(&op); !check.empty()) {
      deferred.insert_range(check);
      continue;
    }
    if (exec::isFusible(&op) ||
        (op.getNumRegions() == 0 && &op != block.getTerminator() &&
         !isa<tensor::ExtractOp, tensor::InsertOp>(op)))
      continue;
    // The rest of a check may still lie ahead, and stays there.
    for (Operation *waiting : llvm::filter_to_vector(
             deferred, [&](Operation *o) { return o->isBeforeInBlock(&op); }))
      waiting->moveBefore(&op);
    deferred.clear();
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        deferChecks(inner);
  }
}

void DeferChecksPass::runOnOperation() {
  func::FuncOp host = exec::getHostFunction(getOperation());
  if (!host)
    return signalPassFailure();
  deferChecks(host.front());
}

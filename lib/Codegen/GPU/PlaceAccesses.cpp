// Announces the host's loads and stores to the runtime, as seldom as possible.

#include "plumb/Codegen/GPU/Passes.h"

#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "llvm/ADT/MapVector.h"

namespace plumb {
#define GEN_PASS_DEF_PLACEACCESSESPASS
#include "plumb/Codegen/GPU/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::exec;

namespace {
/// Buffers, each with whether it may be written.
using Uses = llvm::MapVector<Value, bool>;

struct PlaceAccessesPass
    : plumb::impl::PlaceAccessesPassBase<PlaceAccessesPass> {
  void runOnOperation() override;
};
} // namespace

/// Whether `op` neither runs a kernel nor gets memory, however deep within.
static bool isSerial(Operation *op) {
  return !op->walk([](Operation *inner) {
              return isa<EnqueueOp, AccessOp, HeapOp, ResultOp>(inner)
                         ? WalkResult::interrupt()
                         : WalkResult::advance();
            }).wasInterrupted();
}

/// The buffers from outside the serial `op` whose elements it may touch.
static Uses findUses(Operation *op) {
  auto isInside = [&](Value buffer) {
    return op->isAncestor(buffer.getParentBlock()->getParentOp());
  };
  Uses uses;
  // What loops and branches are handed may be any of the buffers inside.
  llvm::SetVector<Value> handed;
  std::optional<bool> writesHanded;
  op->walk([&](Operation *inner) {
    bool isStore = isa<StoreOp>(inner);
    for (Value buffer : inner->getOperands()) {
      if (!isa<BufferType>(buffer.getType()) || isa<ReleaseOp>(inner) ||
          buffer.getDefiningOp<WeightOp>())
        continue;
      if (!isStore && !isa<LoadOp>(inner))
        handed.insert(buffer);
      else if (isInside(buffer))
        writesHanded = isStore || writesHanded == true;
      else
        uses[buffer] |= isStore;
    }
  });
  for (Value buffer : handed)
    if (writesHanded && !isInside(buffer))
      uses[buffer] |= *writesHanded;
  return uses;
}

static void placeAccesses(Block &block) {
  // One access, ahead of `first`, serves `uses`.
  Operation *first = nullptr;
  Uses uses;
  DenseSet<Value> later;
  auto close = [&] {
    SmallVector<Value> reads, writes;
    for (auto [buffer, isWritten] : uses)
      (isWritten ? writes : reads).push_back(buffer);
    if (first) {
      OpBuilder builder(first);
      AccessOp::create(builder, first->getLoc(), reads, writes);
    }
    first = nullptr;
    uses.clear();
    later.clear();
  };

  for (Operation &op : block) {
    if (isSerial(&op)) {
      Uses own = findUses(&op);
      if (llvm::any_of(own, [&](auto &u) { return later.contains(u.first); }))
        close();
      if (!first && !own.empty())
        first = &op;
      for (auto [buffer, isWritten] : own)
        uses[buffer] |= isWritten;
    } else if (!isa<HeapOp, ResultOp>(op)) {
      close();
      for (Region &region : op.getRegions())
        placeAccesses(region.front());
    }
    if (first)
      later.insert_range(op.getResults());
  }
  close();
}

void PlaceAccessesPass::runOnOperation() {
  func::FuncOp host = getHostFunction(getOperation());
  if (!host)
    return signalPassFailure();
  if (getHostOps<AccessOp>(host).empty())
    placeAccesses(host.front());
}

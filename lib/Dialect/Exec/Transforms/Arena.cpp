// Packs tensors into slots by their lifetimes.

#include "Arena.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::exec;

/// How many free slots are considered, so that planning takes linear time.
static constexpr size_t kMaxCandidates = 32;
/// A slot is not used again once its size is the largest of this many formulas.
static constexpr size_t kMaxFormulas = 32;

static bool isCrowded(const Extent &size) {
  const Atom *atom = size.getAtom();
  return atom && atom->operands.size() >= kMaxFormulas;
}

namespace {
struct Packer {
  const Ownership &ownership;
  const DenseMap<Value, Extent> &tensorSizes;
  ArenaPlan plan;
  SmallVector<size_t> free;

  size_t acquire(const Extent &bytes);
  void pack(Block &block);
};
} // namespace

size_t Packer::acquire(const Extent &bytes) {
  SmallVector<Extent> &sizes = plan.slotSizes;
  if (free.empty()) {
    sizes.push_back(bytes);
    return sizes.size() - 1;
  }
  // The tightest slot that is sure to fit, or else the largest. Among equals
  // the one freed last, which is the likeliest to be in cache.
  auto holds = [](const Extent &a, const Extent &b) {
    return (a - b).isNeverNegative();
  };
  size_t *best = &free.back();
  for (size_t &slot :
       llvm::reverse(MutableArrayRef(free).take_back(kMaxCandidates))) {
    const Extent &size = sizes[slot], &bestSize = sizes[*best];
    if (size != bestSize &&
        (holds(bestSize, bytes) ? holds(size, bytes) && holds(bestSize, size)
                                : holds(size, bytes) || holds(size, bestSize)))
      best = &slot;
  }
  size_t slot = *best;
  free.erase(best);
  sizes[slot] = max(sizes[slot], bytes);
  return slot;
}

/// A tensor that a loop or a branch uses lives until all of it has run.
void Packer::pack(Block &block) {
  auto getTouched = [&](Operation &op) {
    SmallVector<Value> tensors = getUsedTensors(&op);
    llvm::append_range(tensors, op.getResults());
    llvm::SmallSetVector<Value, 8> touched;
    for (Value tensor : tensors)
      if (Value storage = ownership.getStorage(tensor);
          tensorSizes.contains(storage) && storage.getParentBlock() == &block)
        touched.insert(storage);
    return touched;
  };
  DenseMap<Value, Operation *> lastUsers;
  for (Operation &op : block)
    for (Value storage : getTouched(op))
      lastUsers[storage] = &op;

  for (Operation &op : block) {
    for (Value result : op.getResults())
      if (auto size = tensorSizes.find(result); size != tensorSizes.end())
        plan.slots[result] = acquire(size->second);
    for (Region &region : op.getRegions())
      pack(region.front());
    for (Value storage : getTouched(op))
      if (size_t slot = plan.slots[storage];
          lastUsers[storage] == &op && !isCrowded(plan.slotSizes[slot]))
        free.push_back(slot);
  }
}

ArenaPlan plumb::exec::planArena(func::FuncOp host, const Ownership &ownership,
                                 const DenseMap<Value, Extent> &sizes) {
  Packer packer{ownership, sizes};
  packer.pack(host.front());
  return std::move(packer.plan);
}

// Decides which ops share a kernel.

#include "Fusion.h"

#include "plumb/Dialect/Exec/Analysis/Indexing.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

#include <map>

using namespace mlir;
using namespace plumb;
using namespace plumb::exec;

/// Bounds a kernel's compile time, and the depth of recursion over it.
static constexpr size_t kMaxKernelOps = 160;
/// Each pass over a row computes the maps before it again.
static constexpr size_t kMaxReductions = 4;
/// Several passes over a longer row would each miss the cache, on one thread.
static constexpr int64_t kMaxFusedRow = 1 << 16;
/// A contraction tests its padding once for each run along the channels. That
/// pays if the run, and its products for all columns, are this many.
static constexpr int64_t kMinRunForPadding = 8, kMinProductsForPadding = 128;

namespace {
struct ProgramOrder {
  const DenseMap<Operation *, size_t> *positions;

  bool operator()(Operation *lhs, Operation *rhs) const {
    return positions->at(lhs) < positions->at(rhs);
  }
};

/// How a kernel reads a tensor.
struct Read {
  /// Nothing if elements are read again and again, or in no simple order.
  std::optional<Index> index;
  /// The loops around the read, outermost first.
  SmallVector<Loop> loops;
  /// The contraction or window whose input this is, if any.
  linalg::GenericOp anchor;
};

/// An anchor and the ops after it, each with the index at which it computes.
struct Epilogue {
  LoopNest nest;
  SmallVector<std::pair<Operation *, Index>> ops;
};

/// What all kernels of a function have to agree on.
struct Plan {
  ExtentAnalysis &extents;
  DenseSet<Operation *> constants, roots{};
  /// The root of the kernel that computes an op. Shared views have none.
  DenseMap<Operation *, Operation *> owners{};
  DenseMap<Operation *, Epilogue> epilogues{};
  DenseMap<Operation *, size_t> positions{};

  void findEpilogue(linalg::GenericOp anchor);
  void store(Value tensor);
  bool isOnlyUsedBy(Operation *op, Operation *root, size_t depth = 0);
};

/// Grows one kernel backwards from its root.
class Grower {
public:
  Grower(Plan &plan, Operation *root)
      : plan(plan), root(root), candidates(ProgramOrder{&plan.positions}) {}
  KernelGroup grow();

private:
  void take(Operation *op, const Read &read);
  void reach(Value tensor, const Read &read);
  bool shouldStoreView(Operation *view, const Read &read);
  bool shouldTake(Operation *op, ArrayRef<Read> reads);
  bool shouldTakeReduction(linalg::GenericOp op, const Read &read);

  Plan &plan;
  Operation *root;
  Role family = Role::Map;
  SmallVector<Loop> parallel;
  /// The loops around a row, once the kernel has a reduction.
  std::optional<SmallVector<Loop>> rows;
  llvm::SetVector<Operation *> ops;
  size_t steps = 0, reductions = 0;
  std::map<Operation *, SmallVector<Read>, ProgramOrder> candidates;
};
} // namespace

static bool haveSameNames(ArrayRef<Loop> lhs, ArrayRef<Loop> rhs) {
  return llvm::equal(lhs, rhs,
                     [](auto &a, auto &b) { return a.name == b.name; });
}

/// The op that a use belongs to, seen from outside linalg's bodies.
static Operation *getUser(OpOperand &use) {
  Operation *parent = use.getOwner()->getParentOp();
  return isFusible(parent) ? parent : use.getOwner();
}

void Plan::store(Value tensor) {
  if (Operation *op = tensor.getDefiningOp(); isFusible(op))
    roots.insert(op);
}

bool Plan::isOnlyUsedBy(Operation *op, Operation *root, size_t depth) {
  return llvm::all_of(op->getUses(), [&](OpOperand &use) {
    Operation *user = getUser(use);
    if (Operation *owner = owners.lookup(user))
      return owner == root;
    return depth < kMaxKernelOps && isFusible(user) &&
           getRole(user, extents) == Role::View &&
           isOnlyUsedBy(user, root, depth + 1);
  });
}

void Plan::findEpilogue(linalg::GenericOp anchor) {
  Epilogue epilogue{LoopNest("i", extents.getShape(anchor.getResult(0))), {}};
  std::map<Operation *, SmallVector<std::pair<OpOperand *, Index>>,
           ProgramOrder>
      users(ProgramOrder{&positions});
  size_t length = 0;

  auto append = [&](Operation *op, const Index &index) {
    epilogue.ops.emplace_back(op, index);
    if (users.empty() && !isReshape(op))
      length = epilogue.ops.size();
    for (OpOperand &use : op->getUses())
      users[getUser(use)].emplace_back(&use, index);
  };
  // The accumulators are vectors along the last loop, and must stay so.
  auto keepsVectors = [&](Operation *op, const Index &index) {
    return epilogue.nest.loops.empty() ||
           linearize(index, extents.getShape(op->getResult(0)))
                   .getStride(epilogue.nest.loops.back().name) == Extent(1);
  };

  append(anchor, epilogue.nest.index);
  while (!users.empty() && epilogue.ops.size() < kMaxKernelOps / 2 &&
         !roots.contains(epilogue.ops.back().first)) {
    auto next = users.extract(users.begin());
    Operation *op = next.key();
    auto follow = [&](auto &use) {
      return use.first->getOwner() == op
                 ? getResultIndex(*use.first, use.second, extents)
                 : std::nullopt;
    };
    std::optional<Index> index = follow(next.mapped().front());
    if (!index || owners.contains(op) || op->getBlock() != anchor->getBlock() ||
        constants.contains(op) != constants.contains(anchor) ||
        !llvm::all_of(next.mapped(),
                      [&](auto &use) { return follow(use) == index; }) ||
        !keepsVectors(op, *index))
      break;
    append(op, *index);
  }

  epilogue.ops.truncate(length);
  Operation *root = epilogue.ops.back().first;
  for (auto &[op, index] : epilogue.ops)
    owners[op] = root;
  roots.insert(root);
  epilogues[root] = std::move(epilogue);
}

/// Whether `op` merges axes. Its source's index then takes a division, which
/// cancels only if that source lies in memory.
static bool mergesAxes(Operation *op, ExtentAnalysis &extents) {
  if (!isa<tensor::CollapseShapeOp>(op))
    return false;
  return LoopNest("i", extents.getShape(op->getOperand(0))).loops.size() >
         LoopNest("i", extents.getShape(op->getResult(0))).loops.size();
}

bool Grower::shouldStoreView(Operation *view, const Read &read) {
  SmallVector<OpOperand *> sources = getReadOperands(view);
  if (sources.empty())
    return false;
  if (steps > kMaxKernelOps)
    return true;
  auto generic = dyn_cast<linalg::GenericOp>(view);
  if (!generic)
    return false;
  // A transpose that moves the last axis makes for strided vectors. That is
  // worth a pass of its own if it runs at compile time, or saves many reads.
  LoopNest nest("i", plan.extents.getShape(generic.getResult(0)));
  if (nest.loops.empty())
    return false;
  Index source = applyMap(generic.getMatchingIndexingMap(sources.front()),
                          getLoopIndex(generic, nest.index));
  bool broadcasts = !selectLoops(nest.loops, source, false).empty();
  bool strided =
      linearize(source, plan.extents.getShape(sources.front()->get()))
          .getStride(nest.loops.back().name) != Extent(1);
  return !broadcasts &&
         (plan.constants.contains(view) ? !plan.constants.contains(root)
                                        : strided && read.anchor);
}

void Grower::reach(Value tensor, const Read &read) {
  Operation *op = tensor.getDefiningOp();
  if (!isFusible(op) || plan.owners.lookup(op) == root ||
      plan.roots.contains(op))
    return;
  if (getRole(op, plan.extents) != Role::View)
    candidates[op].push_back(read);
  else if (shouldStoreView(op, read))
    plan.store(tensor);
  else
    take(op, read);
}

void Grower::take(Operation *op, const Read &read) {
  ops.insert(op);
  ++steps;
  Role role = getRole(op, plan.extents);
  if (role != Role::View)
    plan.owners[op] = root;
  family = std::max(family, role);

  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic) {
    if (mergesAxes(op, plan.extents) &&
        !plan.owners.contains(skipReshapes(op->getOperand(0)).getDefiningOp()))
      plan.store(skipReshapes(op->getOperand(0)));
    Read inner = read;
    if (isa<tensor::PadOp>(op))
      inner.index.reset();
    else if (read.index)
      inner.index = getSourceIndex(op, *read.index, plan.extents);
    for (OpOperand *source : getReadOperands(op))
      reach(source->get(), inner);
    return;
  }

  Read inner = read;
  Index loops;
  if (role == Role::Row) {
    ++reductions;
    rows = selectLoops(parallel, *read.index, true);
    LoopNest reduction = getReductionLoops(
        generic, selectLoops(parallel, *read.index, false), plan.extents);
    loops = getLoopIndex(generic, *read.index, reduction.index);
    inner.loops = *rows;
    inner.loops.append(reduction.loops);
  } else if (isAnchor(role)) {
    inner = {std::nullopt, {}, generic};
    if (getPanels(generic).width != 0)
      for (OpOperand *packed : llvm::drop_begin(generic.getDpsInputOperands()))
        if (generic.getMatchingIndexingMap(packed).getNumResults() > 1)
          plan.store(packed->get());
  } else if (read.index) {
    loops = getLoopIndex(generic, *read.index);
  }
  for (OpOperand *operand : getReadOperands(op)) {
    AffineMap map = generic.getMatchingIndexingMap(operand);
    Read each = inner;
    if (inner.index &&
        map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
        (role != Role::Row || generic.isDpsInput(operand)))
      each.index = applyMap(map, loops);
    else
      each.index.reset();
    reach(operand->get(), each);
  }
  generic.walk(
      [&](tensor::ExtractOp extract) { reach(extract.getTensor(), {}); });
}

/// Whether `anchor` can skip the padding of its input instead of reading it.
static bool canSkipPadding(tensor::PadOp pad, linalg::GenericOp anchor,
                           ExtentAnalysis &extents) {
  TypedAttr value;
  if (skipReshapes(anchor->getOperand(0)) != pad.getResult() ||
      !matchPattern(pad.getConstantPaddingValue(), m_Constant(&value)))
    return false;
  Operation *combiner = getCombiner(anchor);
  bool isZero =
      matchPattern(value, m_AnyZeroFloat()) || matchPattern(value, m_Zero());
  if (isa<arith::AddFOp, arith::AddIOp>(combiner)
          ? !isZero
          : arith::getNeutralElement(combiner) != value)
    return false;
  if (getRole(anchor, extents) != Role::Contraction)
    return true;
  std::optional<int64_t> run =
      extents.getLoopExtents(anchor).back().getConstant();
  Extent columns = extents.getShape(anchor.getResult(0)).back();
  return run >= kMinRunForPadding &&
         (columns * *run).getRange().high >= kMinProductsForPadding &&
         extents.getShape(pad).back() ==
             extents.getShape(pad.getSource()).back();
}

bool Grower::shouldTakeReduction(linalg::GenericOp op, const Read &read) {
  if (isAnchor(family) || reductions >= kMaxReductions)
    return false;
  SmallVector<Loop> used = selectLoops(parallel, *read.index, true);
  SmallVector<Loop> row = selectLoops(parallel, *read.index, false);
  if ((rows && !haveSameNames(*rows, used)) ||
      selectLoops(read.loops, *read.index, true).size() != used.size())
    return false;
  LoopNest reduction = getReductionLoops(op, row, plan.extents);
  Extent length = 1;
  for (const Loop &loop : reduction.loops)
    length *= loop.extent;
  if (row.empty())
    return !rows || length.getRange().low <= kMaxFusedRow;
  return haveSameNames(reduction.loops, row) &&
         length.getRange().low <= kMaxFusedRow;
}

static bool picksElements(Operation *op) {
  return op->walk([](tensor::ExtractOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

bool Grower::shouldTake(Operation *op, ArrayRef<Read> reads) {
  if (steps > kMaxKernelOps || op->getBlock() != root->getBlock() ||
      plan.roots.contains(op) || !plan.isOnlyUsedBy(op, root))
    return false;
  if (plan.constants.contains(op) && !plan.constants.contains(root))
    return false;
  const Read &read = reads.front();
  if (auto pad = dyn_cast<tensor::PadOp>(op); pad && read.anchor)
    return reads.size() == 1 && canSkipPadding(pad, read.anchor, plan.extents);
  if (!read.index || !llvm::all_of(reads, [&](auto &other) {
        return other.index == read.index;
      }))
    return false;
  if (getRole(op, plan.extents) == Role::Row)
    return shouldTakeReduction(cast<linalg::GenericOp>(op), read);

  // Behind a transpose, an op that picks its own elements would pick one by
  // one.
  if (picksElements(op) && !read.loops.empty() && !read.index->empty() &&
      !read.index->back().isConstant() &&
      !read.index->back().uses(read.loops.back().name))
    return false;

  // What only the outer loops change is computed outside the inner ones.
  return llvm::all_of(reads, [&](const Read &each) {
    SmallVector<Loop> used = selectLoops(each.loops, *each.index, true);
    return isAnchor(family)
               ? used.size() == each.loops.size()
               : haveSameNames(used,
                               ArrayRef(each.loops).take_front(used.size()));
  });
}

KernelGroup Grower::grow() {
  plan.owners[root] = root;
  if (auto found = plan.epilogues.find(root); found != plan.epilogues.end()) {
    parallel = found->second.nest.loops;
    for (auto &[op, index] : found->second.ops)
      take(op, {index, parallel, {}});
  } else {
    auto insert = dyn_cast<tensor::InsertSliceOp>(root);
    LoopNest nest("i", plan.extents.getShape(insert ? Value(insert.getSource())
                                                    : root->getResult(0)));
    parallel = nest.loops;
    take(root, {nest.index, parallel, {}});
  }

  // Last first, so that all reads of a candidate are known.
  while (!candidates.empty()) {
    auto next = candidates.extract(std::prev(candidates.end()));
    if (shouldTake(next.key(), next.mapped()))
      take(next.key(), next.mapped().front());
    else
      plan.store(next.key()->getResult(0));
  }

  KernelGroup group{ops.takeVector(), family};
  llvm::sort(group.ops, ProgramOrder{&plan.positions});
  return group;
}

SmallVector<KernelGroup> plumb::exec::groupKernels(func::FuncOp host,
                                                   ArrayRef<Value> stored,
                                                   ExtentAnalysis &extents) {
  Plan plan{extents, findConstantOps(host)};
  SmallVector<Operation *> ops = getHostOps(host);
  for (auto [position, op] : llvm::enumerate(ops))
    plan.positions[op] = position;
  for (Value tensor : stored)
    plan.store(tensor);
  for (auto insert : getHostOps<tensor::InsertSliceOp>(host))
    plan.store(insert);
  for (auto generic : getHostOps<linalg::GenericOp>(host))
    if (isAnchor(getRole(generic, extents)))
      plan.findEpilogue(generic);

  SmallVector<KernelGroup> groups;
  for (Operation *op : llvm::reverse(ops))
    if (plan.roots.contains(op))
      groups.push_back(Grower(plan, op).grow());
  std::reverse(groups.begin(), groups.end());
  return groups;
}

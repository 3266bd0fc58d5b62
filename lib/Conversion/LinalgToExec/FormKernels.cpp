// Outlines each group of fused ops into a kernel, and dispatches it.

#include "plumb/Conversion/LinalgToExec/Passes.h"

#include "Fusion.h"
#include "plumb/Dialect/Exec/Analysis/FunctionBodyInfo.h"
#include "plumb/Dialect/Exec/Analysis/Indexing.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Support/ExtentBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace plumb {
#define GEN_PASS_DEF_FORMKERNELSPASS
#include "plumb/Conversion/LinalgToExec/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::exec;

namespace {
/// Builds the function of one kernel, and collects what the host must pass.
class Outliner {
public:
  Outliner(ExtentAnalysis &extents, OpBuilder &host, Location loc)
      : extents(extents), host(host), loc(loc), builder(loc.getContext()) {}

  OwningOpRef<func::FuncOp> outline(const KernelGroup &group);
  ArrayRef<Value> getArguments() const { return arguments; }

private:
  Value addArgument(Value passed);
  Value importExtent(const Extent &extent);
  SmallVector<Value> importSizes(Value tensor);
  Value importValue(Value outer);
  void clone(Operation *op);

  ExtentAnalysis &extents;
  OpBuilder &host;
  Location loc;
  OpBuilder builder;
  SmallVector<Value> arguments;
  llvm::StringMap<Value> symbols;
  IRMapping mapping;
};

struct FormKernelsPass : plumb::impl::FormKernelsPassBase<FormKernelsPass> {
  void runOnOperation() override;
};
} // namespace

Value Outliner::addArgument(Value passed) {
  arguments.push_back(passed);
  return builder.getBlock()->addArgument(passed.getType(), loc);
}

/// Only symbols are passed. The kernel computes the rest again, and so sees how
/// its sizes relate.
Value Outliner::importExtent(const Extent &extent) {
  Type index = builder.getIndexType();
  return buildExtent(builder, loc, index, extent, [&](StringRef symbol) {
    Value &inner = symbols[symbol];
    if (inner)
      return inner;
    Value outer = extents.getValue(symbol);
    if (extents.getExtent(outer).isNeverNegative())
      return inner = addArgument(outer);
    // An `index` argument would promise not to be negative.
    Value integer = addArgument(
        arith::IndexCastOp::create(host, loc, host.getI64Type(), outer));
    return inner = arith::IndexCastOp::create(builder, loc, index, integer);
  });
}

SmallVector<Value> Outliner::importSizes(Value tensor) {
  SmallVector<Value> sizes;
  for (auto [axis, extent] : llvm::enumerate(extents.getShape(tensor)))
    if (cast<ShapedType>(tensor.getType()).isDynamicDim(axis))
      sizes.push_back(importExtent(extent));
  return sizes;
}

Value Outliner::importValue(Value outer) {
  auto type = dyn_cast<RankedTensorType>(outer.getType());
  if (outer.getType().isIndex())
    return importExtent(extents.getExtent(outer));
  if (!type && matchPattern(outer, m_Constant()))
    return builder.clone(*outer.getDefiningOp())->getResult(0);
  Value inner = addArgument(outer);
  if (!type || type.hasStaticShape())
    return inner;
  return SizedOp::create(builder, loc, type, inner, importSizes(outer));
}

void Outliner::clone(Operation *op) {
  auto import = [&](Value outer) {
    if (!mapping.contains(outer))
      mapping.map(outer, importValue(outer));
  };
  auto isTable = [&](OpOperand &operand) {
    return getRole(op, extents) == Role::Transform &&
           operand.getOperandNumber() > 0 &&
           cast<linalg::GenericOp>(op).isDpsInput(&operand);
  };
  // Neither a table nor an operand that only lends its shape is passed.
  SmallVector<OpOperand *> read = getReadOperands(op);
  SmallVector<std::pair<unsigned, Value>> blanks;
  for (OpOperand &operand : op->getOpOperands()) {
    Value outer = operand.get();
    if (isa<TensorType>(outer.getType()) && !llvm::is_contained(read, &operand))
      blanks.emplace_back(operand.getOperandNumber(),
                          tensor::EmptyOp::create(builder, loc, outer.getType(),
                                                  importSizes(outer)));
    else if (isTable(operand))
      blanks.emplace_back(operand.getOperandNumber(),
                          builder.clone(*outer.getDefiningOp())->getResult(0));
    else
      import(outer);
  }
  visitUsedValuesDefinedAbove(op->getRegions(),
                              [&](OpOperand *use) { import(use->get()); });
  Operation *copy = builder.clone(*op, mapping);
  for (auto [position, blank] : blanks)
    copy->setOperand(position, blank);
}

OwningOpRef<func::FuncOp> Outliner::outline(const KernelGroup &group) {
  OwningOpRef<func::FuncOp> kernel =
      func::FuncOp::create(loc, "kernel", builder.getFunctionType({}, {}));
  Block *body = kernel->addEntryBlock();
  builder.setInsertionPointToEnd(body);
  for (Operation *op : group.ops)
    clone(op);
  Value result = mapping.lookup(group.ops.back()->getResult(0));
  func::ReturnOp::create(builder, loc, result);
  kernel->setType(
      builder.getFunctionType(body->getArgumentTypes(), result.getType()));
  kernel->setPrivate();
  (*kernel)->setAttr(kFamilyAttr,
                     builder.getStringAttr(getFamilyName(group.family)));
  return kernel;
}

/// The tensors that host code reads, returns or carries, and those that are
/// written into. An empty one needs memory, but no kernel.
static SmallVector<Value> findStored(func::FuncOp host) {
  SmallVector<Value> stored;
  for (Operation *op : getHostOps(host)) {
    ValueRange needed = op->getOperands();
    if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
      needed = needed.slice(insert.getDestMutable().getOperandNumber(), 1);
    else if (isFusible(op))
      continue;
    for (Value value : needed)
      if (Value source = skipReshapes(value);
          isa<TensorType>(source.getType()) &&
          !source.getDefiningOp<tensor::EmptyOp>())
        stored.push_back(source);
  }
  return stored;
}

/// The source nodes of the ops that do the kernel's work.
static Location getKernelLocation(const KernelGroup &group,
                                  ExtentAnalysis &extents) {
  SmallVector<Location> locations;
  for (Operation *op : group.ops)
    if (getRole(op, extents) != Role::View || op == group.ops.back())
      locations.push_back(op->getLoc());
  return FusedLoc::get(locations.front().getContext(), locations);
}

void FormKernelsPass::runOnOperation() {
  ModuleOp module = getOperation();
  func::FuncOp host = getHostFunction(module);
  if (!host)
    return signalPassFailure();
  eraseDeadOps(host.front());

  ExtentAnalysis extents(host);
  SmallVector<KernelGroup> groups =
      groupKernels(host, findStored(host), extents);

  DenseSet<Operation *, FunctionBodyInfo> kernels;
  SmallVector<std::pair<Value, Value>> replacements;
  for (const KernelGroup &group : groups) {
    Operation *root = group.ops.back();
    Location loc = getKernelLocation(group, extents);
    OpBuilder builder(root);
    Outliner outliner(extents, builder, loc);
    OwningOpRef<func::FuncOp> kernel = outliner.outline(group);
    auto [known, isNew] = kernels.insert(*kernel);
    if (isNew) {
      kernel->setName(
          (getFamilyName(group.family) + "_" + Twine(kernels.size() - 1))
              .str());
      module.push_back(kernel.release());
    }

    Value result = root->getResult(0), into;
    if (auto insert = dyn_cast<tensor::InsertSliceOp>(root))
      if (!insert.getDest().getDefiningOp<tensor::EmptyOp>())
        into = insert.getDest();
    replacements.emplace_back(
        result,
        DispatchOp::create(builder, loc, result.getType(),
                           cast<func::FuncOp>(*known).getName(),
                           outliner.getArguments(),
                           extents.buildSizes(builder, loc, result.getType(),
                                              extents.getShape(result)),
                           into));
  }
  for (auto [root, dispatched] : replacements)
    root.replaceAllUsesWith(dispatched);
  eraseDeadOps(host.front());
}

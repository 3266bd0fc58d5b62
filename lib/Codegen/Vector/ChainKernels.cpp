// Gathers runs of dispatches whose tensors overflow the cache into chains.

#include "plumb/Codegen/Vector/Passes.h"

#include "Chain.h"
#include "plumb/Dialect/Exec/Analysis/FunctionBodyInfo.h"

#include <map>

namespace plumb {
#define GEN_PASS_DEF_CHAINKERNELSPASS
#include "plumb/Codegen/Vector/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;
using exec::DispatchOp;

static constexpr size_t kMaxStages = 6;

namespace {
class Chainer {
public:
  Chainer(ModuleOp module, const TargetDescription &target)
      : target(target), symbols(module) {}

  void chainFrom(DispatchOp first);
  void eraseChained();

private:
  std::optional<Link> findLink(DispatchOp dispatch);
  DispatchOp findReader(DispatchOp dispatch) const;
  void outline(ArrayRef<Link> links);

  TargetDescription target;
  SymbolTable symbols;
  std::map<Operation *, FailureOr<Formula>> formulas;
  DenseSet<Operation *, exec::FunctionBodyInfo> chains;
  llvm::SetVector<Operation *> chained;
};

struct ChainKernelsPass : plumb::impl::ChainKernelsPassBase<ChainKernelsPass> {
  using Base::Base;
  void runOnOperation() override {
    func::FuncOp host = exec::getHostFunction(getOperation());
    if (!host)
      return signalPassFailure();
    Chainer chainer(getOperation(),
                    {vectorBytes, vectorRegisters, l1Bytes, l2Bytes});
    for (auto dispatch : exec::getHostOps<DispatchOp>(host))
      chainer.chainFrom(dispatch);
    chainer.eraseChained();
  }
};
} // namespace

static bool isStatic(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && tensor.getNumElements() != 0;
}

std::optional<Link> Chainer::findLink(DispatchOp dispatch) {
  auto kernel = symbols.lookup<func::FuncOp>(dispatch.getKernel());
  if (chained.contains(dispatch) || !isStatic(dispatch.getType()) ||
      !llvm::all_of(dispatch.getArguments().getTypes(), isStatic) ||
      !kernel.getOps<DispatchOp>().empty())
    return std::nullopt;
  if (!formulas.contains(kernel)) {
    exec::ExtentAnalysis extents(kernel);
    formulas.emplace(kernel, Formula::build(kernel, extents));
  }
  const FailureOr<Formula> &formula = formulas.at(kernel);
  // Weights that need decoding would be decoded again for each band.
  if (failed(formula) ||
      (formula->family == exec::Role::Contraction &&
       formula->collect(formula->reductions[0]->getElement()->operands[1])
               .size() > 2))
    return std::nullopt;
  return Link{dispatch, kernel, &*formula};
}

/// The dispatch that alone reads the result of `dispatch`, if that is large.
DispatchOp Chainer::findReader(DispatchOp dispatch) const {
  RankedTensorType type = dispatch.getType();
  if (dispatch.getInto() || dispatch->use_empty() || !isStatic(type) ||
      type.getNumElements() * exec::getStorageBytes(type.getElementType()) <=
          target.l2Bytes / 2 ||
      !llvm::all_equal(dispatch->getUsers()))
    return {};
  auto reader = dyn_cast<DispatchOp>(*dispatch->user_begin());
  return reader && reader->getBlock() == dispatch->getBlock() &&
                 reader.getInto() != dispatch
             ? reader
             : nullptr;
}

void Chainer::chainFrom(DispatchOp first) {
  if (!findReader(first))
    return;
  SmallVector<Link> links;
  for (DispatchOp next = first; next && links.size() < kMaxStages;
       next = findReader(next)) {
    std::optional<Link> link = findLink(next);
    if (!link)
      break;
    links.push_back(*link);
  }
  for (; links.size() > 1; links.pop_back())
    if (Chain::plan(links, target))
      return outline(links);
}

void Chainer::outline(ArrayRef<Link> links) {
  DispatchOp last = links.back().dispatch;
  SmallVector<Location> locations;
  for (const Link &link : links)
    locations.push_back(link.dispatch->getLoc());
  OpBuilder builder(last.getContext());
  Location loc = builder.getFusedLoc(locations);
  OwningOpRef<func::FuncOp> kernel =
      func::FuncOp::create(loc, kChainFamily, builder.getFunctionType({}, {}));
  Block *body = kernel->addEntryBlock();
  builder.setInsertionPointToEnd(body);

  IRMapping mapping;
  SmallVector<Value> passed;
  for (Link link : links) {
    SmallVector<Value> arguments;
    for (Value outer : link.dispatch.getArguments()) {
      if (!mapping.contains(outer))
        mapping.map(passed.emplace_back(outer),
                    body->addArgument(outer.getType(), loc));
      arguments.push_back(mapping.lookup(outer));
    }
    mapping.map(link.dispatch.getResult(),
                DispatchOp::create(builder, link.dispatch.getLoc(),
                                   link.dispatch.getType(),
                                   link.dispatch.getKernel(), arguments, {}, {})
                    .getResult());
    chained.insert(link.dispatch);
  }
  func::ReturnOp::create(builder, loc, mapping.lookup(last.getResult()));
  kernel->setType(
      builder.getFunctionType(body->getArgumentTypes(), last.getType()));
  kernel->setPrivate();
  (*kernel)->setAttr(exec::kFamilyAttr, builder.getStringAttr(kChainFamily));

  auto [known, isNew] = chains.insert(*kernel);
  if (isNew) {
    kernel->setName((kChainFamily + "_" + Twine(chains.size() - 1)).str());
    symbols.insert(kernel.release());
  }
  builder.setInsertionPoint(last);
  last.replaceAllUsesWith(
      DispatchOp::create(builder, loc, last.getType(),
                         cast<func::FuncOp>(*known).getName(), passed, {},
                         last.getInto())
          .getResult());
}

void Chainer::eraseChained() {
  for (Operation *op : llvm::reverse(chained))
    op->erase();
}

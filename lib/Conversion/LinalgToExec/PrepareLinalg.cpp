// Brings a function on linalg to the few ops that kernels are formed from.

#include "plumb/Conversion/LinalgToExec/Passes.h"

#include "plumb/Dialect/Exec/Analysis/Roles.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Support/Source.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace plumb {
#define GEN_PASS_DEF_PREPARELINALGPASS
#include "plumb/Conversion/LinalgToExec/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::exec;

namespace {
struct PrepareLinalgPass
    : plumb::impl::PrepareLinalgPassBase<PrepareLinalgPass> {
  void runOnOperation() override;
};
} // namespace

static LogicalResult checkSignature(func::FuncOp host) {
  for (Type type :
       llvm::concat<const Type>(host.getArgumentTypes(), host.getResultTypes()))
    if (auto tensor = dyn_cast<RankedTensorType>(type);
        !tensor || !tensor.getElementType().isSignlessIntOrFloat())
      return emitError(host.getLoc(),
                       "a model takes and returns ranked tensors "
                       "of signless types, not ")
             << type;
  return success();
}

/// Sizes then come from arguments and carried values alone, and keep no tensor
/// alive.
static void resolveDims(func::FuncOp host) {
  ExtentAnalysis extents(host);
  SmallVector<tensor::DimOp> dims;
  for (auto dim : getHostOps<tensor::DimOp>(host))
    if (std::optional<int64_t> axis = dim.getConstantIndex();
        axis &&
        (!dim.getSource().getType().isDynamicDim(*axis) ||
         !(isa<BlockArgument>(dim.getSource()) || isCarried(dim.getSource()))))
      dims.push_back(dim);
  for (tensor::DimOp dim : dims) {
    OpBuilder builder(dim);
    dim.replaceAllUsesWith(extents.build(builder, dim.getLoc(),
                                         extents.getExtent(dim.getResult())));
  }
  for (tensor::DimOp dim : dims)
    dim.erase();
}

/// The host supplies the one external function that a model may call.
static void resolveEntropy(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  auto function = module.lookupSymbol<func::FuncOp>(kEntropyFunction);
  if (!function || !function.isExternal() ||
      function.getFunctionType() !=
          rewriter.getFunctionType({}, rewriter.getI64Type()))
    return;
  module.walk([&](func::CallOp call) {
    rewriter.setInsertionPoint(call);
    if (call.getCallee() == kEntropyFunction)
      rewriter.replaceOpWithNewOp<exec::EntropyOp>(call, rewriter.getI64Type());
  });
  function.erase();
}

void PrepareLinalgPass::runOnOperation() {
  resolveEntropy(getOperation());
  func::FuncOp host = getHostFunction(getOperation());
  if (!host || failed(checkSignature(host)))
    return signalPassFailure();

  IRRewriter rewriter(&getContext());
  for (Operation *op : getHostOps(host)) {
    rewriter.setInsertionPoint(op);
    if (auto named = dyn_cast<linalg::LinalgOp>(op)) {
      (void)linalg::generalizeNamedOp(rewriter, named);
    } else if (auto concat = dyn_cast<tensor::ConcatOp>(op)) {
      FailureOr<SmallVector<Value>> chain = concat.decomposeOperation(rewriter);
      if (succeeded(chain))
        rewriter.replaceOp(concat, *chain);
    }
  }
  for (Operation *op : getHostOps(host))
    if (failed(checkSupported(op)))
      return signalPassFailure();
  resolveDims(host);
}

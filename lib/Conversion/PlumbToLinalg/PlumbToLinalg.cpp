// Rebuilds a function of `plumb` ops from upstream ones, in one forward walk.

#include "Lowering.h"

#include "plumb/Conversion/PlumbToLinalg/Passes.h"
#include "plumb/Support/Source.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace plumb {
#define GEN_PASS_DEF_CONVERTPLUMBTOLINALG
#include "plumb/Conversion/PlumbToLinalg/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::lowering;

/// The extents of a tensor type that has symbols; none for any other type.
static ArrayRef<Extent> getOpenShape(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    if (auto encoding = dyn_cast_if_present<ExtentsAttr>(tensor.getEncoding()))
      return encoding.getExtents();
  return {};
}

/// `given`, with a record of what `lowerType` drops.
static DictionaryAttr describeLoss(Type type, DictionaryAttr given) {
  Builder builder(type.getContext());
  NamedAttrList all(given);
  Type element = getElementTypeOrSelf(type);
  if (isNarrow(element))
    all.set(kElementAttr, TypeAttr::get(element));
  if (element.isUnsignedInteger())
    all.set(kUnsignedAttr, builder.getUnitAttr());
  SmallVector<Attribute> dims;
  for (const Extent &extent : getOpenShape(type))
    dims.push_back(
        builder.getStringAttr(extent.getSymbol().value_or(extent.str())));
  if (!dims.empty())
    all.set(kDimsAttr, builder.getArrayAttr(dims));
  return all.getDictionary(type.getContext());
}

static void lowerSignature(func::FuncOp function) {
  FunctionType type = function.getFunctionType();
  // Setting them one by one would copy the whole list each time.
  SmallVector<DictionaryAttr> inputs, results;
  for (auto [i, input] : llvm::enumerate(type.getInputs()))
    inputs.push_back(describeLoss(input, function.getArgAttrDict(i)));
  for (auto [i, result] : llvm::enumerate(type.getResults()))
    results.push_back(describeLoss(result, function.getResultAttrDict(i)));
  function.setAllArgAttrs(inputs);
  function.setAllResultAttrs(results);
  function.setType(
      type.clone(llvm::map_to_vector(type.getInputs(), lowerType),
                 llvm::map_to_vector(type.getResults(), lowerType)));
}

/// Gives each symbol its value, and checks every other open extent against it.
static void bindSymbols(Lowering &l, Block &original) {
  SmallVector<std::pair<BlockArgument, int64_t>> dependent;
  for (BlockArgument argument : original.getArguments())
    for (auto [axis, extent] :
         llvm::enumerate(getOpenShape(argument.getType()))) {
      l.setLoc(argument.getLoc());
      std::optional<StringRef> symbol = extent.getSymbol();
      if (!extent.isConstant() &&
          !(symbol && l.bind(*symbol, l.get(argument), axis)))
        dependent.emplace_back(argument, axis);
    }
  for (auto [argument, axis] : dependent) {
    l.setLoc(argument.getLoc());
    Extent extent = getShape(argument)[axis];
    Value actual = tensor::DimOp::create(l, l.get(argument), l.size(axis));
    l.check(
        l.make<arith::CmpIOp>(arith::CmpIPredicate::eq, actual, l.size(extent)),
        llvm::formatv("axis {0} must have {1} elements, to agree with the "
                      "inputs' other extents",
                      axis, extent));
  }
}

static Value lowerResult(Lowering &l, RuleOpInterface op) {
  if (isEmpty(getShape(op->getResult(0))))
    return l.emptyLike(op->getResult(0));
  return TypeSwitch<Operation *, Value>(op)
      .Case<IotaOp, BroadcastOp, ReshapeOp, TransposeOp, SliceOp, UpdateSliceOp,
            ConcatOp, PadOp, GatherOp, ReduceOp, ArgReduceOp, MatMulOp,
            QuantizeOp, DequantizeOp, UnpackOp, ConvOp, PoolOp, ResizeOp,
            TopKOp, ScatterOp, ScanOp>(
          [&](auto typed) { return lower(l, typed); })
      .Default([&](Operation *other) { return lowerElementwise(l, other); });
}

static bool needsLowering(Operation *op) {
  auto changes = [](Type type) {
    return isa<ListType>(type) || lowerType(type) != type;
  };
  return isa_and_present<PlumbDialect>(op->getDialect()) ||
         llvm::any_of(op->getOperandTypes(), changes) ||
         llvm::any_of(op->getResultTypes(), changes);
}

static bool holdsNothingToLower(Operation *op) {
  return !op->walk([](Operation *inner) {
              return needsLowering(inner) ? WalkResult::interrupt()
                                          : WalkResult::advance();
            }).wasInterrupted();
}

/// Copies an op of another dialect.
static void keep(Lowering &l, Operation *op) {
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (isa_and_present<ConstantOp, ExtentsOp>(operand.getDefiningOp()))
        l.getMapping().map(operand, l.get(operand));
  });
  l.clone(*op, l.getMapping());
}

/// Whether a size that `op` is told may give it any number of elements.
static bool mayOutgrowOperands(Operation *op) {
  return isa<BroadcastOp, PadOp, ReshapeOp, ResizeOp>(op) &&
         product(getShape(op->getResult(0))) !=
             product(getShape(op->getOperand(0)));
}

void plumb::lowering::lowerOperation(Lowering &l, Operation *op) {
  if (isa<ConstantOp, ExtentsOp>(op))
    return;
  l.setLoc(op->getLoc());
  if (mayOutgrowOperands(op))
    l.checkCount(getShape(op->getResult(0)));
  for (const Requirement &requirement : getOpenRequirements(op))
    l.check(requirement);
  TypeSwitch<Operation *>(op)
      .Case([&](RequireOp require) {
        l.check({require.getCondition(), require.getMessage().str()});
      })
      .Case([&](RuleOpInterface ruled) {
        l.getMapping().map(op->getResult(0), lowerResult(l, ruled));
      })
      .Case<MeasureOp, CheckOp, EntropyOp, IfOp, WhileOp, ListCreateOp,
            ListUnstackOp, ListCastOp, ListResizeOp, ListSetOp, ListGetOp,
            ListStackOp, ListConcatOp, NonZeroOp, NmsOp>(
          [&](auto typed) { lower(l, typed); })
      .Default([&](Operation *) { keep(l, op); });
}

static LogicalResult lowerBlock(Block &original, Block &lowered, Location loc) {
  Lowering l(loc, &lowered);
  for (BlockArgument argument : original.getArguments())
    l.getMapping().map(
        argument,
        lowered.addArgument(lowerType(argument.getType()), argument.getLoc()));
  bindSymbols(l, original);
  for (Operation &op : original)
    lowerOperation(l, &op);
  return failure(l.hasFailed);
}

/// Reports the first op of another dialect that `keep` could not copy.
static LogicalResult checkForeignOps(Region &region) {
  for (Operation &op : region.getOps()) {
    if (isa<RecurrentOp>(op))
      return op.emitOpError("must be expanded first, by "
                            "--plumb-expand-recurrent");
    if (isa_and_present<PlumbDialect>(op.getDialect())) {
      for (Region &inner : op.getRegions())
        if (failed(checkForeignOps(inner)))
          return failure();
    } else if (!isa<func::ReturnOp>(op) && !holdsNothingToLower(&op)) {
      return op.emitOpError("cannot be lowered: it holds plumb ops, unsigned "
                            "integers or extents");
    }
  }
  return success();
}

static LogicalResult lowerBody(func::FuncOp function) {
  if (llvm::any_of(function.getArgumentTypes(), llvm::IsaPred<ListType>) ||
      llvm::any_of(function.getResultTypes(), llvm::IsaPred<ListType>))
    return function.emitOpError("cannot take or return a list");
  Region &body = function.getBody();
  if (body.empty())
    return success();
  if (!body.hasOneBlock())
    return function.emitOpError("must have one block to be lowered");
  if (failed(checkForeignOps(body)))
    return failure();
  Block *original = &body.front(), *lowered = &body.emplaceBlock();
  LogicalResult result = lowerBlock(*original, *lowered, function.getLoc());
  (succeeded(result) ? original : lowered)->erase();
  return result;
}

static void declareEntropy(ModuleOp module) {
  if (!module.walk([](EntropyOp) { return WalkResult::interrupt(); })
           .wasInterrupted() ||
      module.lookupSymbol(kEntropyFunction))
    return;
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  func::FuncOp::create(builder, module.getLoc(), kEntropyFunction,
                       builder.getFunctionType({}, builder.getI64Type()))
      .setPrivate();
}

namespace {
struct ConvertPlumbToLinalgPass
    : plumb::impl::ConvertPlumbToLinalgBase<ConvertPlumbToLinalgPass> {
  void runOnOperation() override {
    declareEntropy(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (failed(lowerBody(function)))
        return signalPassFailure();
      lowerSignature(function);
    }
  }
};
} // namespace

void plumb::buildToLinalgPipeline(OpPassManager &pm) {
  pm.addNestedPass<func::FuncOp>(createExpandRecurrent());
  pm.addPass(createConvertPlumbToLinalg());
  // Removes the scalar constants that folding left unused.
  pm.addNestedPass<func::FuncOp>(createCSEPass());
}

// Rules and simplifications of branches, loops, measures and checks.

#include "OpSupport.h"

#include "plumb/Dialect/Plumb/IR/Symbols.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace plumb;

ValueRange plumb::getYielded(Region &region) {
  return region.front().back().getOperands();
}

bool MeasureOp::applyRule(Rule &rule, SmallVectorImpl<Type> &) {
  RankedTensorType type = getInput().getType();
  return rule.require(isFoldable(type) && isIndexType(type.getElementType()),
                      {getInput()},
                      "extents must come from at most {0} int32 or int64 "
                      "values, but come from {1}",
                      kMaxFoldedElements, describeType(type)) &&
         rule.requireSymbols(getSymbols(), type.getNumElements());
}

bool CheckOp::applyRule(Rule &rule, SmallVectorImpl<Type> &) {
  return rule.requireElements(getCondition(), ElementClass::Boolean);
}

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  if (getKnownTruth(op.getCondition()) != true)
    return failure();
  rewriter.eraseOp(op);
  return success();
}

bool EntropyOp::applyRule(Rule &, SmallVectorImpl<Type> &results) {
  results.push_back(getTensorType({}, IntegerType::get(getContext(), 64)));
  return true;
}

static bool requireCondition(Rule &rule, Value condition) {
  auto type = dyn_cast<RankedTensorType>(condition.getType());
  return rule.require(type && type.hasStaticShape() &&
                          type.getNumElements() == 1 &&
                          type.getElementType().isInteger(1),
                      condition, "a condition must be one bool, but is {0}",
                      describeType(condition.getType()));
}

static bool requireYields(Rule &rule, Operation *op) {
  return llvm::all_of(op->getRegions(), [&](Region &region) {
    return rule.require(!region.front().empty() &&
                            isa<YieldOp>(region.front().back()),
                        {}, "a region must end in plumb.yield");
  });
}

/// That each of `merged` can stand for a value of `sources`.
static bool requireMerge(Rule &rule, TypeRange merged, TypeRange sources) {
  if (!rule.requireCount("values", sources.size(), merged.size()))
    return false;
  for (auto [type, source] : llvm::zip(merged, sources)) {
    if (!rule.require(differOnlyInExtents(type, source), {},
                      "{0} cannot stand for {1}", type, source))
      return false;
    for (auto [extent, own] : llvm::zip(getExtents(type), getExtents(source)))
      if (!rule.require(extent == own || extent.getSymbol(), {},
                        "an extent that is {0} on one path must be that or a "
                        "symbol, but is {1}",
                        own, extent))
        return false;
  }
  return true;
}

bool IfOp::applyRule(Rule &rule, SmallVectorImpl<Type> &results) {
  llvm::append_range(results, getResultTypes());
  return requireCondition(rule, getCondition()) && requireYields(rule, *this) &&
         requireMerge(rule, results, getYielded(getThenRegion())) &&
         requireMerge(rule, results, getYielded(getElseRegion()));
}

/// `value` as a `type`, which differs only in the form of its extents.
static Value retype(OpBuilder &builder, Location loc, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (isa<ListType>(type))
    return ListResizeOp::create(builder, loc, type, value, getExtents(type));
  return ReshapeOp::create(builder, loc, type, value, getExtents(type));
}

/// Inlines the branch that a constant condition takes. The ops after it still
/// name the symbols of the results, so those stay defined.
LogicalResult IfOp::canonicalize(IfOp op, PatternRewriter &rewriter) {
  std::optional<bool> truth = getKnownTruth(op.getCondition());
  if (!truth)
    return failure();
  Shape pending = getDefinedSymbols(op);
  Block &taken = op->getRegion(*truth ? 0 : 1).front();
  Operation *yield = taken.getTerminator();
  rewriter.inlineBlockBefore(&taken, op);

  SmallVector<Value> results;
  for (auto [value, type] :
       llvm::zip(yield->getOperands(), op.getResultTypes())) {
    for (auto [extent, own] :
         llvm::zip(getExtents(type), getExtents(value.getType()))) {
      if (!llvm::is_contained(pending, extent))
        continue;
      llvm::erase(pending, extent);
      Value scalar = buildExtents(
          rewriter, op.getLoc(), getTensorType({}, rewriter.getI64Type()), own);
      MeasureOp::create(rewriter, op.getLoc(), scalar, ArrayRef(extent));
    }
    results.push_back(retype(rewriter, op.getLoc(), value, type));
  }
  rewriter.eraseOp(yield);
  rewriter.replaceOp(op, results);
  return success();
}

bool WhileOp::applyRule(Rule &rule, SmallVectorImpl<Type> &results) {
  llvm::append_range(results, getResultTypes());
  if (!requireYields(rule, *this))
    return false;
  ValueRange condition = getYielded(getConditionRegion());
  auto carries = [&](ValueRange values) {
    return requireMerge(rule, values, getInits().getTypes()) &&
           requireMerge(rule, values, getYielded(getBodyRegion()));
  };
  return rule.requireCount("condition", condition.size(), 1) &&
         requireCondition(rule, condition.front()) &&
         carries(getBodyRegion().getArguments()) &&
         carries(getConditionRegion().getArguments()) && carries(getResults());
}

// Fits contractions of narrow types to a processor's dot-product instructions.

#include "DotProducts.h"

#include "LinalgBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

/// The op that widens an input to 32 bits, on its way into the product.
static Operation *getExtension(linalg::GenericOp op, unsigned input) {
  Value element = op.getBody()->getArgument(input);
  Operation *user = element.hasOneUse() ? *element.user_begin() : nullptr;
  return isa_and_present<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(user) &&
                 user->getResult(0).getType().getIntOrFloatBitWidth() == 32
             ? user
             : nullptr;
}

static Value extend(ImplicitLocOpBuilder &builder, Value value, unsigned bits,
                    bool isSigned) {
  Type type = builder.getIntegerType(bits);
  return isSigned ? builder.createOrFold<arith::ExtSIOp>(type, value)
                  : builder.createOrFold<arith::ExtUIOp>(type, value);
}

static void replaceLeft(linalg::GenericOp op, Value tensor, bool isSigned) {
  Operation *old = getExtension(op, 0);
  Value element = op.getBody()->getArgument(0);
  op.getDpsInputOperand(0)->set(tensor);
  element.setType(getElementTypeOrSelf(tensor));
  ImplicitLocOpBuilder body(old->getLoc(), old);
  old->getResult(0).replaceAllUsesWith(extend(body, element, 32, isSigned));
  old->erase();
}

/// Flipping the top bit turns signed bytes into unsigned ones that are 128
/// larger, and back. The result then loses that many times each column's sum.
static void flipLeft(LinalgBuilder &builder, linalg::GenericOp op,
                     bool toSigned) {
  auto constant = [&](int64_t value, unsigned bits) -> Value {
    return arith::ConstantIntOp::create(builder, value, bits);
  };
  Value flipped = builder.convert(
      op.getInputs()[0], builder.getI8Type(), [&](ValueRange each) {
        return builder.createOrFold<arith::XOrIOp>(each[0], constant(-128, 8));
      });
  replaceLeft(op, flipped, toSigned);

  // The sums keep the parallel axes of the right operand, in the result's
  // order.
  AffineMap right = op.getIndexingMapsArray()[1];
  Value result = op.getResult(0);
  Shape shape = builder.extents.getShape(result), kept;
  LinalgBuilder::Operand weights{
      op.getInputs()[1], SmallVector<AffineExpr>(right.getNumResults())};
  LinalgBuilder::Operand excess;
  for (auto [axis, loop] :
       llvm::enumerate(op.getIndexingMapsArray().back().getResults()))
    if (std::optional<unsigned> at = right.getResultPosition(loop)) {
      weights.subscripts[*at] = builder.getAffineDimExpr(kept.size());
      excess.subscripts.push_back(builder.getAffineDimExpr(axis));
      kept.push_back(shape[axis]);
    }
  int64_t reductions = 0;
  for (AffineExpr &subscript : weights.subscripts)
    if (!subscript)
      subscript = builder.getAffineDimExpr(kept.size() + reductions++);
  excess.tensor =
      builder.sum(weights, builder.zeros(kept, builder.getI32Type()),
                  reductions, [&](ValueRange each) -> Value {
                    return arith::MulIOp::create(
                        builder, extend(builder, each[0], 32, true),
                        constant(toSigned ? -128 : 128, 32));
                  });

  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointAfter(op);
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  Value corrected =
      builder.map({builder.whole(result), excess}, shape, builder.getI32Type(),
                  [&](ValueRange each) -> Value {
                    return arith::SubIOp::create(builder, each[0], each[1]);
                  });
  if (corrected.getType() != result.getType())
    corrected = tensor::CastOp::create(builder, result.getType(), corrected);
  for (OpOperand *use : uses)
    use->set(corrected);
}

/// Returns the bytes in a word, or 1.
static int64_t prepareBytes(LinalgBuilder &builder, linalg::GenericOp op,
                            ByteDot dot) {
  bool isLeftSigned = isa<arith::ExtSIOp>(getExtension(op, 0));
  bool isRightSigned = isa<arith::ExtSIOp>(getExtension(op, 1));
  if (isRightSigned && (dot == ByteDot::Mixed || dot == ByteDot::Signed)) {
    if (isLeftSigned != (dot == ByteDot::Signed))
      flipLeft(builder, op, !isLeftSigned);
    return 4;
  }
  if (dot != ByteDot::Mixed && dot != ByteDot::Pairs)
    return 1;
  Value wide = builder.convert(
      op.getInputs()[0], builder.getI16Type(), [&](ValueRange each) {
        return extend(builder, each[0], 16, isLeftSigned);
      });
  replaceLeft(op, wide, /*isSigned=*/true);
  return 2;
}

int64_t plumb::codegen::prepareDotProducts(linalg::GenericOp op,
                                           const TargetDescription &target,
                                           exec::ExtentAnalysis &extents) {
  // Two extensions, the product, the sum and the yield.
  constexpr size_t kBodySize = 5;
  LinalgBuilder builder(op, extents);
  AffineExpr run = builder.getAffineDimExpr(op.getNumLoops() - 1);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  std::optional<unsigned> rightAxis = maps[1].getResultPosition(run);
  if (op.getNumDpsInputs() != 2 || !getExtension(op, 0) ||
      !getExtension(op, 1) ||
      op.getBody()->getOperations().size() != kBodySize ||
      op.getIteratorTypesArray().back() != utils::IteratorType::reduction ||
      !rightAxis ||
      maps[0].getResultPosition(run) != maps[0].getNumResults() - 1)
    return 1;

  Type left = getElementTypeOrSelf(op.getInputs()[0]);
  if (left != getElementTypeOrSelf(op.getInputs()[1]))
    return 1;
  int64_t group = left.isInteger(8) ? prepareBytes(builder, op, target.byteDot)
                  : left.isBF16() && target.bf16Dot ? 2
                                                    : 1;
  unsigned axes[] = {maps[0].getNumResults() - 1, *rightAxis};
  for (auto [operand, axis] : llvm::zip(op.getDpsInputOperands(), axes))
    operand->set(builder.fillUp(operand->get(), axis, group));
  return group;
}

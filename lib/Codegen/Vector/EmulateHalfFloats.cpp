// Computes 16-bit floats in `f32`, and holds them as integers.
//
// Upstream's emulation leaves the narrow type on loads, selects and block
// arguments, and LLVM calls a library to move even those.

#include "plumb/Codegen/Vector/Passes.h"

#include "plumb/Support/FloatFormats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

namespace plumb {
#define GEN_PASS_DEF_EMULATEHALFFLOATSPASS
#include "plumb/Codegen/Vector/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;

static Value bitcast(ImplicitLocOpBuilder &builder, Value value, Type element) {
  return arith::BitcastOp::create(builder,
                                  withElement(value.getType(), element), value);
}

namespace {
struct EmulateHalfFloatsPass
    : plumb::impl::EmulateHalfFloatsPassBase<EmulateHalfFloatsPass> {
  using Base::Base;
  void runOnOperation() override;

  bool isEmulated(Type type) const {
    Type element = getElementTypeOrSelf(type);
    return element.isBF16() || (includeF16 && element.isF16());
  }
  void computeInF32(Operation *op);
  void holdAsIntegers();
};
} // namespace

static Value extend(ImplicitLocOpBuilder &builder, Value value) {
  return decodeFloat(builder, bitcast(builder, value, builder.getI16Type()),
                     cast<FloatType>(getElementTypeOrSelf(value)));
}

static Value truncate(ImplicitLocOpBuilder &builder, Value value, Type to) {
  return bitcast(builder, encodeFloat(builder, value, {cast<FloatType>(to)}),
                 to);
}

void EmulateHalfFloatsPass::computeInF32(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  SmallVector<Value> operands(op->getOperands());
  for (Value &operand : operands)
    if (isEmulated(operand.getType()))
      operand = extend(builder, operand);

  Type type = op->getResult(0).getType();
  Type wide = isEmulated(type) ? withElement(type, builder.getF32Type()) : type;
  Value result = operands.front();
  if (!isa<arith::ExtFOp, arith::TruncFOp>(op) || result.getType() != wide) {
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    result = copy->getResult(0);
    result.setType(wide);
  }
  if (wide != type)
    result = truncate(builder, result, getElementTypeOrSelf(type));
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

void EmulateHalfFloatsPass::holdAsIntegers() {
  Type i16 = IntegerType::get(&getContext(), 16);
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](FloatType type) -> Type { return isEmulated(type) ? i16 : type; });
  replacer.addReplacement([&](FloatAttr number) -> Attribute {
    if (!isEmulated(number.getType()))
      return number;
    return IntegerAttr::get(i16, number.getValue().bitcastToAPInt());
  });
  replacer.addReplacement([&](DenseFPElementsAttr numbers) -> Attribute {
    return isEmulated(numbers.getType()) ? numbers.bitcast(i16) : numbers;
  });
  replacer.recursivelyReplaceElementsIn(getOperation(), /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

void EmulateHalfFloatsPass::runOnOperation() {
  auto isHalf = [&](Type type) { return isEmulated(type); };
  bool found = false;
  getOperation().walk([&](Operation *op) {
    if (llvm::none_of(op->getOperandTypes(), isHalf) &&
        llvm::none_of(op->getResultTypes(), isHalf))
      return;
    found = true;
    if (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
        !isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op))
      computeInF32(op);
  });
  if (found)
    holdAsIntegers();
}

// Rounds the operands of float32 contractions to a 16-bit type.

#include "plumb/Codegen/Vector/Passes.h"

#include "LinalgBuilder.h"
#include "plumb/Dialect/Exec/Analysis/Roles.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

namespace plumb {
#define GEN_PASS_DEF_NARROWPRODUCTSPASS
#include "plumb/Codegen/Vector/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

namespace {
struct NarrowProductsPass
    : plumb::impl::NarrowProductsPassBase<NarrowProductsPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

static Value round(LinalgBuilder &builder, Value value, FloatType type) {
  FloatAttr number;
  if (matchPattern(value, m_Constant(&number)))
    return arith::ConstantOp::create(
        builder, FloatAttr::get(type, number.getValueAsDouble()));
  return arith::TruncFOp::create(builder, type, value);
}

void NarrowProductsPass::runOnOperation() {
  func::FuncOp host = exec::getHostFunction(getOperation());
  if (!host)
    return signalPassFailure();
  exec::ExtentAnalysis extents(host);
  DenseSet<Operation *> constants = exec::findConstantOps(host);
  FloatType type = f16 ? FloatType(Float16Type::get(&getContext()))
                       : BFloat16Type::get(&getContext());
  // One copy serves all products in a block, so that its producer can make it.
  DenseMap<std::pair<Value, Block *>, Value> rounded;

  for (auto op : exec::getHostOps<linalg::GenericOp>(host)) {
    if (exec::getRole(op, extents) != exec::Role::Contraction ||
        constants.contains(op) || op.getNumDpsInputs() != 2 ||
        !llvm::all_of(op.getBody()->getArgumentTypes(),
                      std::mem_fn(&Type::isF32)))
      continue;
    for (OpOperand *operand : op.getDpsInputOperands()) {
      if (weightsOnly && (operand->getOperandNumber() == 0 ||
                          !constants.contains(operand->get().getDefiningOp())))
        continue;
      LinalgBuilder builder(op, extents);
      Value &narrow = rounded[{operand->get(), op->getBlock()}];
      if (!narrow)
        narrow = builder.convert(operand->get(), type, [&](ValueRange each) {
          return round(builder, each[0], type);
        });
      operand->set(narrow);
      Value element = op.getMatchingBlockArgument(operand);
      element.setType(type);
      builder.setInsertionPointToStart(op.getBody());
      auto wide = arith::ExtFOp::create(builder, builder.getF32Type(), element);
      element.replaceAllUsesExcept(wide, wide);
    }
  }
  exec::eraseDeadOps(host.front());
}

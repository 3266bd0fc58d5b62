// Replaces each `plumb_exec.dot` by an instruction, or else by its definition.

#include "MachineCode.h"

#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace plumb;
using exec::DotKind;

namespace {
class DotLowering {
public:
  DotLowering(exec::DotOp op, const cpu::Processor &processor)
      : op(op), processor(processor), builder(op.getLoc(), op),
        lanes(op.getType().getNumElements()) {}

  Value lower() {
    Value native = lanes * 4 == processor.description.vectorBytes
                       ? useInstruction()
                       : Value();
    return native ? native : useDefinition();
  }

private:
  Value split(Value words, Type factor) {
    int64_t count = lanes * 32 / factor.getIntOrFloatBitWidth();
    return LLVM::BitcastOp::create(builder, VectorType::get(count, factor),
                                   words);
  }
  Value call(const Twine &name, Type factor, bool takesSums);
  Value useInstruction();
  Value getFactor(Value words, int64_t index, int64_t bits, bool isSigned);
  Value useDefinition();

  exec::DotOp op;
  const cpu::Processor &processor;
  ImplicitLocOpBuilder builder;
  int64_t lanes;
};

struct LowerDotsPass : PassWrapper<LowerDotsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerDotsPass)

  explicit LowerDotsPass(cpu::Processor processor)
      : processor(std::move(processor)) {}
  void runOnOperation() override {
    getOperation().walk([&](exec::DotOp op) {
      op.replaceAllUsesWith(DotLowering(op, processor).lower());
      op.erase();
    });
  }

  cpu::Processor processor;
};
} // namespace

Value DotLowering::call(const Twine &name, Type factor, bool takesSums) {
  SmallVector<Value> operands(takesSums, op.getSums());
  operands.append({split(op.getLhs(), factor), split(op.getRhs(), factor)});
  return LLVM::CallIntrinsicOp::create(builder, op.getType(),
                                       builder.getStringAttr(name), operands)
      .getResult(0);
}

Value DotLowering::useInstruction() {
  const codegen::TargetDescription &target = processor.description;
  std::string bits = std::to_string(target.vectorBytes * 8);
  switch (op.getKind()) {
  case DotKind::MixedBytes:
    if (target.byteDot != codegen::ByteDot::Mixed)
      return {};
    return call("llvm.x86.avx512.vpdpbusd." + bits, builder.getI8Type(), true);
  case DotKind::SignedBytes:
    if (target.byteDot != codegen::ByteDot::Signed)
      return {};
    return call("llvm.aarch64.neon.sdot", builder.getI8Type(), true);
  case DotKind::Shorts:
    if (processor.architecture != "x86_64")
      return {};
    return arith::AddIOp::create(builder, op.getSums(),
                                 call(lanes == 16
                                          ? "llvm.x86.avx512.pmaddw.d.512"
                                      : lanes == 8 ? "llvm.x86.avx2.pmadd.wd"
                                                   : "llvm.x86.sse2.pmadd.wd",
                                      builder.getI16Type(), false));
  case DotKind::BFloats:
    if (!target.bf16Dot)
      return {};
    return call("llvm.x86.avx512bf16.dpbf16ps." + bits, builder.getBF16Type(),
                true);
  }
  llvm_unreachable("all kinds are handled");
}

/// One factor of each word, in the type of the sums.
Value DotLowering::getFactor(Value words, int64_t index, int64_t bits,
                             bool isSigned) {
  auto amount = [&](int64_t value) -> Value {
    return arith::ConstantOp::create(
        builder, DenseElementsAttr::get(op.getLhs().getType(), int32_t(value)));
  };
  Value top =
      arith::ShLIOp::create(builder, words, amount(32 - bits * (index + 1)));
  if (op.getKind() == DotKind::BFloats)
    return arith::BitcastOp::create(
        builder, op.getType(),
        arith::AndIOp::create(builder, top, amount(-(1 << bits))));
  if (isSigned)
    return arith::ShRSIOp::create(builder, top, amount(32 - bits));
  return arith::ShRUIOp::create(builder, top, amount(32 - bits));
}

Value DotLowering::useDefinition() {
  DotKind kind = op.getKind();
  int64_t bits = kind == DotKind::Shorts || kind == DotKind::BFloats ? 16 : 8;
  Value sums = op.getSums();
  for (int64_t index : llvm::seq(32 / bits)) {
    Value lhs =
        getFactor(op.getLhs(), index, bits, kind != DotKind::MixedBytes);
    Value rhs = getFactor(op.getRhs(), index, bits, true);
    if (kind == DotKind::BFloats)
      sums = arith::AddFOp::create(builder, sums,
                                   arith::MulFOp::create(builder, lhs, rhs));
    else
      sums = arith::AddIOp::create(builder, sums,
                                   arith::MulIOp::create(builder, lhs, rhs));
  }
  return sums;
}

std::unique_ptr<Pass> cpu::createLowerDotsPass(const Processor &processor) {
  return std::make_unique<LowerDotsPass>(processor);
}

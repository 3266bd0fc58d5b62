// The passes of the CPU target.

#include "plumb/Target/CPU/CPUTarget.h"

#include "MachineCode.h"
#include "plumb/Codegen/Vector/Passes.h"
#include "plumb/Conversion/ExecToLLVM/Passes.h"
#include "plumb/Target/CPU/LLVM.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace plumb;

namespace {
class CPUTarget : public Target {
public:
  CPUTarget(cpu::Processor processor, Precision precision)
      : processor(std::move(processor)), precision(precision) {}

  StringRef getName() const override { return "cpu"; }
  StringRef getArchitecture() const override { return processor.architecture; }
  std::vector<std::string> getFeatures() const override {
    return processor.features;
  }
  void addLayoutPasses(OpPassManager &passes) const override {
    // Without an instruction for them, narrow activations would only cost time.
    bool isF16 = precision == Precision::F16;
    if (precision != Precision::F32)
      passes.addPass(createNarrowProductsPass(
          {isF16, /*weightsOnly=*/isF16 || !processor.description.bf16Dot}));
    passes.addPass(createWinogradPass(describe<WinogradPassOptions>()));
    passes.addPass(createPackOperandsPass(describe<PackOperandsPassOptions>()));
  }
  void addFusionPasses(OpPassManager &passes) const override {
    passes.addPass(createChainKernelsPass(describe<ChainKernelsPassOptions>()));
  }
  void addSchedulePasses(OpPassManager &passes) const override {
    passes.addPass(
        createGenerateKernelsPass(describe<GenerateKernelsPassOptions>()));
    passes.addNestedPass<func::FuncOp>(createCSEPass());
  }
  FailureOr<std::string> emitCode(ModuleOp module,
                                  CodeFormat format) const override;

private:
  template <typename Options>
  Options describe() const {
    const codegen::TargetDescription &target = processor.description;
    return {target.vectorBytes, target.vectorRegisters, target.l1Bytes,
            target.l2Bytes,     target.byteDot,         target.bf16Dot};
  }

  cpu::Processor processor;
  Precision precision;
};
} // namespace

static void addLLVMPasses(OpPassManager &passes,
                          const cpu::Processor &processor) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createLowerAffinePass());
  functions.addPass(createExpandMathPass());
  passes.addPass(createExecToLLVMPass());
  passes.addNestedPass<func::FuncOp>(createSCFToControlFlowPass());
  bool convertsF16 = llvm::is_contained(processor.features, "f16c") ||
                     llvm::is_contained(processor.features, "neon");
  passes.addPass(createEmulateHalfFloatsPass({/*includeF16=*/!convertsF16}));
  passes.addPass(cpu::createLowerDotsPass(processor));
  // This pass merges similar blocks. In the entry point, that would hand
  // `index` values to branches of the LLVM dialect, which nothing converts.
  passes.addNestedPass<func::FuncOp>(createConvertVectorToLLVMPass());
  passes.addPass(createConvertToLLVMPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
}

void cpu::registerLLVMConversions(DialectRegistry &registry) {
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  registerConvertFuncToLLVMInterface(registry);
  registerConvertMathToLLVMInterface(registry);
  registerConvertMemRefToLLVMInterface(registry);
  ub::registerConvertUBToLLVMInterface(registry);
  vector::registerConvertVectorToLLVMInterface(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

FailureOr<std::string> CPUTarget::emitCode(ModuleOp module,
                                           CodeFormat format) const {
  DialectRegistry registry;
  cpu::registerLLVMConversions(registry);
  module.getContext()->appendDialectRegistry(registry);

  PassManager passes(module->getName());
  passes.enableVerifier(false);
  addLLVMPasses(passes, processor);
  if (failed(passes.run(module)))
    return failure();
  llvm::Expected<std::string> code =
      cpu::emitMachineCode(module, processor, format);
  if (!code)
    return emitError(module.getLoc(), toString(code.takeError()));
  return std::move(*code);
}

llvm::Expected<std::unique_ptr<Target>>
plumb::createCPUTarget(const TargetOptions &options) {
  if (!options.gpu.empty())
    return llvm::createStringError("--gpu needs --target=vulkan or cuda");
  llvm::Expected<cpu::Processor> processor = cpu::findProcessor(options.cpu);
  if (!processor)
    return processor.takeError();
  return std::make_unique<CPUTarget>(std::move(*processor), options.precision);
}

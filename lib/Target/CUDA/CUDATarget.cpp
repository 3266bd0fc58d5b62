// From the `gpu` dialect through NVVM to PTX, with LLVM alone.

#include "plumb/Target/CUDA/CUDATarget.h"

#include "plumb/Codegen/GPU/Passes.h"
#include "plumb/Target/CPU/LLVM.h"
#include "plumb/Target/GPU/GPUTarget.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace plumb;

/// A GPU of each kind has at least this much workgroup memory, and the largest
/// about this many cores.
static constexpr GPUModel kModels[] = {
    {"sm_80", {32, 512, 96 << 10, /*matrixCores=*/true, 108, 64}},
    {"sm_90", {32, 512, 112 << 10, /*matrixCores=*/true, 132, 64}},
};
/// The first that knows sm_90; drivers have read it since version 520.
static constexpr StringLiteral kPTXVersion = "+ptx78";

namespace {
class CUDATarget : public GPUTarget {
  CodeFormat getKernelFormat() const override { return CodeFormat::PTX; }
  LogicalResult compileKernels(ModuleOp module, runtime::DeviceProgram &program,
                               bool asOne) const override;
  llvm::Expected<std::string> emitPTX(Operation *kernels) const;
};
} // namespace

/// Upstream passes a memref as a bare pointer only if it has a static size.
static void fixBufferSizes(gpu::GPUFuncOp function) {
  auto arguments = function.getArguments().take_front(
      function.getFunctionType().getNumInputs());
  for (Value argument : arguments)
    if (auto open = dyn_cast<MemRefType>(argument.getType()))
      argument.setType(open.clone(runtime::kMaxDeviceSpan));
  function.setFunctionType(FunctionType::get(
      function.getContext(), ValueRange(arguments).getTypes(), {}));
}

/// Only workgroup memory that the launch asks for may exceed 48 KiB.
static void useDynamicSharedMemory(gpu::GPUFuncOp function) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  int64_t offset = 0;
  for (Value buffer : function.getWorkgroupAttributions()) {
    auto type = cast<MemRefType>(buffer.getType());
    Value all = gpu::DynamicSharedMemoryOp::create(
        builder, type.clone(ShapedType::kDynamic, builder.getI8Type()));
    buffer.replaceAllUsesWith(memref::ViewOp::create(
        builder, type, all, arith::ConstantIndexOp::create(builder, offset),
        ValueRange()));
    offset += countSharedBytes(type);
  }
  function.front().eraseArguments(function.getFirstWorkgroupAttributionIndex(),
                                  function.getNumWorkgroupAttributions());
  function->removeAttr(gpu::GPUFuncOp::getNumWorkgroupAttributionsAttrName());
}

/// Upstream's pass insists on the toolkit's library, even for a square root.
static LogicalResult convertToNVVM(Operation *kernels) {
  MLIRContext *context = kernels->getContext();
  context->loadDialect<cf::ControlFlowDialect, LLVM::LLVMDialect,
                       NVVM::NVVMDialect>();
  RewritePatternSet branches(context);
  populateSCFToControlFlowConversionPatterns(branches);
  ConversionTarget flat(*context);
  flat.addIllegalDialect<scf::SCFDialect>();
  flat.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  if (failed(applyPartialConversion(kernels, flat, std::move(branches))))
    return failure();

  LowerToLLVMOptions options(context);
  options.overrideIndexBitwidth(32);
  options.useBarePtrCallConv = true;
  LLVMTypeConverter types(context, options);
  configureGpuToNVVMTypeConverter(types);
  RewritePatternSet patterns(context);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  populateGpuWMMAToNVVMConversionPatterns(types, patterns);
  // These include the calls to that library, which must lose to those above.
  populateGpuToNVVMConversionPatterns(types, patterns, /*benefit=*/0);
  LLVMConversionTarget target(*context);
  target.addLegalDialect<NVVM::NVVMDialect>();
  target.addLegalOp<gpu::GPUModuleOp>();
  if (failed(applyFullConversion(kernels, target, std::move(patterns))))
    return failure();

  SmallVector<UnrealizedConversionCastOp> casts;
  kernels->walk([&](UnrealizedConversionCastOp op) { casts.push_back(op); });
  reconcileUnrealizedCasts(casts);
  return success();
}

static void setAttributes(llvm::Module &module) {
  for (llvm::GlobalVariable &shared : module.globals()) {
    shared.setAlignment(llvm::Align(kSharedAlignment));
    shared.setInitializer(nullptr);
    shared.setLinkage(llvm::GlobalValue::ExternalLinkage);
  }
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    // Otherwise the assembler may spill registers to fit more workgroups.
    function.addFnAttr("nvvm.minctasm", "1");
    // Only the result is written, and it overlaps no other buffer.
    for (llvm::Argument &argument : function.args())
      if (argument.getType()->isPointerTy())
        argument.addAttr(llvm::Attribute::NoAlias);
  }
}

llvm::Expected<std::string> CUDATarget::emitPTX(Operation *kernels) const {
  llvm::Expected<std::unique_ptr<llvm::TargetMachine>> machine =
      cpu::createMachine("nvptx64-nvidia-cuda", model->name, kPTXVersion);
  if (!machine)
    return machine.takeError();
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(kernels, context, "plumb");
  if (!module)
    return llvm::createStringError("the kernels are not valid LLVM IR");
  setAttributes(*module);
  if (llvm::Error error = cpu::optimize(
          *module, **machine,
          "function(infer-address-spaces,early-cse<memssa>,"
          "instcombine<no-verify-fixpoint>,simplifycfg,reassociate,"
          "loop-mssa(loop-rotate,licm),early-cse<memssa>,simplifycfg),"
          "function-attrs"))
    return error;
  return cpu::generateCode(*module, **machine,
                           llvm::CodeGenFileType::AssemblyFile);
}

LogicalResult CUDATarget::compileKernels(ModuleOp module,
                                         runtime::DeviceProgram &program,
                                         bool) const {
  DialectRegistry registry;
  cpu::registerLLVMConversions(registry);
  registerGPUDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  module.getContext()->appendDialectRegistry(registry);

  module.walk([](gpu::GPUFuncOp function) {
    fixBufferSizes(function);
    useDynamicSharedMemory(function);
  });

  if (failed(convertToNVVM(&module.getBody()->front())))
    return failure();

  llvm::Expected<std::string> ptx = emitPTX(&module.getBody()->front());
  if (!ptx)
    return emitError(module.getLoc(), toString(ptx.takeError()));
  program.modules = {std::move(*ptx)};
  for (runtime::DeviceKernel &kernel : program.kernels)
    kernel.features = {model->name.str()};
  return success();
}

llvm::Expected<std::unique_ptr<Target>>
plumb::createCUDATarget(const TargetOptions &options) {
  return GPUTarget::create(std::make_unique<CUDATarget>(), options, kModels);
}

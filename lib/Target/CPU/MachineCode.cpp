// Runs LLVM: a short pipeline of passes, then its code generator.

#include "MachineCode.h"

#include "plumb/Conversion/ExecToLLVM/Passes.h"
#include "plumb/Target/CPU/LLVM.h"

#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/SplitModule.h"

#include <mutex>

using namespace llvm;

namespace plumb::cpu {

/// The generators have done the vectorising, unrolling and tiling. What is left
/// is to drop the memref descriptors, and to share and hoist arithmetic.
static constexpr StringLiteral kPasses =
    "deadargelim,function(early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "simplifycfg,loop-mssa(loop-rotate,licm),early-cse<memssa>,simplifycfg)";
/// A smaller part is not worth copying for another thread.
static constexpr unsigned kPartInstructions = 8000;
static constexpr unsigned kMaxParts = 16;

Expected<std::unique_ptr<TargetMachine>>
createMachine(const Twine &name, StringRef processor, StringRef features) {
  static std::once_flag once;
  std::call_once(once, [] {
    InitializeAllTargetInfos();
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
  });
  Triple triple(name);
  std::string error;
  const llvm::Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return createStringError(error);
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, processor, features, llvm::TargetOptions(), Reloc::PIC_,
      CodeModel::Small, CodeGenOptLevel::Default));
}

static void setAttributes(Module &module, const Processor &processor) {
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setDoesNotThrow();
    function.addFnAttr("no-builtins");
    function.addFnAttr("target-cpu", processor.instructionSet);
    function.addFnAttr("target-features", "+" + join(processor.features, ",+"));
    function.addFnAttr("tune-cpu", processor.tuning);
    function.addFnAttr("prefer-vector-width",
                       std::to_string(processor.description.vectorBytes * 8));
  }
  module.getFunction(kEntryName)->setSection(kEntrySection);
}

Error optimize(Module &module, TargetMachine &machine, StringRef pipeline) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes;
  if (Error error = builder.parsePassPipeline(passes, pipeline))
    return error;
  passes.run(module, modules);
  return Error::success();
}

Expected<std::string> generateCode(Module &module, TargetMachine &machine,
                                   CodeGenFileType type) {
  SmallString<0> code;
  raw_svector_ostream stream(code);
  {
    legacy::PassManager passes;
    if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
      return createStringError("LLVM cannot write code for " +
                               machine.getTargetCPU());
    passes.run(module);
  }
  return std::string(code);
}

static Expected<std::string> compile(Module &module, const Processor &processor,
                                     CodeFormat format) {
  Expected<std::unique_ptr<TargetMachine>> machine = createMachine(
      processor.architecture + "-unknown-linux-gnu", processor.instructionSet);
  if (!machine)
    return machine.takeError();
  if (Error error = optimize(module, **machine, kPasses))
    return error;
  if (format != CodeFormat::LLVM)
    return generateCode(module, **machine,
                        format == CodeFormat::Assembly
                            ? CodeGenFileType::AssemblyFile
                            : CodeGenFileType::ObjectFile);
  std::string text;
  raw_string_ostream(text) << module;
  return text;
}

/// Bitcode for parts that threads can compile by themselves. Their number does
/// not depend on the machine, so that neither does the code.
static std::vector<std::string> split(Module &module, unsigned count) {
  // A kernel stays private to the part that has its task function.
  for (Function &function : module)
    if (function.hasAddressTaken()) {
      function.setLinkage(GlobalValue::ExternalLinkage);
      function.setVisibility(GlobalValue::HiddenVisibility);
    }
  std::vector<std::string> parts;
  SplitModule(
      module, count,
      [&](std::unique_ptr<Module> part) {
        raw_string_ostream stream(parts.emplace_back());
        WriteBitcodeToFile(*part, stream);
      },
      /*PreserveLocals=*/true);
  return parts;
}

Expected<std::string> emitMachineCode(mlir::ModuleOp source,
                                      const Processor &processor,
                                      CodeFormat format) {
  LLVMContext context;
  std::unique_ptr<Module> module = mlir::translateModuleToLLVMIR(
      source, context, "plumb", /*disableVerification=*/true);
  if (!module)
    return createStringError("the module could not be translated to LLVM IR");
  setAttributes(*module, processor);
  unsigned count =
      std::min(module->getInstructionCount() / kPartInstructions, kMaxParts);
  if (format != CodeFormat::Image || count < 2) {
    Expected<std::string> code = compile(*module, processor, format);
    return code && format == CodeFormat::Image ? linkImage(*code)
                                               : std::move(code);
  }

  std::vector<std::string> parts = split(*module, count);
  module.reset();
  std::mutex mutex;
  Error errors = Error::success();
  mlir::parallelForEach(source.getContext(), parts, [&](std::string &part) {
    LLVMContext own;
    auto parsed = cantFail(parseBitcodeFile({part, "part"}, own));
    Error error = compile(*parsed, processor, format).moveInto(part);
    std::scoped_lock lock(mutex);
    errors = joinErrors(std::move(errors), std::move(error));
  });
  if (errors)
    return errors;
  return linkImage(parts);
}

} // namespace plumb::cpu

// Checks and compiles model files.

#include "plumb/Driver/Compiler.h"

#include "Compilation.h"
#include "Package.h"
#include "Scratch.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Dialect/Exec/Transforms/Passes.h"
#include "plumb/Explain/Checks.h"
#include "plumb/Runtime/Devices.h"
#include "plumb/Runtime/File.h"
#include "plumb/Support/Source.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace plumb;

static int64_t countParameters(const std::string &path,
                               const Compilation &compilation) {
  int64_t count = 0;
  for (const auto &weight : compilation.getLog().parameters)
    count += weight.second;
  if (isMLIRFile(path))
    compilation.getModule().walk([&](Operation *op) {
      if (auto value = op->getAttrOfType<ElementsAttr>("value"))
        count += value.getNumElements() * holdsParameters(value.getType());
    });
  return count;
}

/// `module` must have its memory planned.
static Placement findPlacement(ModuleOp module) {
  Placement placement;
  llvm::StringSet<> seen;
  for (Operation *op : exec::getHostOps(exec::getHostFunction(module))) {
    placement.kernels += isa<exec::LaunchOp, exec::EnqueueOp>(op);
    if (isa<exec::LoadOp, exec::StoreOp>(op))
      for (const SourceNode &node : getSourceNodes(op->getLoc()))
        if (seen.insert(node.str()).second)
          placement.hostNodes.push_back(node.str());
  }
  return placement;
}

CheckReport plumb::check(const std::string &path,
                         const CompileOptions &options) {
  Compilation compilation(path, options);
  ModuleOp module = compilation.getModule();
  const Target &target = compilation.getTarget();
  CheckReport report{.requirements = describeRequirements(module),
                     .parameters = countParameters(path, compilation),
                     .flops = countFlops(module)};
  compilation.finishStep(lowerTo(module, Phase::Kernels, target));

  // Planning memory is what settles the signature that an artifact records.
  PassManager passes(module->getName());
  passes.addPass(createPlanMemoryPass());
  compilation.finishStep(passes.run(module));
  FailureOr<CompiledModel> model = describeModel(module, target);
  compilation.finishStep(model);
  report.signature = std::move(model->metadata.signature);
  if (runtime::isDeviceTarget(target.getName()))
    report.placement = findPlacement(module);
  return report;
}

static CompiledModel generateCode(Compilation &compilation, CodeFormat format) {
  compilation.explainChecks();
  FailureOr<CompiledModel> model =
      compileModule(compilation.getModule(), compilation.getTarget(), format);
  compilation.finishStep(model);
  model->metadata.source = compilation.describeSource();
  return std::move(*model);
}

runtime::Artifact plumb::compile(const std::string &path,
                                 const CompileOptions &options) {
  Compilation compilation(path, options);
  return makeArtifact(generateCode(compilation, CodeFormat::Image));
}

/// The IR is printed to memory first, since no exception may cross MLIR.
static void writePhase(Compilation &compilation, Phase phase,
                       const std::string &output) {
  ModuleOp module = compilation.getModule();
  compilation.finishStep(lowerTo(module, phase, compilation.getTarget()));
  std::string contents;
  llvm::raw_string_ostream stream(contents);
  if (output.ends_with(".mlirbc"))
    compilation.finishStep(writeBytecodeToFile(module, stream));
  else
    module.print(stream, OpPrintingFlags().enableDebugInfo());
  runtime::writeFile(output, contents);
}

void plumb::compileToFile(const std::string &path,
                          const CompileOptions &options, EmitKind kind,
                          const std::string &output) {
  requireOtherFile(path, output);
  Compilation compilation(path, options);
  auto writeCode = [&](CodeFormat format) {
    if (!compilation.getTarget().canEmit(format))
      throw runtime::Error::usage("--target=", options.target.name,
                                  " cannot emit that; spirv is for vulkan, and "
                                  "ptx for cuda");
    runtime::writeFile(output, generateCode(compilation, format).code);
  };
  switch (kind) {
  case EmitKind::Artifact: {
    CompiledModel model = generateCode(compilation, CodeFormat::Image);
    return runtime::writeArtifact(output, model.metadata,
                                  runtime::asBytes(model.code), model.weights);
  }
  case EmitKind::Plumb:
    return writePhase(compilation, Phase::Plumb, output);
  case EmitKind::Linalg:
    return writePhase(compilation, Phase::Linalg, output);
  case EmitKind::Kernels:
    return writePhase(compilation, Phase::Kernels, output);
  case EmitKind::LLVM:
    return writeCode(CodeFormat::LLVM);
  case EmitKind::Assembly:
    return writeCode(CodeFormat::Assembly);
  case EmitKind::SPIRV:
    return writeCode(CodeFormat::SPIRV);
  case EmitKind::PTX:
    return writeCode(CodeFormat::PTX);
  }
}

void plumb::requireOtherFile(const std::string &path,
                             const std::string &output) {
  if (output != "-" && llvm::sys::fs::equivalent(path, output))
    throw runtime::Error::usage("the output ", quote(output),
                                " is the model itself; choose another file");
}

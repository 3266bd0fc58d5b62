// Loads a model of any format, and decides who is at fault for a failure.

#include "Compilation.h"

#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Driver/Registration.h"
#include "plumb/Explain/Checks.h"
#include "plumb/Explain/Flags.h"
#include "plumb/Explain/Remedies.h"
#include "plumb/Import/Files.h"
#include "plumb/Import/ONNX/Import.h"
#include "plumb/Import/TensorFlow/Import.h"
#include "plumb/Support/Source.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

#include <fstream>

using namespace mlir;
using namespace plumb;
using runtime::Error;
using runtime::ErrorKind;

bool plumb::isMLIRFile(StringRef path) {
  return path.ends_with(".mlir") || path.ends_with(".mlirbc");
}

static std::unique_ptr<Target> requireTarget(const TargetOptions &options) {
  llvm::Expected<std::unique_ptr<Target>> target = createTarget(options);
  if (!target)
    throw Error::usage(toString(target.takeError()));
  return std::move(*target);
}

static void requireModelFile(const std::string &path) {
  if (runtime::isArtifact(path))
    throw Error::input(quote(path), " is an artifact, which can only be run; "
                                    "give the model that it was compiled from");
}

static OwningOpRef<ModuleOp> parseMLIR(const std::string &path,
                                       MLIRContext *context,
                                       const ImportOptions &options) {
  if (!options.inputShapes.empty() || !options.bindings.empty() ||
      !options.outputs.empty() || options.inference ||
      !options.signature.empty())
    throw Error::usage("import flags do not apply to ", quote(path),
                       ", which has already been imported");
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    throw Error::input("cannot read ", quote(path), ": ",
                       file.getError().message());
  StringRef bytes = (*file)->getBuffer();
  if (!isBytecode(**file)) {
    // MLIR's parser would take an empty file, and has no limit of its own.
    if (auto other = explainFile(bytes, FileKind::Text))
      throw Error::input(quote(path), " ", *other);
    if (nestsTooDeeply(bytes, "//"))
      throw Error::input(quote(path), " nests past the limit of ",
                         kMaxFileNesting, " levels");
    bytes = FileView{path, bytes}.text();
  }
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(bytes, path),
                             llvm::SMLoc());
  return parseSourceFile<ModuleOp>(sources, context);
}

static OwningOpRef<ModuleOp> importModel(const std::string &path,
                                         MLIRContext *context,
                                         const ImportOptions &options) {
  if (isTensorFlowPath(path))
    return importTensorFlow(path, context, options);
  if (!options.signature.empty())
    throw Error::usage("--signature is for a SavedModel, which ", quote(path),
                       " is not");
  return importONNX(path, context, options);
}

Compilation::Compilation(const std::string &path, const CompileOptions &options,
                         Inspector inspector) try
    : path(path), options(options), target(requireTarget(options.target)) {
  requireModelFile(path);
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(
      [this](Diagnostic &diagnostic) { record(diagnostic); });

  if (isMLIRFile(path)) {
    log.files.push_back(path);
    module = parseMLIR(path, &context, options.import);
    finishStep(success(module && exec::getHostFunction(*module)));
  } else {
    import(inspector);
    // Whatever the importer accepts must compile. MLIR has no such promise.
    blame = ErrorKind::Internal;
  }
  if (options.needsFixedShapes)
    requireFixedShapes();
} catch (const CompileError &) {
  throw;
} catch (const Error &error) {
  throw CompileError(error);
}

void Compilation::import(Inspector inspector) {
  ImportOptions logged = options.import;
  logged.log = &log;
  log.wantsAllOutputs = bool(inspector);
  size_t progress = 0;
  ScopedDiagnosticHandler watch(&context, [&](Diagnostic &) {
    if (errors.empty())
      progress = log.tensors.size();
    return failure();
  });
  module = importModel(path, &context, logged);
  if (inspector)
    inspector(log.tensors);
  auto importAgain = [&](MLIRContext *other, const ImportOptions &changed) {
    // A pipe cannot be read twice.
    return llvm::sys::fs::get_file_type(path) ==
                   llvm::sys::fs::file_type::fifo_file
               ? nullptr
               : importModel(path, other, changed);
  };
  if (module && succeeded(verify(*module))) {
    std::vector<Finding> grouped = std::exchange(warnings, {});
    groupWarnings(grouped);
    addRemedies(grouped, options.import, log, importAgain);
    llvm::for_each(grouped, options.warn);
    return finishStep(success());
  }
  dropConsequences(errors);
  addRemedies(errors, warnings, options.import, log, progress, importAgain);
  finishStep(failure());
}

/// Returns whether all of it could be read. A pipe cannot be read again.
static bool hashFile(const std::string &path, llvm::BLAKE3 &hash) {
  std::ifstream file;
  if (llvm::sys::fs::is_regular_file(path))
    file.open(path, std::ios::binary);
  std::vector<char> block(1 << 16);
  while (file.read(block.data(), std::ssize(block)).gcount() > 0)
    hash.update(StringRef(block.data(), file.gcount()));
  return file.is_open() && !file.bad();
}

runtime::Source Compilation::describeSource() const {
  runtime::Source source{
      llvm::sys::path::filename(StringRef(path).rtrim('/')).str(), "",
      spellFlags(options.import)};
  if (!options.target.cpu.empty())
    source.flags.push_back("--cpu=" + options.target.cpu);
  if (!options.target.gpu.empty())
    source.flags.push_back("--gpu=" + options.target.gpu);
  for (auto [name, precision] : kPrecisions)
    if (precision == options.target.precision && precision != Precision::F32)
      source.flags.push_back(std::string("--precision=") + name);
  llvm::BLAKE3 hash;
  llvm::StringSet<> seen;
  if (llvm::all_of(log.files, [&](const std::string &file) {
        return !seen.insert(file).second || hashFile(file, hash);
      }))
    source.hash = llvm::toHex(hash.final(), /*LowerCase=*/true);
  return source;
}

void Compilation::explainChecks() {
  if (!isMLIRFile(path))
    plumb::explainChecks(*module);
}

void Compilation::requireFixedShapes() {
  func::FuncOp host = exec::getHostFunction(*module);
  for (auto [index, type] : llvm::enumerate(host.getArgumentTypes())) {
    auto tensor = dyn_cast<ShapedType>(type);
    if (!tensor || tensor.hasStaticShape())
      continue;
    auto name = host.getArgAttrOfType<StringAttr>(index, kNameAttr);
    throw Error::usage("input ", name ? quote(name) : std::to_string(index),
                       " has an open extent; give its shape with "
                       "--input-shape=NAME=SHAPE, or data with --inputs");
  }
}

void Compilation::record(Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
    errors.emplace_back(diagnostic);
  else if (diagnostic.getSeverity() == DiagnosticSeverity::Warning)
    warnings.emplace_back(diagnostic);
}

static std::string describeErrors(ArrayRef<Finding> errors) {
  return llvm::join(llvm::map_range(errors, std::mem_fn(&Finding::str)),
                    "\nerror: ");
}

CompileError::CompileError(ErrorKind kind, std::vector<Finding> all)
    : Error(kind, describeErrors(all)), findings(std::move(all)) {}

CompileError::CompileError(const Error &error)
    : CompileError(error.kind(),
                   {{error.kind() == ErrorKind::Input   ? Code::BadFile
                     : error.kind() == ErrorKind::Usage ? Code::BadFlag
                                                        : Code::Internal,
                     error.what()}}) {}

void Compilation::finishStep(LogicalResult result) {
  groupWarnings(warnings);
  for (const Finding &warning : std::exchange(warnings, {}))
    options.warn(warning);
  if (succeeded(result) && errors.empty())
    return;
  if (errors.empty()) {
    errors.emplace_back(Code::Internal, "a pass failed and gave no reason");
    blame = ErrorKind::Internal;
  }
  if (blame == ErrorKind::Internal) {
    for (Finding &error : errors)
      error.code = Code::Internal;
    errors.back().notes.push_back({kInternalFaultNote.str()});
  }
  throw CompileError(blame, std::exchange(errors, {}));
}

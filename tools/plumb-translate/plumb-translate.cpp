// `mlir-translate` with Plumb's importers.

#include "plumb/Import/ONNX/Import.h"
#include "plumb/Import/TensorFlow/Import.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Tools/mlir-translate/MlirTranslateMain.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
namespace cl = llvm::cl;

static cl::list<std::string> inputShapes(
    "input-shape", cl::value_desc("NAME=SHAPE"),
    cl::desc("Give an input's shape, or cut the graph at a tensor"));
static cl::list<std::string> bindings("bind", cl::value_desc("NAME=VALUE"),
                                      cl::desc("Make an input a constant"));
static cl::list<std::string> outputs("outputs", cl::CommaSeparated,
                                     cl::value_desc("A,B"),
                                     cl::desc("The tensors to compute"));
static cl::opt<bool>
    inference("inference",
              cl::desc("Run batch norm and dropout as at inference"));
static cl::opt<std::string>
    signature("signature", cl::value_desc("NAME"),
              cl::desc("The SavedModel's signature to import"));
static cl::opt<bool> onnxText("onnx-text",
                              cl::desc("Read ONNX's text syntax, whatever the "
                                       "file's name"));

static llvm::Error readFlags(plumb::ImportOptions &options) {
  options.outputs = outputs;
  options.inference = inference;
  options.signature = signature;
  for (const std::string &spec : inputShapes)
    if (llvm::Error error = options.addInputShape(spec))
      return error;
  for (const std::string &spec : bindings)
    if (llvm::Error error = options.addBinding(spec))
      return error;
  return llvm::Error::success();
}

using Importer = OwningOpRef<ModuleOp> (*)(StringRef path, StringRef bytes,
                                           MLIRContext *,
                                           const plumb::ImportOptions &);

static OwningOpRef<ModuleOp> importONNX(StringRef path, StringRef bytes,
                                        MLIRContext *context,
                                        const plumb::ImportOptions &options) {
  return plumb::importONNX(
      {bytes, onnxText || path.ends_with(plumb::kONNXTextExtension),
       path.str()},
      context, options);
}

static OwningOpRef<ModuleOp>
importTensorFlow(StringRef path, StringRef bytes, MLIRContext *context,
                 const plumb::ImportOptions &options) {
  bool isTextGraph =
      path == "<stdin>" || (path.ends_with(".pbtxt") &&
                            llvm::sys::path::stem(path) != "saved_model");
  return isTextGraph ? plumb::importTensorFlowText(bytes, context, options)
                     : plumb::importTensorFlow(path, context, options);
}

template <Importer importer>
static OwningOpRef<Operation *> translate(llvm::SourceMgr &sources,
                                          MLIRContext *context) {
  plumb::ImportOptions options;
  if (llvm::Error error = readFlags(options)) {
    emitError(UnknownLoc::get(context), llvm::toString(std::move(error)));
    return {};
  }
  const llvm::MemoryBuffer *file =
      sources.getMemoryBuffer(sources.getMainFileID());
  // A part of a split file is named "within split at PATH:LINE offset ".
  StringRef path = file->getBufferIdentifier();
  if (path.consume_front("within split at "))
    path = path.rsplit(':').first;
  return importer(path, file->getBuffer(), context, options);
}

/// Prints the table of docs/tensorflow.md.
static LogicalResult listTensorFlowOps(const std::shared_ptr<llvm::SourceMgr> &,
                                       raw_ostream &os, MLIRContext *) {
  std::map<char, SmallVector<StringRef>> rows;
  for (StringRef op : plumb::getSupportedTensorFlowOps())
    rows[op.ltrim('_').front()].push_back(op);
  os << "| initial | ops |\n|---|---|\n";
  for (const auto &[initial, ops] : rows)
    os << "| " << initial << " | " << llvm::join(ops, ", ") << " |\n";
  return success();
}

static LogicalResult listONNXOps(const std::shared_ptr<llvm::SourceMgr> &,
                                 raw_ostream &os, MLIRContext *) {
  os << llvm::join(plumb::getSupportedONNXOps(), "\n") << "\n";
  return success();
}

int main(int argc, char **argv) {
  TranslateToMLIRRegistration onnx("import-onnx", "Import an ONNX model",
                                   translate<importONNX>);
  TranslateToMLIRRegistration tensorFlow(
      "import-tf", "Import a TensorFlow model", translate<importTensorFlow>);
  TranslateRegistration ops(
      "list-tf-ops", "List the supported TensorFlow ops, whatever the input",
      listTensorFlowOps);
  TranslateRegistration onnxOps(
      "list-onnx-ops", "List the supported ONNX ops, whatever the input",
      listONNXOps);
  return failed(mlirTranslateMain(argc, argv, "Plumb's model translator"));
}

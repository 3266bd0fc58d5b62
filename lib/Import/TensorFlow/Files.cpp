// Tells the formats apart, and parses GraphDefs, checkpoints and SavedModels.

#include "Files.h"

#include "plumb/Import/TensorFlow/Import.h"
#include "plumb/Support/Source.h"

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/text_format.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
namespace fs = llvm::sys::fs;
namespace protobuf = google::protobuf;

namespace plumb::tf_import {

namespace {
struct FirstError : protobuf::io::ErrorCollector {
  void AddError(int line, int column, const std::string &message) override {
    if (text.empty())
      text = llvm::formatv("line {0}: {1}", line + 1, message);
  }
  std::string text;
};
} // namespace

static void parseText(TensorBuilder &builder, FileView file, StringRef what,
                      protobuf::Message &message) {
  FirstError error;
  protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxFileNesting);
  parser.RecordErrorsTo(&error);
  if (!parser.ParseFromString(file.text().str(), &message))
    failAsBadFile(builder, file, FileKind::Text,
                  "is no " + what + " in text form: " + error.text);
}

static bool parseBinary(StringRef bytes, protobuf::Message &message) {
  if (!llvm::isUInt<31>(bytes.size()))
    return false;
  protobuf::LogSilencer quiet;
  protobuf::io::CodedInputStream input(bytes.bytes_begin(), int(bytes.size()));
  input.SetRecursionLimit(kMaxFileNesting);
  return message.ParseFromCodedStream(&input) && input.ConsumedEntireMessage();
}

/// Parses `path`, whose binary form is a `kind`. Since unknown fields are
/// skipped, only `hasGraph` can tell whether it was the right message.
static void parseFile(TensorBuilder &builder, StringRef path, FileKind kind,
                      StringRef what, protobuf::Message &message,
                      function_ref<bool()> hasGraph) {
  std::unique_ptr<llvm::MemoryBuffer> buffer =
      mapFile(builder, path, ("the " + what).str());
  FileView file{path, buffer->getBuffer()};
  // `write_graph` saves text by default, whatever name it is given.
  FileKind found = identifyFile(file.bytes);
  bool isText = found == FileKind::TextGraphDef ||
                (found != kind && path.ends_with(".pbtxt"));
  if (isText)
    parseText(builder, file, what, message);
  else if (!parseBinary(file.bytes, message))
    failAsBadMessage(builder, file, kind, what);
  if (!hasGraph())
    failAsBadFile(builder, file, isText ? FileKind::Text : kind,
                  "is no " + what + ": it has no nodes");
}

static std::string join(StringRef folder, StringRef name) {
  SmallString<128> path = folder;
  llvm::sys::path::append(path, name);
  return std::string(path);
}

static ModelFiles readSavedModel(TensorBuilder &builder, StringRef path) {
  proto::SavedModel saved;
  auto &graphs = *saved.mutable_meta_graphs();
  parseFile(builder, path, FileKind::SavedModel, "SavedModel", saved,
            [&] { return !graphs.empty(); });
  // Graphs for particular devices have further tags.
  auto serving = llvm::find_if(graphs, [](const proto::MetaGraphDef &graph) {
    const auto &tags = graph.meta_info_def().tags();
    return tags.size() == 1 && tags[0] == "serve";
  });
  ModelFiles files;
  files.meta->Swap(serving == graphs.end() ? &graphs[0] : &*serving);
  files.checkpoint =
      join(llvm::sys::path::parent_path(path), "variables/variables");
  return files;
}

static ModelFiles readCheckpoint(TensorBuilder &builder, StringRef prefix) {
  ModelFiles files;
  parseFile(builder, (prefix + ".meta").str(), FileKind::GraphDef,
            "checkpoint's graph", *files.meta,
            [&] { return !files.meta->graph_def().node().empty(); });
  files.checkpoint = prefix;
  return files;
}

/// Tells by a file's contents; anything else, or a missing file, is `Raw`.
static FileKind identifyPath(StringRef path) {
  if (!fs::is_regular_file(path))
    return FileKind::Raw;
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  return file ? identifyFile((*file)->getBuffer()) : FileKind::Raw;
}

/// Sorted, so that messages do not depend on the file system.
static std::vector<std::string> listFolder(StringRef folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end && !error;
       entry.increment(error))
    paths.push_back(entry->path());
  llvm::sort(paths);
  return paths;
}

/// Points to a model in `folder`, or says what its likeliest file is instead.
[[noreturn]] static void failAsNoModel(TensorBuilder &builder,
                                       StringRef folder) {
  std::string hint = "name the model's own file";
  for (const std::string &path : listFolder(folder)) {
    FileKind kind = identifyPath(path);
    if (llvm::is_contained({FileKind::ONNX, FileKind::GraphDef,
                            FileKind::TextGraphDef, FileKind::SavedModel},
                           kind) ||
        fs::is_regular_file(join(path, "saved_model.pb"))) {
      hint = "did you mean " + quote(path) + "?";
      break;
    }
    // Beside a model there may be pictures and pages of any kind.
    if (llvm::is_contained({".bin", ".h5", ".keras", ".onnx", ".ort", ".pb",
                            ".pt", ".pth", ".safetensors", ".tflite"},
                           llvm::sys::path::extension(path)) &&
        kind != FileKind::Raw)
      if (auto other = explainFile(
              mapFile(builder, path, "the file")->getBuffer(), FileKind::ONNX))
        hint = quote(path) + " " + *other;
  }
  builder.fail(Code::BadFile,
               "the folder {0} holds no saved_model.pb, model.json or "
               "checkpoint with a .meta file; {1}",
               quote(folder), hint);
}

/// The prefix of the latest checkpoint in `folder`, or of its only one.
static std::string findCheckpoint(TensorBuilder &builder, StringRef folder) {
  if (std::string path = join(folder, "checkpoint");
      fs::is_regular_file(path)) {
    proto::CheckpointState state;
    parseText(builder, {path, mapFile(builder, path, "the list")->getBuffer()},
              "list of checkpoints", state);
    // The folder in the list is that of the machine that did the training.
    std::string prefix = join(
        folder, llvm::sys::path::filename(state.model_checkpoint_path(),
                                          llvm::sys::path::Style::windows));
    if (fs::exists(prefix + ".meta"))
      return prefix;
  }
  std::vector<std::string> prefixes;
  for (const std::string &entry : listFolder(folder))
    if (StringRef path = entry; path.consume_back(".meta"))
      prefixes.push_back(path.str());
  if (prefixes.empty())
    failAsNoModel(builder, folder);
  builder.require(prefixes.size() == 1, Code::BadFile,
                  "the folder {0} holds {1} checkpoints; name the .meta file "
                  "of one",
                  quote(folder), prefixes.size());
  return prefixes.front();
}

ModelFiles readModel(TensorBuilder &builder, StringRef path) {
  if (fs::is_directory(path)) {
    for (StringRef name : {"saved_model.pb", "saved_model.pbtxt", "model.json"})
      if (fs::is_regular_file(join(path, name)))
        return readModel(builder, join(path, name));
    return readCheckpoint(builder, findCheckpoint(builder, path));
  }
  FileKind kind = identifyPath(path);
  bool isGraph = kind == FileKind::GraphDef || kind == FileKind::TextGraphDef;
  if (kind == FileKind::SavedModel ||
      (!isGraph && llvm::sys::path::stem(path) == "saved_model"))
    return readSavedModel(builder, path);
  if (path.ends_with(".json"))
    return readWebModel(builder, path);
  if (path.consume_back(".meta") || path.consume_back(".index") ||
      (!fs::exists(path) &&
       (fs::exists(path + ".meta") || fs::exists(path + ".index"))))
    return readCheckpoint(builder, path);
  ModelFiles files;
  proto::GraphDef &graph = *files.meta->mutable_graph_def();
  parseFile(builder, path, FileKind::GraphDef, "GraphDef", graph,
            [&] { return !graph.node().empty(); });
  return files;
}

ModelFiles readTextGraph(TensorBuilder &builder, StringRef text) {
  ModelFiles files;
  parseText(builder, {"", text}, "GraphDef", *files.meta->mutable_graph_def());
  return files;
}

} // namespace plumb::tf_import

bool plumb::isTensorFlowPath(StringRef path) {
  switch (tf_import::identifyPath(path)) {
  case FileKind::ONNX:
    return false;
  case FileKind::GraphDef:
  case FileKind::TextGraphDef:
  case FileKind::SavedModel:
    return true;
  default:
    break;
  }
  return llvm::is_contained({".pb", ".pbtxt", ".meta", ".index", ".json"},
                            llvm::sys::path::extension(path)) ||
         fs::is_directory(path) ||
         (!fs::exists(path) &&
          (fs::exists(path + ".meta") || fs::exists(path + ".index")));
}

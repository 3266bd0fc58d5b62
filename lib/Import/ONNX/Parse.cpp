// From a file's bytes to a `ModelProto`, or to what is wrong with the file.

#include "Parse.h"

#include "plumb/Import/Log.h"
#include "plumb/Import/ONNX/Import.h"
#include "plumb/Support/Source.h"

#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "onnx/defs/parser.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using onnx::ModelProto;
namespace io = google::protobuf::io;

namespace plumb::onnx_import {

static bool isComplete(const ModelProto &proto) {
  return proto.has_graph() && !proto.opset_import().empty();
}

/// What is wrong with `text`, if anything.
static std::optional<std::string> parseText(const std::string &text,
                                            ModelProto &proto) try {
  onnx::OnnxParser parser(text.c_str());
  onnx::Common::Status status = parser.Parse(proto);
  if (!status.IsOK())
    return status.ErrorMessage();
  if (!parser.EndOfInput())
    return "text follows the model";
  if (!isComplete(proto))
    return "it lacks an opset";
  return std::nullopt;
} catch (const std::exception &error) {
  return error.what();
}

static ModelProto parseText(TensorBuilder &builder, FileView file) {
  if (nestsTooDeeply(file.bytes, "#"))
    failAsTooDeep(builder, file);
  ModelProto proto;
  if (std::optional<std::string> problem = parseText(file.text().str(), proto))
    failAsBadFile(builder, file, FileKind::Text,
                  "is not ONNX's text syntax: " + *problem);
  return proto;
}

static bool parseBinary(io::ZeroCopyInputStream &&stream, ModelProto &proto) {
  google::protobuf::LogSilencer quiet;
  io::CodedInputStream input(&stream);
  input.SetRecursionLimit(kMaxFileNesting);
  return proto.ParseFromCodedStream(&input) && input.ConsumedEntireMessage();
}

[[noreturn]] static void failAsNoModel(TensorBuilder &builder, FileView file,
                                       bool wasParsed) {
  if (wasParsed)
    failAsBadFile(builder, file, FileKind::ONNX,
                  "is no ONNX model, or one that is cut short: it lacks a "
                  "graph or an opset");
  failAsBadMessage(builder, file, FileKind::ONNX, "ONNX model");
}

ModelProto parseBytes(TensorBuilder &builder, FileView file, bool isText) {
  if (isText)
    return parseText(builder, file);
  ModelProto proto;
  bool wasParsed = llvm::isUInt<31>(file.bytes.size()) &&
                   parseBinary(io::ArrayInputStream(file.bytes.data(),
                                                    int(file.bytes.size())),
                               proto);
  if (!wasParsed || !isComplete(proto))
    failAsNoModel(builder, file, wasParsed);
  return proto;
}

ModelProto parseFile(TensorBuilder &builder, StringRef path) {
  auto map = [&] { return mapFile(builder, path, "the model"); };
  bool isText = path.ends_with(kONNXTextExtension);
  int file = -1;
  if (isText || !llvm::sys::fs::is_regular_file(path) ||
      llvm::sys::fs::openFileForRead(path, file))
    return parseBytes(builder, {path, map()->getBuffer()}, isText);

  if (builder.log)
    builder.log->files.push_back(path.str());
  // Streaming keeps the weights in memory only once.
  io::FileInputStream stream(file, /*block_size=*/1 << 16);
  stream.SetCloseOnDelete(true);
  ModelProto proto;
  bool wasParsed = parseBinary(std::move(stream), proto);
  if (!wasParsed || !isComplete(proto))
    failAsNoModel(builder, {path, map()->getBuffer()}, wasParsed);
  return proto;
}

} // namespace plumb::onnx_import

// Reads a TF.js graph model: a GraphDef in JSON, and shards with its weights.

#include "Files.h"

#include "plumb/Support/Source.h"

#include "google/protobuf/util/json_util.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Path.h"

#include <cmath>

using namespace mlir;
namespace endian = llvm::support::endian;

namespace plumb::tf_import {

using Weight = proto::WebModel::Weight;

/// `seen` keeps a small manifest from filling memory with copies of one shard.
static std::string readShards(TensorBuilder &builder, StringRef path,
                              const proto::WebModel::Group &group,
                              llvm::StringSet<> &seen) {
  std::string bytes;
  for (const std::string &name : group.paths()) {
    SmallString<128> plain(name);
    llvm::sys::path::remove_dots(plain, /*remove_dot_dot=*/true);
    builder.require(seen.insert(plain).second, Code::BadFile,
                    "weightsManifest lists the shard {0} twice", quote(name));
    bytes += mapWeightsBeside(builder, path, name, "the shard")->getBuffer();
  }
  return bytes;
}

/// Splits the bytes of `weight` off the front of `rest`.
static StringRef takeWeight(TensorBuilder &builder, const Weight &weight,
                            StringRef &rest) {
  static const llvm::StringMap<uint64_t> widths = {
      {"bool", 1},  {"uint8", 1},   {"uint16", 2},   {"float16", 2},
      {"int32", 4}, {"float32", 4}, {"complex64", 8}};
  uint64_t count = 1, size = 0;
  for (int64_t extent : weight.shape())
    count = llvm::SaturatingMultiply(count, uint64_t(extent));
  const std::string &stored = weight.has_quantization()
                                  ? weight.quantization().dtype()
                                  : weight.dtype();
  if (stored == "string") {
    // Each string follows its length.
    for (; count > 0 && size + 4 <= rest.size(); --count)
      size += 4 + uint64_t(endian::read32le(rest.data() + size));
    size += count > 0 ? 4 : 0;
  } else {
    builder.require(widths.contains(stored), Code::BadFile,
                    "the weight {0} has the unknown type {1}",
                    quote(weight.name()), quote(stored));
    size = llvm::SaturatingMultiply(count, widths.lookup(stored));
  }
  builder.require(size <= rest.size(), Code::BadFile,
                  "the weight {0} takes {1} bytes, but its shards have only "
                  "{2} left; one is empty or cut short, so {3}",
                  quote(weight.name()), size, rest.size(), kCopyAgain);
  StringRef bytes = rest.take_front(size);
  rest = rest.drop_front(size);
  return bytes;
}

/// Calls `visit` with each of the numbers that `bytes` stand for.
static void decode(const Weight &weight, StringRef bytes,
                   function_ref<void(double)> visit) {
  const proto::WebModel::Quantization &scheme = weight.quantization();
  auto each = [&](size_t width, auto read) {
    for (size_t at = 0; at + width <= bytes.size(); at += width)
      visit(read(bytes.data() + at));
  };
  if (scheme.dtype() == "uint8")
    each(1, [&](const char *at) {
      return uint8_t(*at) * scheme.scale() + scheme.min();
    });
  else if (scheme.dtype() == "uint16")
    each(2, [&](const char *at) {
      return endian::read16le(at) * scheme.scale() + scheme.min();
    });
  else if (scheme.dtype() == "float16")
    each(2, [](const char *at) {
      return APFloat(APFloat::IEEEhalf(), APInt(16, endian::read16le(at)))
          .convertToDouble();
    });
  else
    each(4, [](const char *at) { return int32_t(endian::read32le(at)); });
}

static void fill(TensorBuilder &builder, proto::TensorData &tensor,
                 const Weight &weight, StringRef bytes) {
  if (weight.dtype() == "string" || weight.dtype() == "complex64")
    return;
  // The converter narrows 64-bit weights, but not the nodes that use them.
  bool isInteger = weight.dtype() == "int32";
  if (!isInteger || tensor.dtype() != proto::DT_INT64)
    tensor.set_dtype(isInteger                  ? proto::DT_INT32
                     : weight.dtype() == "bool" ? proto::DT_BOOL
                                                : proto::DT_FLOAT);
  tensor.clear_tensor_shape();
  for (int64_t extent : weight.shape())
    tensor.mutable_tensor_shape()->add_dim()->set_size(extent);

  std::string content;
  auto append = [&](auto value) {
    content.append(reinterpret_cast<const char *>(&value), sizeof(value));
  };
  if (tensor.dtype() == proto::DT_INT64)
    decode(weight, bytes, [&](double x) { append(int64_t(std::llround(x))); });
  else if (!weight.has_quantization())
    content = bytes;
  else if (isInteger)
    decode(weight, bytes, [&](double x) { append(int32_t(std::llround(x))); });
  else
    decode(weight, bytes, [&](double x) { append(float(x)); });
  tensor.set_tensor_content(std::move(content));
}

static void fillConstants(TensorBuilder &builder, StringRef path,
                          proto::WebModel &model) {
  llvm::StringMap<proto::TensorData *> constants;
  auto collect = [&](auto &nodes) {
    for (proto::NodeDef &node : nodes)
      if (node.op() == "Const")
        constants[node.name()] =
            (*node.mutable_attr())["value"].mutable_tensor();
  };
  proto::GraphDef &graph = *model.mutable_model_topology();
  collect(*graph.mutable_node());
  for (auto &function : *graph.mutable_library()->mutable_function())
    collect(*function.mutable_node_def());

  llvm::StringSet<> seen;
  for (const proto::WebModel::Group &group : model.weights_manifest()) {
    std::string shards = readShards(builder, path, group, seen);
    StringRef rest = shards;
    for (const Weight &weight : group.weights()) {
      StringRef bytes = takeWeight(builder, weight, rest);
      if (proto::TensorData *tensor = constants.lookup(weight.name()))
        fill(builder, *tensor, weight, bytes);
      constants.erase(weight.name());
    }
  }
  // A constant that has a shape and no elements would be read as zeros.
  for (const auto &[name, tensor] : constants) {
    proto::TensorData bare;
    bare.set_dtype(tensor->dtype());
    if (tensor->has_tensor_shape())
      *bare.mutable_tensor_shape() = tensor->tensor_shape();
    builder.require(bare.ByteSizeLong() != tensor->ByteSizeLong(),
                    Code::BadFile, "weightsManifest lacks the weight {0}",
                    quote(name));
  }
}

ModelFiles readWebModel(TensorBuilder &builder, StringRef path) {
  proto::WebModel model;
  google::protobuf::util::JsonParseOptions lenient;
  lenient.ignore_unknown_fields = true;
  std::unique_ptr<llvm::MemoryBuffer> buffer =
      mapFile(builder, path, "the model");
  FileView file{path, buffer->getBuffer()};
  auto status = google::protobuf::util::JsonStringToMessage(file.text().str(),
                                                            &model, lenient);
  if (!status.ok())
    failAsBadFile(builder, file, FileKind::Text,
                  "is no TF.js model, or is cut short: " +
                      quote(std::string(status.message())));
  builder.require(!model.model_topology().node().empty(), Code::BadFile,
                  "{0} is no TF.js graph model; convert a layers model with "
                  "--output_format=tfjs_graph_model",
                  quote(path));
  fillConstants(builder, path, model);

  ModelFiles files;
  files.meta->mutable_graph_def()->Swap(model.mutable_model_topology());
  const proto::SignatureDef &signature =
      model.has_signature() ? model.signature()
                            : model.user_defined_metadata().signature();
  if (!signature.outputs().empty())
    (*files.meta->mutable_signature_def())[kDefaultSignature.str()] = signature;
  return files;
}

} // namespace plumb::tf_import

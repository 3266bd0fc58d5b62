// The signatures of the files that people mistake for models and tensors.

#include "plumb/Support/FileKind.h"

#include <algorithm>
#include <cctype>

using namespace plumb;
using namespace std::literals;
using Bytes = std::string_view;

/// No signature lies further into a file.
static constexpr size_t kHeadSize = 1024;

static bool has(Bytes bytes, Bytes part) {
  return bytes.find(part) != Bytes::npos;
}

static bool hasAt(Bytes bytes, size_t offset, Bytes part) {
  return offset <= bytes.size() && bytes.substr(offset).starts_with(part);
}

static bool hasOneOfAt(Bytes bytes, size_t offset, Bytes choices) {
  return offset < bytes.size() && has(choices, bytes.substr(offset, 1));
}

static bool isText(Bytes bytes) {
  return std::ranges::none_of(bytes.substr(0, kHeadSize), [](uint8_t c) {
    return (c < ' ' && !std::isspace(c)) || c == 0xff;
  });
}

/// Whether `bytes` start with the lower-case `words`, in any case, after blanks
/// or a byte order mark.
static bool startsWithWords(Bytes bytes, Bytes words) {
  size_t start = bytes.substr(0, kHeadSize).find_first_not_of(" \t\r\n\ufeff");
  return start != Bytes::npos &&
         std::ranges::equal(bytes.substr(start, words.size()), words, {},
                            [](uint8_t c) { return char(std::tolower(c)); });
}

/// A zip file names its first entry at its start, and all of them at its end.
static bool isZipWith(Bytes bytes, Bytes name) {
  constexpr size_t kTailSize = 1 << 16;
  return bytes.starts_with("PK\3\4") &&
         (has(bytes.substr(0, kHeadSize), name) ||
          has(bytes.substr(bytes.size() - std::min(bytes.size(), kTailSize)),
              name));
}

/// Takes one of protobuf's varints off the front.
static std::optional<uint64_t> takeVarint(Bytes &bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    uint8_t byte = bytes.front();
    bytes.remove_prefix(1);
    value |= uint64_t(byte & 0x7f) << shift;
    if (byte < 0x80)
      return value;
  }
  return std::nullopt;
}

/// A GraphDef opens with a node, and that with its name and its op.
static bool isGraphDef(Bytes bytes) {
  constexpr uint64_t kFirstField = 0x0a;
  if (takeVarint(bytes) != kFirstField || !takeVarint(bytes) ||
      takeVarint(bytes) != kFirstField)
    return false;
  std::optional<uint64_t> length = takeVarint(bytes);
  return length && hasAt(bytes, *length, "\x12");
}

/// An ONNX model opens with its IR version, and then another of its fields.
static bool isONNX(Bytes bytes) {
  return bytes.starts_with('\x08') &&
         hasOneOfAt(bytes, 2, "\x12\x1a\x22\x28\x32\x3a\x42");
}

/// How many bytes a protobuf message lacks at the least, if it ends inside one
/// of its fields.
static std::optional<uint64_t> countMissingBytes(Bytes bytes) {
  enum WireType { Varint = 0, Sized = 2 };
  while (!bytes.empty()) {
    std::optional<uint64_t> tag = takeVarint(bytes), value = takeVarint(bytes);
    if (!tag || !value)
      return bytes.empty() ? std::optional(1) : std::nullopt;
    if (*tag % 8 == Varint)
      continue;
    if (*tag % 8 != Sized || *value > INT32_MAX)
      return std::nullopt;
    if (*value > bytes.size())
      return *value - bytes.size();
    bytes.remove_prefix(*value);
  }
  return std::nullopt;
}

namespace {
struct Format {
  FileKind kind;
  bool (*matches)(Bytes);
  std::string_view name;
  /// For one who wanted a model, or for anyone if the file is no content yet.
  std::string_view cure;
};
} // namespace

static constexpr std::string_view kUnpack = "unpack it first";
static constexpr std::string_view kExportTorch =
    "load the model in PyTorch, and export it with torch.onnx.export";
static constexpr std::string_view kExportKeras =
    "load the model in Keras, and give the folder that model.export writes";
static constexpr std::string_view kGiveModel =
    "give the model here, and the data with --inputs or --input";

/// The first that matches is taken.
static constexpr Format kFormats[] = {
    {FileKind::StandIn, [](Bytes b) { return b.empty(); }, "empty", kCopyAgain},
    {FileKind::StandIn,
     [](Bytes b) { return b.starts_with("version https://git-lfs"); },
     "a Git LFS pointer", "fetch the file itself with `git lfs pull`"},
    {FileKind::StandIn,
     [](Bytes b) {
       return startsWithWords(b, "<!doctype html") ||
              startsWithWords(b, "<html");
     },
     "an HTML page", "download the raw file, not the page that shows it"},
    {FileKind::StandIn, [](Bytes b) { return startsWithWords(b, "<?xml"); },
     "an XML page", "if it is a server's refusal, download the file again"},
    {FileKind::Artifact, [](Bytes b) { return b.starts_with("\x89PLUMB"); },
     "a Plumb artifact", "give the model that it was compiled from"},
    {FileKind::Npy, [](Bytes b) { return b.starts_with("\x93NUMPY"); },
     "an .npy array", kGiveModel},
    {FileKind::Foreign, [](Bytes b) { return b.starts_with("\x89HDF"); },
     "an HDF5 file, such as Keras saves", kExportKeras},
    {FileKind::Foreign,
     [](Bytes b) {
       return isZipWith(b, "model.weights.h5") || isZipWith(b, "keras_version");
     },
     "a Keras archive", kExportKeras},
    {FileKind::Foreign,
     [](Bytes b) {
       return isZipWith(b, "/data.pkl") || isZipWith(b, "/archive_format");
     },
     "a PyTorch file", kExportTorch},
    {FileKind::Npz, [](Bytes b) { return isZipWith(b, ".npy"); },
     "an .npz archive", kGiveModel},
    {FileKind::Packed, [](Bytes b) { return b.starts_with("PK\3\4"); },
     "a zip archive", kUnpack},
    {FileKind::Packed, [](Bytes b) { return b.starts_with("\x1f\x8b\x08"); },
     "compressed with gzip", kUnpack},
    {FileKind::Packed,
     [](Bytes b) {
       return b.starts_with("\xfd"
                            "7zXZ");
     },
     "compressed with xz", kUnpack},
    {FileKind::Packed, [](Bytes b) { return hasAt(b, 257, "ustar"); },
     "a tar archive", kUnpack},
    {FileKind::Foreign, [](Bytes b) { return hasAt(b, 4, "TFL3"); },
     "a TensorFlow Lite (TFLite) model",
     "give the model that it was converted from, or convert it to ONNX with "
     "tf2onnx --tflite"},
    {FileKind::Foreign, [](Bytes b) { return hasAt(b, 4, "ORTM"); },
     "a model in onnxruntime's ORT format",
     "give the .onnx file that it was converted from"},
    {FileKind::Foreign, [](Bytes b) { return hasAt(b, 4, "\0\0\0\0{\""sv); },
     "a safetensors file, which has weights but no graph", kExportTorch},
    {FileKind::Foreign, [](Bytes b) { return b.starts_with("GGUF"); },
     "a GGUF file, which has weights but no graph",
     "export the model that it was converted from to ONNX"},
    {FileKind::Foreign,
     [](Bytes b) {
       return b.starts_with('\x80') && hasOneOfAt(b, 1, "\2\3\4\5");
     },
     "a Python pickle, such as PyTorch saves", kExportTorch},
    {FileKind::Foreign,
     [](Bytes b) {
       return b.starts_with("\x89PNG") || b.starts_with("\xff\xd8\xff");
     },
     "an image", kGiveModel},
    {FileKind::Foreign,
     [](Bytes b) {
       return b.starts_with("\xff\xfe") || b.starts_with("\xfe\xff");
     },
     "text in UTF-16", "save it in UTF-8"},
    {FileKind::SavedModel,
     [](Bytes b) { return b.starts_with("\x08\x01\x12"); }, "a SavedModel",
     "name it saved_model.pb"},
    {FileKind::ONNX, isONNX, "a binary ONNX model",
     "give it a name that ends in .onnx"},
    {FileKind::GraphDef, isGraphDef, "a binary TensorFlow graph",
     "give it a name that ends in .pb"},
    {FileKind::TextGraphDef,
     [](Bytes b) {
       return startsWithWords(b, "node {") || startsWithWords(b, "node{");
     },
     "a TensorFlow graph in text form", "give it a name that ends in .pbtxt"},
    {FileKind::Text, isText, "text",
     "a model in text form needs a name that ends in .onnxtxt, .pbtxt, .json "
     "or .mlir"},
    {FileKind::Raw, [](Bytes) { return true; }}};

static const Format &findFormat(Bytes bytes) {
  return *std::ranges::find_if(
      kFormats, [&](const Format &format) { return format.matches(bytes); });
}

FileKind plumb::identifyFile(Bytes bytes) { return findFormat(bytes).kind; }

static std::string_view chooseCure(const Format &found, FileKind expected) {
  if (found.kind == FileKind::StandIn || found.kind == FileKind::Packed)
    return found.cure;
  switch (expected) {
  case FileKind::Npy:
    return "one array is wanted here, as numpy.save writes it";
  case FileKind::Npz:
    return "named arrays are wanted here, as numpy.savez writes them";
  case FileKind::Artifact:
    return "an artifact is wanted here, as `plumb compile` writes it";
  default:
    return found.cure;
  }
}

/// Only plain characters are shown, since the words may reach a terminal.
static std::string showBeginning(Bytes text) {
  constexpr size_t kMaxShown = 40;
  text = text.substr(0, kMaxShown);
  std::string shown(text.begin(), std::ranges::find_if(text, [](uint8_t c) {
                      return c < ' ' || c > '~';
                    }));
  return shown.empty() ? "" : " that begins '" + shown + "'";
}

static bool isProtobuf(FileKind kind) {
  return kind == FileKind::ONNX || kind == FileKind::GraphDef ||
         kind == FileKind::SavedModel;
}

std::optional<std::string> plumb::explainFile(Bytes bytes, FileKind expected) {
  const Format &found = findFormat(bytes);
  // Raw data may begin as any binary format does, but hardly with whole words.
  if (expected == FileKind::Raw && found.kind != FileKind::StandIn)
    return std::nullopt;
  if (expected == FileKind::Text && found.kind == FileKind::TextGraphDef)
    return std::nullopt;
  if (found.kind != expected && found.kind != FileKind::Raw)
    return "is " + std::string(found.name) +
           (found.kind == FileKind::Text ? showBeginning(bytes) : "") + "; " +
           std::string(chooseCure(found, expected));
  // Each of those messages has its first field first.
  if (isProtobuf(expected) && hasOneOfAt(bytes, 0, "\x08\x0a"))
    if (std::optional<uint64_t> missing = countMissingBytes(bytes))
      return "is cut short: it has " + std::to_string(bytes.size()) +
             " of at least " + std::to_string(bytes.size() + *missing) +
             " bytes; " + std::string(kCopyAgain);
  return std::nullopt;
}

// Writes and verifies artifact files.

#include "plumb/Runtime/Artifact.h"
#include "plumb/Runtime/Error.h"
#include "plumb/Runtime/File.h"
#include "plumb/Support/FileKind.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

using namespace plumb;
using namespace plumb::runtime;

static constexpr std::string_view magic = "\x89PLUMB\r\n";
static constexpr uint64_t formatVersion = 1;
static constexpr size_t pageSize = 4096;

static uint64_t checksum(Bytes bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

namespace {
/// Every version keeps `signature`, `version` and `headerChecksum` where they
/// are, so that a damaged file is never mistaken for a newer one.
struct Header {
  std::array<char, magic.size()> signature;
  uint64_t version;
  uint64_t metadataSize;
  uint64_t codeSize;
  uint64_t weightsSize;
  uint64_t metadataChecksum;
  /// Of all that follows the metadata.
  uint64_t bodyChecksum;
  uint64_t headerChecksum;

  Bytes bytes() const { return std::as_bytes(std::span(this, 1)); }
  uint64_t computeChecksum() const {
    return checksum(bytes().first(offsetof(Header, headerChecksum)));
  }
  uint64_t codeOffset() const { return sizeof(Header) + metadataSize; }
  uint64_t codeEnd() const { return codeOffset() + codeSize; }
  uint64_t weightsOffset() const {
    return (codeEnd() + pageSize - 1) / pageSize * pageSize;
  }
};
static_assert(sizeof(Header) == 64);
static_assert(std::endian::native == std::endian::little);
} // namespace

static void emitZeros(size_t count, const ByteSink &sink) {
  static constexpr std::array<std::byte, pageSize> zeros{};
  while (count) {
    size_t step = std::min(count, zeros.size());
    sink(Bytes(zeros).first(step));
    count -= step;
  }
}

/// Gives `sink` the whole block, in order.
static void emitWeights(const Weights &weights, const ByteSink &sink) {
  std::vector<WeightPiece> pieces = weights.pieces;
  std::erase_if(pieces, [](auto &piece) { return piece.bytes.empty(); });
  std::sort(pieces.begin(), pieces.end(),
            [](auto &a, auto &b) { return a.offset < b.offset; });
  size_t position = 0;
  for (auto [offset, bytes] : pieces) {
    if (offset < position || offset > weights.size ||
        bytes.size() > weights.size - offset)
      throw Error::internal("the weight at offset ", offset,
                            " overlaps another, or the end of the block");
    emitZeros(offset - position, sink);
    sink(bytes);
    position = offset + bytes.size();
  }
  emitZeros(weights.size - position, sink);
}

Buffer Weights::gather() const {
  Buffer block(size);
  std::byte *next = block.data();
  emitWeights(*this, [&](Bytes bytes) {
    next = std::copy(bytes.begin(), bytes.end(), next);
  });
  return block;
}

void plumb::runtime::writeArtifact(const std::string &path,
                                   const Metadata &metadata, Bytes code,
                                   const Weights &weights) {
  std::string json = toJSON(metadata);
  Header header = {.version = formatVersion,
                   .metadataSize = json.size(),
                   .codeSize = code.size(),
                   .weightsSize = weights.size,
                   .metadataChecksum = checksum(asBytes(json))};
  magic.copy(header.signature.data(), magic.size());
  auto emitBody = [&](const ByteSink &sink) {
    sink(code);
    emitZeros(header.weightsOffset() - header.codeEnd(), sink);
    emitWeights(weights, sink);
  };

  // A pass of its own, because a pipe cannot seek back to the header.
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  emitBody([&](Bytes bytes) {
    XXH3_64bits_update(&state, bytes.data(), bytes.size());
  });
  header.bodyChecksum = XXH3_64bits_digest(&state);
  header.headerChecksum = header.computeChecksum();

  writeFile(path, [&](const ByteSink &sink) {
    sink(header.bytes());
    sink(asBytes(json));
    emitBody(sink);
  });
}

bool plumb::runtime::isArtifact(const std::string &path) {
  try {
    return asText(Mapping::ofFile(path).bytes()).starts_with(magic);
  } catch (const Error &) {
    return false;
  }
}

template <typename... Parts>
static Error corrupt(const std::string &path, const Parts &...problem) {
  return Error::input("'", path, "' is ", problem...,
                      "; copy it again, or recompile the model");
}

/// Returns a header whose sections are known to fill `file` exactly.
static Header readHeader(Bytes file, const std::string &path) {
  if (file.empty() || !magic.starts_with(asText(file).substr(0, magic.size())))
    throw Error::input(
        "'", path, "' is not a Plumb artifact: it ",
        explainFile(asText(file), FileKind::Artifact)
            .value_or("lacks the signature that `plumb compile` writes"));
  Header header;
  if (file.size() < sizeof(header))
    throw corrupt(path, "cut short: it ends inside its header");
  std::memcpy(&header, file.data(), sizeof(header));
  if (header.headerChecksum != header.computeChecksum())
    throw corrupt(path, "damaged: its header fails its checksum");
  if (header.version > formatVersion)
    throw Error::input("'", path, "' is too new: it has format version ",
                       header.version, ", and this runtime reads up to ",
                       formatVersion,
                       "; use a newer Plumb, or recompile the model");

  constexpr uint64_t maxSection = uint64_t(1) << 60;
  if (std::max({header.metadataSize, header.codeSize, header.weightsSize}) >
      maxSection)
    throw corrupt(path, "damaged: its header has impossible sizes");
  uint64_t size = header.weightsOffset() + header.weightsSize;
  if (file.size() != size)
    throw corrupt(path, file.size() < size ? "cut short" : "damaged",
                  ": it has ", file.size(), " bytes instead of ", size);
  return header;
}

static Metadata extractMetadata(Bytes file, const Header &header,
                                const std::string &path) {
  Bytes json = file.subspan(sizeof(header), header.metadataSize);
  if (checksum(json) != header.metadataChecksum)
    throw corrupt(path, "damaged: its metadata fails its checksum");
  try {
    return parseMetadata(asText(json));
  } catch (const Error &error) {
    throw Error::input("'", path, "': ", error.what());
  }
}

Metadata plumb::runtime::readMetadata(const std::string &path) {
  Mapping file = Mapping::ofFile(path);
  return extractMetadata(file.bytes(), readHeader(file.bytes(), path), path);
}

Artifact::Artifact(Metadata metadata, Bytes code, Buffer weights)
    : description(std::move(metadata)), weightBytes(weights.bytes()) {
  auto memory = std::make_shared<std::pair<std::vector<std::byte>, Buffer>>(
      std::vector(code.begin(), code.end()), std::move(weights));
  codeBytes = memory->first;
  owner = std::move(memory);
}

Artifact Artifact::read(const std::string &path) {
  auto mapping = std::make_shared<Mapping>(Mapping::ofFile(path));
  Bytes file = mapping->bytes();
  Header header = readHeader(file, path);

  Artifact artifact;
  artifact.description = extractMetadata(file, header, path);
  if (checksum(file.subspan(header.codeOffset())) != header.bodyChecksum)
    throw corrupt(path, "damaged: its code and weights fail their checksum");
  artifact.codeBytes = file.subspan(header.codeOffset(), header.codeSize);
  artifact.weightBytes = file.subspan(header.weightsOffset());
  artifact.owner = std::move(mapping);
  return artifact;
}

void Artifact::save(const std::string &path) const {
  writeArtifact(path, metadata(), code(), {weights().size(), {{0, weights()}}});
}

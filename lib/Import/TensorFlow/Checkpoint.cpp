// The tensor bundle. Its index is a LevelDB table of serialised entries.

#include "Checkpoint.h"

#include "Files.h"
#include "TensorData.h"

#include "plumb/Import/Movement.h"
#include "plumb/Support/Source.h"

#include "isa-l/crc.h"
#include "leveldb/env.h"
#include "leveldb/iterator.h"
#include "leveldb/options.h"
#include "leveldb/table.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace plumb::tf_import {

namespace {
struct TableBytes : leveldb::RandomAccessFile {
  explicit TableBytes(StringRef bytes) : bytes(bytes) {}
  leveldb::Status Read(uint64_t offset, size_t size, leveldb::Slice *result,
                       char *scratch) const override {
    // LevelDB adds this to a block's stated size, and misses an overflow.
    constexpr size_t kTrailerSize = 5;
    if (size < kTrailerSize)
      return leveldb::Status::Corruption("a block is larger than the file");
    StringRef part = bytes.substr(offset, size);
    *result = {part.data(), part.size()};
    return leveldb::Status::OK();
  }
  StringRef bytes;
};
} // namespace

/// A table ends with the offsets and sizes of two blocks, under no checksum.
static bool hasPlausibleFooter(StringRef bytes) {
  constexpr size_t kFooterSize = 48;
  llvm::DataExtractor footer(bytes.take_back(kFooterSize),
                             /*IsLittleEndian=*/true, /*AddressSize=*/8);
  uint64_t position = 0;
  for (int field = 0; field < 4; ++field) {
    uint64_t start = position;
    if (footer.getULEB128(&position) > bytes.size() || position == start)
      return false;
  }
  return true;
}

static leveldb::Status readTable(StringRef bytes,
                                 llvm::StringMap<std::string> &entries) try {
  if (!hasPlausibleFooter(bytes))
    return leveldb::Status::Corruption("bad footer");
  TableBytes file(bytes);
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table *opened = nullptr;
  leveldb::Status status =
      leveldb::Table::Open(options, &file, bytes.size(), &opened);
  if (!status.ok())
    return status;
  std::unique_ptr<leveldb::Table> table(opened);
  leveldb::ReadOptions reading;
  reading.verify_checksums = true;
  std::unique_ptr<leveldb::Iterator> entry(table->NewIterator(reading));
  for (entry->SeekToFirst(); entry->Valid(); entry->Next())
    entries[entry->key().ToString()] = entry->value().ToString();
  return entry->status();
} catch (const std::bad_alloc &) {
  // LevelDB allocates a block's stated size before it reads the block.
  return leveldb::Status::Corruption("a block is larger than the file");
}

Checkpoint::Checkpoint(TensorBuilder &builder, std::string path)
    : builder(builder), prefix(std::move(path)) {
  std::string name = prefix + ".index";
  builder.require(llvm::sys::fs::exists(name) || !llvm::sys::fs::exists(prefix),
                  Code::BadFile,
                  "{0} has the single-file format from before TensorFlow 0.12; "
                  "save it again, or freeze the graph",
                  quote(prefix));
  std::unique_ptr<llvm::MemoryBuffer> file =
      mapFile(builder, name, "the variables' index");
  if (leveldb::Status status = readTable(file->getBuffer(), index);
      !status.ok())
    failAsBadFile(builder, {name, file->getBuffer()}, FileKind::Raw,
                  Twine("is damaged or cut short (") + status.ToString() +
                      "); " + kCopyAgain);
  builder.require(index.contains("") && header.ParseFromString(index[""]) &&
                      !header.big_endian(),
                  Code::BadFile, "{0} is no index of little-endian variables",
                  quote(name));
}

proto::BundleEntry Checkpoint::getEntry(StringRef key, StringRef name) {
  proto::BundleEntry entry;
  builder.require(index.contains(key) && entry.ParseFromString(index[key]),
                  Code::BadFile,
                  "{0} lacks the variable {1}; give its value with --bind",
                  quote(prefix + ".index"), quote(name));
  return entry;
}

/// CRC-32C, rotated and offset as LevelDB stores it.
static uint32_t computeChecksum(StringRef bytes) {
  constexpr size_t kMaxPart = 1 << 30;
  uint32_t crc = ~0U;
  for (; !bytes.empty(); bytes = bytes.substr(kMaxPart))
    crc = crc32_iscsi(const_cast<unsigned char *>(bytes.bytes_begin()),
                      int(std::min(bytes.size(), kMaxPart)), crc);
  return llvm::rotr(~crc, 15) + 0xa282ead8U;
}

Tensor Checkpoint::readEntry(const proto::BundleEntry &entry, StringRef name) {
  std::string path = llvm::formatv("{0}.data-{1,0+5}-of-{2,0+5}", prefix,
                                   entry.shard_id(), header.num_shards());
  std::shared_ptr<llvm::MemoryBuffer> &shard = shards[entry.shard_id()];
  if (!shard)
    shard = mapWeights(builder, path, "the shard");
  StringRef bytes = shard->getBuffer().substr(entry.offset(), entry.size());
  if (std::ssize(bytes) != entry.size())
    failAsCutShort(builder, path, shard->getBufferSize(),
                   "the variable " + quote(name));
  RankedTensorType type = builder.makeType(
      readShape(entry.shape()), getElementType(builder, entry.dtype()));
  builder.require(
      computeChecksum(bytes) == entry.crc32c(), Code::BadFile,
      "the shard {0} is damaged: the variable {1} fails its checksum",
      quote(path), quote(name));
  return builder.constant(type, name, bytes, shard);
}

/// Appends a number of at most 55 bits so that keys sort as the numbers do: in
/// big-endian order, after one flipped bit for each byte.
static void appendOrdered(std::string &key, int64_t number) {
  int size = std::min(
      llvm::bit_width(uint64_t(number < 0 ? ~number : number)) / 7 + 1, 8);
  uint64_t bits = number ^ (llvm::maskTrailingOnes<uint64_t>(size) << 7 * size);
  while (size-- > 0)
    key += char(bits >> 8 * size);
}

static std::string getSliceKey(StringRef name,
                               const proto::TensorSlice &slice) {
  std::string key = '\0' + name.str();
  key += {'\0', '\1', '\1', char(slice.extent_size())};
  for (const proto::TensorSlice::Range &range : slice.extent()) {
    appendOrdered(key, range.start());
    appendOrdered(key, range.has_length() ? range.length() : -1);
  }
  return key;
}

/// Joins slices that start at the same index on the axes before `axis`.
Tensor Checkpoint::joinSlices(StringRef name,
                              ArrayRef<const proto::TensorSlice *> slices,
                              int axis) {
  if (slices.size() == 1)
    return readEntry(getEntry(getSliceKey(name, *slices[0]), name), name);
  std::map<int64_t, SmallVector<const proto::TensorSlice *>> layers;
  for (const proto::TensorSlice *slice : slices) {
    builder.require(axis < std::min<int>(slice->extent_size(), kMaxRank),
                    Code::BadFile, "the slices of the variable {0} overlap",
                    quote(name));
    layers[slice->extent(axis).start()].push_back(slice);
  }
  Tensors parts;
  for (const auto &[start, layer] : layers)
    parts.push_back(joinSlices(name, layer, axis + 1));
  return concat(parts, axis);
}

Tensor Checkpoint::read(StringRef key) {
  proto::BundleEntry entry = getEntry(key, key);
  if (entry.slices().empty())
    return readEntry(entry, key);
  Tensor whole = joinSlices(key,
                            llvm::to_vector_of<const proto::TensorSlice *>(
                                llvm::make_pointer_range(entry.slices())),
                            0);
  builder.require(whole.shape() == readShape(entry.shape()), Code::BadFile,
                  "the slices of the variable {0} do not cover it", quote(key));
  return whole;
}

} // namespace plumb::tf_import

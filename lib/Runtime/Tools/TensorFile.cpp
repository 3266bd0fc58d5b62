// Keeps .npy streams in plain files and in zip archives.

#include "plumb/Runtime/Tools/TensorFile.h"
#include "Npy.h"
#include "plumb/Runtime/Error.h"
#include "plumb/Runtime/File.h"
#include "plumb/Support/FileKind.h"

#include <algorithm>
#include <deque>
#include <zip.h>

using namespace plumb;
using namespace plumb::runtime;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Entry = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

static constexpr std::string_view suffix = ".npy";

/// Says what `file` is instead of `expected`, or else gives the `complaint`.
static Error refuse(const std::string &path, Bytes file, FileKind expected,
                    const std::string &complaint) {
  std::optional<std::string> other = explainFile(asText(file), expected);
  return Error::input("cannot read '", path,
                      "': ", other ? "it " + *other : complaint);
}

Tensor plumb::runtime::readNpy(const std::string &path) {
  Mapping file = Mapping::ofFile(path);
  const std::byte *next = file.bytes().data();
  auto source = [&](std::span<std::byte> into) {
    std::copy_n(next, into.size(), into.data());
    next += into.size();
  };
  try {
    return decodeNpy(source, file.bytes().size());
  } catch (const Error &error) {
    throw refuse(path, file.bytes(), FileKind::Npy, error.what());
  }
}

void plumb::runtime::writeNpy(const std::string &path,
                              const TensorView &tensor) {
  writeFile(path, [&](const ByteSink &sink) {
    sink(asBytes(encodeNpyHeader(tensor)));
    sink(tensor.bytes());
  });
}

static Source makeSource(zip_source_t *source) {
  if (!source)
    throw std::bad_alloc();
  return {source, zip_source_free};
}

/// Null if `source` is not an archive. Otherwise it shares `source`.
static Archive openArchive(const Source &source, int flags) {
  Archive archive(zip_open_from_source(source.get(), flags, nullptr),
                  zip_discard);
  if (archive)
    zip_source_keep(source.get());
  return archive;
}

static Tensor readEntry(zip_t *archive, const zip_stat_t &status,
                        size_t archiveSize) {
  // Deflate can do no better, so no memory is set aside for such a claim.
  constexpr size_t maxRatio = 1032;
  if (status.size / maxRatio > archiveSize)
    throw Error::input("the archive is too small to hold its ", status.size,
                       " bytes");
  Entry entry(zip_fopen_index(archive, status.index, 0), zip_fclose);
  if (!entry)
    throw Error::input(zip_strerror(archive));
  auto read = [&](std::span<std::byte> into) {
    // libzip hands each request to zlib, whose sizes have 32 bits.
    constexpr size_t maxRequest = 1 << 30;
    zip_int64_t count =
        zip_fread(entry.get(), into.data(), std::min(into.size(), maxRequest));
    if (count < 0)
      throw Error::input(zip_file_strerror(entry.get()));
    return size_t(count);
  };
  auto source = [&](std::span<std::byte> into) {
    for (size_t count; !into.empty(); into = into.subspan(count))
      if (!(count = read(into)))
        throw Error::input("it is shorter than the archive says");
  };
  Tensor tensor = decodeNpy(source, status.size);
  // Reaching the end is what makes libzip verify the CRC.
  std::byte extra[1];
  if (read(extra))
    throw Error::input("it is longer than the archive says");
  return tensor;
}

std::vector<NamedTensor> plumb::runtime::readNpz(const std::string &path) {
  Mapping file = Mapping::ofFile(path);
  Bytes bytes = file.bytes();
  Archive archive = openArchive(makeSource(zip_source_buffer_create(
                                    bytes.data(), bytes.size(), 0, nullptr)),
                                ZIP_RDONLY);
  // libzip takes an empty file for an empty archive.
  if (!archive || bytes.empty())
    throw refuse(
        path, bytes, FileKind::Npz,
        "it is cut short, or no .npz archive such as numpy.savez writes");

  std::vector<NamedTensor> tensors;
  for (zip_int64_t i = 0, e = zip_get_num_entries(archive.get(), 0); i < e;
       ++i) {
    zip_stat_t status;
    if (zip_stat_index(archive.get(), i, ZIP_FL_ENC_RAW, &status))
      throw Error::input("cannot read '", path,
                         "': ", zip_strerror(archive.get()));
    std::string_view name = zip_get_name(archive.get(), i, ZIP_FL_ENC_RAW);
    if (name.ends_with(suffix))
      name.remove_suffix(suffix.size());
    try {
      tensors.push_back(
          {std::string(name), readEntry(archive.get(), status, bytes.size())});
    } catch (const Error &error) {
      if (identifyFile(asText(bytes)) == FileKind::Foreign)
        throw refuse(path, bytes, FileKind::Npz, error.what());
      throw Error::input("cannot read '", name, "' in '", path,
                         "': ", error.what());
    }
  }
  return tensors;
}

static zip_buffer_fragment_t fragmentOf(Bytes bytes) {
  return {
      reinterpret_cast<zip_uint8_t *>(const_cast<std::byte *>(bytes.data())),
      bytes.size()};
}

/// Borrows `header` and the tensor until the archive is closed.
static void addEntry(zip_t *archive, const NamedView &item, Bytes header) {
  Bytes data = item.tensor.bytes();
  zip_buffer_fragment_t fragments[] = {fragmentOf(header), fragmentOf(data)};
  Source source = makeSource(zip_source_buffer_fragment_create(
      fragments, data.empty() ? 1 : 2, 0, nullptr));
  if (item.name.find('\0') != std::string_view::npos)
    throw Error::input("an .npz file cannot hold a name with a null character");
  zip_int64_t index = zip_file_add(archive, concat(item.name, suffix).c_str(),
                                   source.get(), ZIP_FL_OVERWRITE);
  if (index >= 0)
    zip_source_keep(source.get());
  // As in NumPy, 1980-01-01: equal tensors give equal files.
  constexpr zip_uint16_t date = 1 << 5 | 1;
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) ||
      zip_file_set_dostime(archive, index, 0, date, 0))
    throw Error::input("cannot store '", item.name,
                       "': ", zip_strerror(archive));
}

/// The archive is built in memory, since libzip seeks and a pipe cannot.
static Source buildArchive(std::span<const NamedView> tensors) {
  Source memory = makeSource(zip_source_buffer_create(nullptr, 0, 0, nullptr));
  std::deque<std::string> headers;
  Archive archive = openArchive(memory, ZIP_TRUNCATE);
  if (!archive)
    throw std::bad_alloc();
  for (const NamedView &item : tensors)
    addEntry(archive.get(), item,
             asBytes(headers.emplace_back(encodeNpyHeader(item.tensor))));

  // Closing frees the archive only if it succeeds.
  zip_t *closing = archive.release();
  if (zip_close(closing)) {
    archive.reset(closing);
    throw Error::input("cannot build the archive: ", zip_strerror(closing));
  }
  return memory;
}

void plumb::runtime::writeNpz(const std::string &path,
                              std::span<const NamedView> tensors) {
  // libzip writes nothing for an empty archive; NumPy needs the end record.
  if (tensors.empty())
    return writeFile(path, "PK\5\6" + std::string(18, '\0'));

  Source memory = buildArchive(tensors);
  writeFile(path, [&](const ByteSink &sink) {
    Buffer chunk(1 << 18);
    zip_int64_t count = zip_source_open(memory.get());
    while (count >= 0 && (count = zip_source_read(memory.get(), chunk.data(),
                                                  chunk.size())) > 0)
      sink(chunk.bytes().first(count));
    if (count < 0)
      throw Error::internal("cannot read back the archive for '", path, "'");
  });
}

// Mapping, and atomic replacement of files.

#include "plumb/Runtime/File.h"
#include "plumb/Runtime/Error.h"

#include <charconv>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <optional>
#include <random>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace plumb::runtime;
namespace fs = std::filesystem;

/// Reports `errno`.
static Error systemError(const char *action, const std::string &path) {
  std::string reason = std::generic_category().message(errno);
  return Error::input("cannot ", action, " '", path, "': ", reason);
}

namespace {
/// Owns a file descriptor, or holds -1.
struct Descriptor {
  explicit Descriptor(int number) : number(number) {}
  Descriptor(const Descriptor &) = delete;
  ~Descriptor() {
    if (number >= 0)
      close(number);
  }

  int number;
};
} // namespace

Mapping::Mapping(void *address, size_t size)
    : pages(static_cast<const std::byte *>(address),
            [address, size](const std::byte *) { munmap(address, size); }),
      size(size) {}

Mapping Mapping::ofFile(const std::string &path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status;
  if (file.number < 0 || fstat(file.number, &status))
    throw systemError("read", path);
  if (!S_ISREG(status.st_mode))
    throw Error::input("cannot read '", path, "': not a regular file");
  if (status.st_size == 0)
    return {};
  void *address =
      mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (address == MAP_FAILED)
    throw systemError("map", path);
  return {address, size_t(status.st_size)};
}

Mapping Mapping::ofCode(Bytes code) {
  if (code.empty())
    throw Error::input("the artifact has no code");
  // A copy, unlike the file's own pages, also runs from a noexec mount.
  void *address = mmap(nullptr, code.size(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    throw std::bad_alloc();
  Mapping mapping(address, code.size());
  std::memcpy(address, code.data(), code.size());
  if (mprotect(address, code.size(), PROT_READ | PROT_EXEC))
    throw Error::input("this system does not let the model's code run: ",
                       std::generic_category().message(errno));
  char *begin = static_cast<char *>(address);
  __builtin___clear_cache(begin, begin + code.size());
  return mapping;
}

static constexpr const char *openFiles = "/proc/self/fd";

/// The open descriptor that `path` names without any link to follow, if any.
static std::optional<int> descriptorNamed(const fs::path &path) {
  if (path == "-")
    return STDOUT_FILENO;
  std::error_code ignored;
  if (!fs::equivalent(path.parent_path(), openFiles, ignored))
    return std::nullopt;
  std::string name = path.filename();
  int number = -1;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number;
}

/// Follows links, even to a missing file, but not on from an open descriptor.
static fs::path followLinks(const std::string &path) {
  constexpr int maxLinks = 40;
  fs::path current = path;
  for (int i = 0; i < maxLinks; ++i) {
    std::error_code notALink;
    fs::path next = fs::read_symlink(current, notALink);
    if (notALink || descriptorNamed(current))
      return current;
    current = current.parent_path() / next;
  }
  errno = ELOOP;
  throw systemError("write", path);
}

bool plumb::runtime::isStandardOutput(const std::string &path) {
  return descriptorNamed(followLinks(path)) == STDOUT_FILENO;
}

static void
writeAndClose(Descriptor &&file, const std::string &path,
              const std::function<void(const ByteSink &)> &produce) {
  if (file.number < 0)
    throw systemError("write", path);
  produce([&](Bytes bytes) {
    while (!bytes.empty()) {
      ssize_t written = write(file.number, bytes.data(), bytes.size());
      if (written >= 0)
        bytes = bytes.subspan(written);
      else if (errno != EINTR)
        throw systemError("write", path);
    }
  });
  if (close(std::exchange(file.number, -1)))
    throw systemError("write", path);
}

namespace {
/// A new file that has no name while it is written, so that not even a killed
/// process leaves it behind. NFS and FAT cannot do that, and get a hidden name.
class Draft {
public:
  explicit Draft(const fs::path &folder)
      : name(folder /
             concat(".plumb-", getpid(), "-", std::random_device()(), ".tmp")) {
    constexpr int flags = O_WRONLY | O_CLOEXEC, mode = 0666;
    if (!access(openFiles, F_OK))
      file.number = open((folder / ".").c_str(), flags | O_TMPFILE, mode);
    isNamed = file.number < 0;
    if (isNamed)
      file.number = open(name.c_str(), flags | O_CREAT | O_EXCL, mode);
  }
  ~Draft() { unlink(name.c_str()); }

  /// Sets `errno` if it fails.
  bool publishAs(const fs::path &target) const {
    return (isNamed ||
            !linkat(AT_FDCWD, concat(openFiles, "/", file.number).c_str(),
                    AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW)) &&
           !rename(name.c_str(), target.c_str());
  }

  Descriptor file{-1};

private:
  fs::path name;
  bool isNamed;
};
} // namespace

void plumb::runtime::writeFile(
    const std::string &path,
    const std::function<void(const ByteSink &)> &produce) {
  fs::path target = followLinks(path);
  if (std::optional<int> number = descriptorNamed(target))
    return writeAndClose(Descriptor(dup(*number)), path, produce);

  struct stat old;
  bool exists = stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode))
    return writeAndClose(Descriptor(open(target.c_str(), O_WRONLY | O_CLOEXEC)),
                         path, produce);
  // Renaming would replace even a read-only file.
  if (exists && access(target.c_str(), W_OK))
    throw systemError("write", path);

  Draft draft(target.parent_path());
  if (draft.file.number < 0)
    throw systemError("write", path);
  // Some file systems have no modes to keep, and refuse.
  if (exists)
    fchmod(draft.file.number, old.st_mode & 0777);
  writeAndClose(Descriptor(dup(draft.file.number)), path, produce);
  if (!draft.publishAs(target))
    throw systemError("write", path);
}

void plumb::runtime::writeFile(const std::string &path,
                               std::string_view contents) {
  writeFile(path, [&](const ByteSink &sink) { sink(asBytes(contents)); });
}

// Writing a file either succeeds or leaves no trace.

#include "plumb/Runtime/File.h"
#include "TestSupport.h"

#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

using namespace plumb::runtime;
using namespace plumb::runtime::test;
namespace fs = std::filesystem;

namespace {
struct FileTest : FolderTest {
  std::string path = pathOf("file");
};
} // namespace

TEST_F(FileTest, FailureKeepsTheOldFile) {
  writeFile(path, "old");
  EXPECT_TRUE(refuses("halfway", [&] {
    writeFile(path, [](const ByteSink &sink) {
      sink(asBytes("new"));
      throw Error::input("halfway");
    });
  }));
  EXPECT_EQ(contentsOf(path), "old");
  EXPECT_EQ(numFiles(), 1);
}

TEST_F(FileTest, ASignalLeavesNoFile) {
  auto writeAndDie = [&] {
    writeFile(path, [](const ByteSink &sink) {
      sink(asBytes("half"));
      raise(SIGKILL);
    });
  };
  EXPECT_EXIT(writeAndDie(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(numFiles(), 0);
}

TEST_F(FileTest, KeepsPermissions) {
  writeFile(path, "old");
  fs::permissions(path, fs::perms::owner_all);
  writeFile(path, "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
}

TEST_F(FileTest, WritesThroughLinks) {
  fs::create_symlink("target", path);
  writeFile(path, "new");
  EXPECT_TRUE(fs::is_symlink(path));
  EXPECT_EQ(contentsOf(pathOf("target")), "new");

  fs::create_symlink("loop", pathOf("loop"));
  EXPECT_TRUE(
      refuses("symbolic links", [&] { writeFile(pathOf("loop"), ""); }));
}

TEST_F(FileTest, WritesIntoAPipe) {
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  int reader = open(path.c_str(), O_RDONLY | O_NONBLOCK);
  writeFile(path, "abc");
  char received[8] = {};
  EXPECT_EQ(read(reader, received, 7), 3);
  EXPECT_STREQ(received, "abc");
  EXPECT_TRUE(fs::is_fifo(path));
  close(reader);
  EXPECT_TRUE(refuses("not a regular file", [&] { Mapping::ofFile(path); }));
}

TEST_F(FileTest, AppendsToAnOpenDescriptor) {
  writeFile(path, "first ");
  int file = open(path.c_str(), O_WRONLY | O_APPEND);
  writeFile(concat("/dev/fd/", file), "second");
  close(file);
  EXPECT_EQ(contentsOf(path), "first second");
  EXPECT_TRUE(isStandardOutput("/dev/stdout"));
  EXPECT_FALSE(isStandardOutput(path));
}

TEST_F(FileTest, NamesTheFileAndTheCause) {
  EXPECT_TRUE(refuses("/no/file': No such file",
                      [&] { writeFile(pathOf("no/file"), ""); }));
  EXPECT_TRUE(refuses("Is a directory", [&] { writeFile(folder, ""); }));
  EXPECT_TRUE(refuses("/file': No such file", [&] { Mapping::ofFile(path); }));
  EXPECT_EQ(numFiles(), 0);
}

// The artifact format keeps everything, and notices any damage.

#include "TestSupport.h"
#include "plumb/Runtime/File.h"
#include "plumb/Runtime/Machine.h"

#include <cstring>
#include <fstream>

#define XXH_INLINE_ALL
#include <xxhash.h>

using namespace plumb::runtime;
using namespace plumb::runtime::test;
using namespace std::string_literals;

namespace {
struct ArtifactTest : FolderTest {
  ArtifactTest() {
    writeArtifact(path, metadata, asBytes("code"),
                  {10, {{6, asBytes("xyz")}, {1, asBytes("ab")}}});
  }

  /// Changes one word of the header, and makes its checksum agree.
  void forgeHeader(size_t word, uint64_t value) {
    std::string file = contentsOf(path);
    std::memcpy(&file[8 * word], &value, 8);
    uint64_t checksum = XXH3_64bits(file.data(), 56);
    std::memcpy(&file[56], &checksum, 8);
    writeFile(path, file);
  }

  testing::AssertionResult isRefused(std::string_view text) {
    return refuses(text, [&] { Model::load(path); });
  }

  testing::AssertionResult isRefusedAfterWriting(std::string_view text) {
    writeArtifact(path, metadata, asBytes("code"), {});
    EXPECT_EQ(readMetadata(path), metadata);
    return isRefused(text);
  }

  std::string path = pathOf("model.plumb");
  Metadata metadata{
      .architecture = std::string(hostArchitecture()),
      .signature = {{{"not \xff UTF-8", ElementType::BF16, {"b\xfe", 3, ""}}},
                    {{"\"größe\"\n", ElementType::Bool, {}}}},
      .launches = {{"k", "map", {"\x80", "node"}, int64_t(1) << 40}}};
};
} // namespace

TEST_F(ArtifactTest, RoundTrips) {
  Artifact artifact = Artifact::read(path);
  EXPECT_EQ(artifact.metadata(), metadata);
  EXPECT_EQ(asText(artifact.code()), "code");
  EXPECT_EQ(asText(artifact.weights()), "\0ab\0\0\0xyz\0"s);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(artifact.weights().data()) % 4096, 0);
  EXPECT_TRUE(isArtifact(path));
}

TEST_F(ArtifactTest, SavesOverItsOwnFile) {
  std::string before = contentsOf(path);
  Artifact artifact = Artifact::read(path);
  artifact.save(path);
  EXPECT_EQ(contentsOf(path), before);
  writeFile(path, "replaced");
  EXPECT_EQ(asText(artifact.code()), "code");
}

TEST_F(ArtifactTest, GathersWeights) {
  Weights weights{5, {{3, asBytes("z")}, {0, asBytes("ab")}, {1, {}}}};
  EXPECT_EQ(asText(weights.gather().bytes()), "ab\0z\0"s);
  weights.pieces.push_back({1, asBytes("q")});
  EXPECT_TRUE(
      fails(ErrorKind::Internal, "overlaps", [&] { weights.gather(); }));
}

TEST_F(ArtifactTest, NoticesDamageToAnyByte) {
  std::string original = contentsOf(path);
  std::fstream file(path);
  for (size_t i = 0; i < original.size(); ++i) {
    file.seekp(i).put(char(original[i] ^ 1)).flush();
    ASSERT_TRUE(isRefused(i < 8 ? "not a Plumb artifact" : "is damaged")) << i;
    file.seekp(i).put(original[i]).flush();
  }
}

TEST_F(ArtifactTest, NoticesAWrongLength) {
  std::string original = contentsOf(path);
  for (size_t size : {size_t(8), size_t(64), original.size() - 1}) {
    writeFile(path, original.substr(0, size));
    EXPECT_TRUE(isRefused("is cut short"));
  }
  writeFile(path, original + "x");
  EXPECT_TRUE(isRefused("is damaged"));
  writeFile(path, "");
  EXPECT_TRUE(isRefused("not a Plumb artifact"));
  EXPECT_FALSE(isArtifact(path));
}

TEST_F(ArtifactTest, RefusesANewerFormat) {
  forgeHeader(1, 2);
  EXPECT_TRUE(isRefused("too new: it has format version 2"));
}

TEST_F(ArtifactTest, RefusesSizesThatWouldOverflow) {
  forgeHeader(2, ~uint64_t(0));
  EXPECT_TRUE(isRefused("impossible sizes"));
}

TEST_F(ArtifactTest, RefusesANewerHost) {
  ++metadata.hostVersion;
  EXPECT_TRUE(isRefusedAfterWriting("too new: it needs host version"));
}

TEST_F(ArtifactTest, RefusesAnotherTarget) {
  metadata.target = "abacus";
  EXPECT_TRUE(isRefusedAfterWriting("the target 'abacus'"));
}

TEST_F(ArtifactTest, RefusesAnotherArchitecture) {
  metadata.architecture = "riscv64";
  EXPECT_TRUE(isRefusedAfterWriting("is for riscv64, but this machine is"));
}

TEST_F(ArtifactTest, NeedsEachOfItsFeatures) {
  for (auto [name, present] : hostFeatures()) {
    metadata.features = {std::string(name)};
    if (present)
      EXPECT_NO_THROW(requireRunnable(metadata));
    else
      EXPECT_TRUE(isRefusedAfterWriting(concat("lacks (", name, ")")));
  }
  metadata.features = {"avx4096"};
  EXPECT_TRUE(isRefusedAfterWriting("'avx4096', which this runtime does not"));
}

TEST(MetadataTest, RefusesOtherJSON) {
  for (const char *text : {"", "[]", "{}", R"({"host_version": "1"})"})
    EXPECT_TRUE(refuses("invalid metadata", [&] { parseMetadata(text); }));
}

TEST(MetadataTest, RefusesOddValues) {
  std::string whole = toJSON({.signature = {{{"x", ElementType::F32, {7}}}}});
  std::string deep = std::string(1 << 20, '[') + std::string(1 << 20, ']');
  for (const std::string &dims : {"[1e300]"s, "[-1]"s, "[[256]]"s, "[[1e300]]"s,
                                  R"([], "container": )" + deep}) {
    std::string text = whole;
    text.replace(text.find("[7]"), 3, dims);
    EXPECT_TRUE(refuses("invalid metadata", [&] { parseMetadata(text); }));
  }
}

// An input is an artifact, or the metadata of one. Its code is never run.

#include "Harness.h"

#include "plumb/Runtime/Artifact.h"

#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

using namespace plumb;
using namespace plumb::runtime;

/// Gives `file` the checksums that no mutation would hit upon, by the layout in
/// docs/runtime.md.
static std::string seal(std::string_view file) {
  enum { MetadataSize = 2, MetadataSum = 5, BodySum, HeaderSum, NumFields };
  uint64_t header[NumFields];
  std::string sealed(file);
  if (file.size() < sizeof(header))
    return sealed;
  std::memcpy(header, file.data(), sizeof(header));
  std::string_view rest = file.substr(sizeof(header));
  std::string_view json = rest.substr(0, header[MetadataSize]);
  rest.remove_prefix(json.size());
  header[MetadataSum] = XXH3_64bits(json.data(), json.size());
  header[BodySum] = XXH3_64bits(rest.data(), rest.size());
  header[HeaderSum] = XXH3_64bits(header, HeaderSum * sizeof(uint64_t));
  std::memcpy(sealed.data(), header, sizeof(header));
  return sealed;
}

static void checkRoundTrip(const Artifact &artifact) {
  std::string path = fuzz::writeScratch("copy.plumb", "");
  artifact.save(path);
  Artifact copy = Artifact::read(path);
  fuzz::expect(readMetadata(path) == artifact.metadata() &&
                   asText(copy.code()) == asText(artifact.code()) &&
                   asText(copy.weights()) == asText(artifact.weights()),
               "a saved artifact is read back as it was");
}

bool fuzz::fuzzOne(std::string_view input) {
  std::optional<Artifact> artifact;
  auto read = [&](std::string_view file) {
    return runtimeAccepts(
        [&] { artifact = Artifact::read(writeScratch("input.plumb", file)); });
  };
  if (input.starts_with('{'))
    runtimeAccepts(
        [&] { artifact.emplace(parseMetadata(input), Bytes(), Buffer(0)); });
  else if (!read(input))
    read(seal(input));
  if (artifact)
    checkRoundTrip(*artifact);
  return artifact.has_value();
}

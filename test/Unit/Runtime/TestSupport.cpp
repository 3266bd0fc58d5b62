// Aids to the runtime's tests.

#include "TestSupport.h"
#include "plumb/Runtime/File.h"
#include "plumb/Runtime/Machine.h"

#include <atomic>
#include <filesystem>

using namespace plumb::runtime;
namespace fs = std::filesystem;

static std::atomic<size_t> allocations = 0;

// Weak, so that the versions in a sanitizer's runtime take their place.
[[gnu::weak]] void *operator new(size_t size) {
  ++allocations;
  if (void *block = std::malloc(size))
    return block;
  throw std::bad_alloc();
}
[[gnu::weak]] void operator delete(void *block) noexcept { std::free(block); }
[[gnu::weak]] void operator delete(void *block, size_t) noexcept {
  std::free(block);
}

size_t test::allocationCount() { return allocations; }

Artifact test::makeArtifact(const Signature &signature, PlumbEntry entry,
                            Buffer weights) {
  struct {
#ifdef __x86_64__
    // jmp *2(%rip)
    uint8_t instructions[8] = {0xff, 0x25, 2, 0, 0, 0};
#else
    // ldr x16, .+8; br x16
    uint32_t instructions[2] = {0x58000050, 0xd61f0200};
#endif
    PlumbEntry target;
  } code{.target = entry};
  Metadata metadata{.architecture = std::string(hostArchitecture()),
                    .signature = signature,
                    .launches = {{"scale", "map", {"times_two"}, 3},
                                 {"add", "map", {"plus_b"}, 3}}};
  return {metadata, std::as_bytes(std::span(&code, 1)), std::move(weights)};
}

namespace {
struct Operands {
  const float *a, *b, *factor;
  float *scaled, *sum;
};
} // namespace

static void scale(const void *arguments, int64_t begin, int64_t end, void *) {
  const auto &operands = *static_cast<const Operands *>(arguments);
  for (int64_t i = begin; i < end; ++i)
    operands.scaled[i] = operands.a[i] * *operands.factor;
}

static void add(const void *arguments, int64_t begin, int64_t end, void *) {
  const auto &operands = *static_cast<const Operands *>(arguments);
  for (int64_t i = begin; i < end; ++i)
    operands.sum[i] = operands.scaled[i] + operands.b[i];
}

static int32_t scaledSum(PlumbHost *host, const void *weights,
                         const PlumbBuffer *inputs, PlumbBuffer *results) {
  int64_t count = inputs[0].shape[0];
  if (count == 7) {
    host->fail(host, "'plus_b': unlucky");
    return 1;
  }
  Operands operands{static_cast<const float *>(inputs[0].data),
                    static_cast<const float *>(inputs[1].data),
                    static_cast<const float *>(weights)};
  auto allocate = [&](int64_t slot) {
    return static_cast<float *>(host->allocate(host, slot, count * 4));
  };
  if (!(operands.scaled = allocate(PLUMB_SLOT_ARENA)) ||
      !(operands.sum = allocate(0)))
    return 1;
  host->parallelFor(host, scale, &operands, count, 0);
  host->parallelFor(host, add, &operands, count, 1);
  results[0].data = operands.sum;
  results[0].shape[0] = count;
  return 0;
}

Artifact test::makeScaledSum() {
  auto vector = [](const char *name) {
    return TensorSpec{name, ElementType::F32, {"n"}};
  };
  return makeArtifact({{vector("a"), vector("b")}, {vector("sum")}}, scaledSum,
                      makeVector({2}).storage);
}

Tensor test::makeVector(std::initializer_list<float> values) {
  return makeTensor(ElementType::F32, {int64_t(values.size())}, values);
}

std::vector<float> test::floatsOf(const TensorView &tensor) {
  const auto *data = static_cast<const float *>(tensor.data);
  return {data, data + tensor.numElements()};
}

testing::AssertionResult test::fails(ErrorKind kind, std::string_view text,
                                     const std::function<void()> &action) {
  try {
    action();
  } catch (const Error &error) {
    std::string_view message = error.what();
    bool matches = error.kind() == kind && message.find(text) != message.npos;
    return testing::AssertionResult(matches)
           << "status " << error.exitStatus() << ": " << message;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

std::string test::contentsOf(const std::string &path) {
  return std::string(asText(Mapping::ofFile(path).bytes()));
}

test::FolderTest::FolderTest() : folder(testing::TempDir() + "plumb-XXXXXX") {
  if (!mkdtemp(folder.data()))
    throw Error::internal("cannot create ", folder);
}

test::FolderTest::~FolderTest() { fs::remove_all(folder); }

std::string test::FolderTest::pathOf(std::string_view name) const {
  return concat(folder, "/", name);
}

size_t test::FolderTest::numFiles() const {
  return std::distance(fs::directory_iterator(folder), {});
}

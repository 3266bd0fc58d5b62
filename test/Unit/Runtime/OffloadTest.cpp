// What goes to a device and back, and in which order, on a device that is
// simulated.

#include "../../../lib/Runtime/Device/Offload.h"
#include "TestSupport.h"

#include <cstring>
#include <gmock/gmock.h>

using namespace plumb::runtime;
using namespace plumb::runtime::test;
using testing::ElementsAre;
using testing::IsEmpty;

namespace {
struct Counts {
  int copies = 0, dispatches = 0, recordings = 0, runs = 0;
  bool operator==(const Counts &) const = default;
};

/// Each kernel adds 1 to the first `groups` bytes of its operand.
struct FakeDevice : Device {
  struct Memory : DeviceMemory {
    std::vector<std::byte> bytes;
  };
  struct Replay : Recording {
    Replay(FakeDevice &device, const Batch &batch)
        : device(device), batch(batch) {}
    void run() override {
      if (device.isLost)
        throw device.lost("unplugged");
      ++device.counts.runs;
      for (const Command &command : batch.commands)
        device.execute(batch, command);
    }
    FakeDevice &device;
    const Batch &batch;
  };

  std::optional<std::string> findLack(const DeviceKernel &k) const override {
    return k.features.empty() ? std::nullopt : std::optional(k.features[0]);
  }
  void load(const DeviceProgram &) override {}
  std::unique_ptr<DeviceMemory> allocate(DeviceMemory::Kind,
                                         size_t bytes) override {
    EXPECT_NE(bytes, 0);
    if (bytes > 4 << 20)
      throw outOfMemory(bytes);
    auto memory = std::make_unique<Memory>();
    memory->bytes.resize(memory->size = bytes);
    memory->data = memory->bytes.data();
    memory->address = uintptr_t(memory->data);
    return memory;
  }
  std::unique_ptr<Recording> record(const Batch &batch) override {
    ++counts.recordings;
    return std::make_unique<Replay>(*this, batch);
  }
  void execute(const Batch &batch, const Command &command) {
    ++(command.kernel ? counts.dispatches : counts.copies);
    if (!command.kernel) {
      std::memcpy(command.to.data(), command.from.data(), command.bytes);
      return;
    }
    std::span<const uint64_t> words = batch.getArguments(command);
    for (uint32_t i = 0; i < command.groups; ++i)
      ((uint8_t *)words[1])[i] = ((uint8_t *)words[0])[i] + 1;
  }

  Counts counts;
  bool isLost = false;
};

struct OffloadTest : testing::Test {
  enum Launches : uint8_t { Whole, Part };
  using Four = std::array<uint8_t, 4>;

  OffloadTest() { open(); }

  void open(std::vector<std::string> features = {}) {
    offload.reset();
    std::string code;
    DeviceProgram{{""},
                  {{.name = "whole", .buffers = 2, .features = features},
                   {.name = "part", .buffers = 2, .updatesResult = true}}}
        .appendTo(code);
    Buffer weights(4);
    std::memset(weights.data(), 7, 4);
    artifact.emplace(Metadata{.launches = {{"whole", "", {"add"}}, {"part"}}},
                     asBytes(code), std::move(weights));
    auto owned = std::make_unique<FakeDevice>();
    device = owned.get();
    device->name = "fake";
    offload.emplace(*artifact, OpenDevice{nullptr, std::move(owned)});
    begin();
  }
  void begin() {
    device->counts = {};
    TensorView view{ElementType::U8, {}, input.data()};
    offload->begin({&view, 1});
    offload->addBlock(PLUMB_SLOT_ARENA, std::as_bytes(std::span(inner)));
    offload->addBlock(0, std::as_bytes(std::span(result)));
  }
  void enqueue(const void *from, void *to, Launches launch = Whole,
               uint64_t groups = 4, uint64_t span = 4) {
    uint64_t words[] = {groups, span, uintptr_t(from), uintptr_t(to), 4, 4};
    offload->enqueue(words, launch);
  }
  void access(void *tensor, bool writes) {
    offload->access({&tensor, 1}, !writes);
  }
  void finish() {
    PlumbBuffer buffer{result.data()};
    offload->finish({&buffer, 1});
  }
  void runChain() {
    enqueue(&input, &inner);
    enqueue(&inner, &result);
    finish();
  }

  std::optional<Artifact> artifact;
  std::optional<Offload> offload;
  FakeDevice *device = nullptr;
  Four input{1, 2, 3, 4}, inner{}, result{};
};
} // namespace

TEST_F(OffloadTest, ReplaysOneBatchWithNoCopyBetweenKernels) {
  runChain();
  EXPECT_EQ(result, (Four{3, 4, 5, 6}));
  EXPECT_EQ(device->counts, (Counts{2, 2, 1, 1}));

  input[0] = 10;
  size_t before = allocationCount();
  begin();
  runChain();
  EXPECT_EQ(allocationCount(), before);
  EXPECT_EQ(result, (Four{12, 4, 5, 6}));
  EXPECT_EQ(device->counts, (Counts{2, 2, 0, 1}));
}

TEST_F(OffloadTest, UploadsWeightsOnlyAtLoad) {
  enqueue(artifact->weights().data(), &result);
  finish();
  EXPECT_EQ(result, (Four{8, 8, 8, 8}));
  EXPECT_EQ(device->counts.copies, 1);
}

TEST_F(OffloadTest, CopiesOnlyWhatTheOtherSideChanged) {
  enqueue(&input, &inner);
  access(&inner, false);
  access(&inner, false);
  access(&input, false);
  EXPECT_EQ(inner, (Four{2, 3, 4, 5}));
  enqueue(&inner, &result);
  offload->flush();
  EXPECT_EQ(device->counts.copies, 2);

  access(&inner, true);
  inner[3] = 50;
  enqueue(&inner, &result);
  finish();
  EXPECT_EQ(result, (Four{3, 4, 5, 51}));
  EXPECT_EQ(device->counts.copies, 4);
}

TEST_F(OffloadTest, KeepsWhatAKernelDoesNotWrite) {
  access(&result, true);
  result = {9, 9, 9, 9};
  enqueue(&input, &result, Part, 2);
  finish();
  EXPECT_EQ(result, (Four{2, 3, 9, 9}));
}

TEST_F(OffloadTest, FetchesResultsWithAFinalCheck) {
  enqueue(&input, &inner);
  enqueue(&input, &result);
  access(&inner, false);
  finish();
  EXPECT_EQ(result, (Four{2, 3, 4, 5}));
  EXPECT_EQ(device->counts.runs, 1);
}

TEST_F(OffloadTest, DoesNothingForAnEmptyResult) {
  enqueue(&input, &result, Whole, 0);
  finish();
  EXPECT_EQ(device->counts, Counts());
}

TEST_F(OffloadTest, ExplainsWhatTheDeviceCannotDo) {
  EXPECT_TRUE(refuses("'add' counts to 4294967296", [&] {
    enqueue(&input, &result, Whole, 1, uint64_t(1) << 32);
  }));
  Buffer large(5 << 20);
  EXPECT_TRUE(refuses("'fake' has no room for a block of 5242880 bytes", [&] {
    offload->addBlock(PLUMB_SLOT_ARENA, large.bytes());
  }));
  begin();
  runChain();
  EXPECT_EQ(result, (Four{3, 4, 5, 6}));

  device->isLost = true;
  begin();
  EXPECT_TRUE(refuses("'fake' was lost (unplugged)", [&] { runChain(); }));
  EXPECT_TRUE(refuses("'add' needs wings, which the device 'fake' lacks",
                      [&] { open({"wings"}); }));
}

TEST(BatchTest, OrdersOnlyCommandsThatShareATensorAndWriteIt) {
  DeviceKernel kernel{.buffers = 2};
  // Each pair is an operand and a result.
  Batch batch{.words = {1, 2, 1, 3, 2, 4, 3, 2, 5, 4, 5, 1}};
  for (size_t word = 0; word < batch.words.size(); word += 2)
    batch.commands.push_back({&kernel, 1, word});
  EXPECT_THAT(batch.findPredecessors(),
              ElementsAre(IsEmpty(), IsEmpty(), ElementsAre(0),
                          ElementsAre(0, 1, 2), ElementsAre(2),
                          ElementsAre(0, 1)));
}

TEST(DeviceProgramTest, RefusesOtherBytes) {
  using namespace std::string_view_literals;
  for (std::string_view code : {""sv, "12345678"sv, "\xff\1\0\0\0\0\0\0\0"sv})
    EXPECT_TRUE(refuses("kernels are invalid",
                        [&] { DeviceProgram::readFrom(asBytes(code)); }));
}

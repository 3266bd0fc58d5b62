// A model checks its inputs, and gives generated code what Host.h promises.

#include "TestSupport.h"
#include "plumb/Runtime/Bench.h"

#include <thread>

using namespace plumb::runtime;
using namespace plumb::runtime::test;
using Floats = std::vector<float>;

namespace {
struct ModelTest : FolderTest {
  testing::AssertionResult refusesAsB(TensorView input, std::string_view text,
                                      ErrorKind kind = ErrorKind::Input) {
    inputs[1] = input;
    return fails(kind, text, [&] { model.run(inputs); });
  }

  Model model{makeScaledSum(), 2};
  Tensor a = makeVector({1, 2, 3}), b = makeVector({10, 20, 30});
  std::vector<TensorView> inputs{a.view(), b.view()};
  Floats expected{12, 24, 36};
};
} // namespace

TEST_F(ModelTest, RunsFromMemoryAndFromAFile) {
  std::vector<Tensor> results = model.run(inputs);
  EXPECT_EQ(toString(results[0].type, results[0].shape), "f32[3]");
  EXPECT_EQ(floatsOf(results[0].view()), expected);
  model.save(pathOf("m"));
  EXPECT_EQ(floatsOf(Model::load(pathOf("m")).run(inputs)[0].view()), expected);
}

TEST_F(ModelTest, ArrangesInputsByName) {
  std::vector<NamedView> named{{"b", b.view()}};
  auto arrange = [&] { return model.arrange(named); };
  EXPECT_TRUE(refuses(
      "'a' (f32[n]) is missing; the model's inputs are: 'a', 'b'", arrange));
  named.push_back({"a", a.view()});
  EXPECT_EQ(floatsOf(model.run(arrange())[0].view()), expected);
  named.push_back({"c", a.view()});
  EXPECT_TRUE(refuses("no input 'c'; its inputs are: 'a', 'b'", arrange));
}

TEST_F(ModelTest, ChecksInputs) {
  using enum ElementType;
  const std::byte *data = b.storage.data();
  int64_t matrix[] = {3, 1}, shorter[] = {2}, negative[] = {-1};
  EXPECT_TRUE(
      refusesAsB({I32, b.shape, data},
                 "'b' must be f32[n], but is i32[3]: the element type"));
  EXPECT_TRUE(refusesAsB({F32, matrix, data}, "the rank is 2 instead of 1"));
  EXPECT_TRUE(refusesAsB({F32, shorter, data},
                         "'n' is 3 at axis 0 of 'a', but 2 at axis 0 of 'b'"));
  EXPECT_TRUE(refusesAsB({F32, negative, data}, "negative or too large"));
  EXPECT_TRUE(refusesAsB({F32, b.shape, nullptr}, "no data", ErrorKind::Usage));
  EXPECT_TRUE(
      refusesAsB({F32, b.shape, data + 1}, "aligned", ErrorKind::Usage));
  EXPECT_TRUE(fails(ErrorKind::Usage, "got 0 inputs", [&] { model.run({}); }));
}

TEST_F(ModelTest, ChecksFixedExtentsAndBooleans) {
  Model masked(makeArtifact({{{"mask", ElementType::Bool, {"", "", 2}}}, {}},
                            [](auto...) { return 0; }));
  auto run = [&](std::vector<int64_t> shape, uint8_t last) {
    uint8_t data[] = {0, 1, 1, last};
    TensorView mask[] = {{ElementType::Bool, shape, data}};
    masked.run(mask);
  };
  EXPECT_NO_THROW(run({1, 2, 2}, 1));
  EXPECT_TRUE(refuses("axis 2 is 1 instead of 2", [&] { run({2, 2, 1}, 1); }));
  EXPECT_TRUE(refuses("neither 0 nor 1", [&] { run({1, 2, 2}, 2); }));
}

TEST_F(ModelTest, AFailureGivesTheOpenExtents) {
  Tensor seven = makeVector({1, 2, 3, 4, 5, 6, 7});
  TensorView unlucky[] = {seven.view(), seven.view()};
  EXPECT_TRUE(
      refuses("'plus_b': unlucky (with n = 7)", [&] { model.run(unlucky); }));
  EXPECT_EQ(floatsOf(model.run(inputs)[0].view()), expected);
}

TEST_F(ModelTest, AllocatesNothingForTheCallersBuffers) {
  Floats sum(3);
  int64_t extent = 0;
  ResultBuffer results[] = {{sum.data(), 12, &extent}};
  model.run(inputs, results);
  size_t before = allocationCount();
  model.run(inputs, results);
  EXPECT_EQ(allocationCount(), before);
  EXPECT_EQ(sum, expected);
  EXPECT_EQ(extent, 3);

  results[0].capacity = 11;
  EXPECT_TRUE(fails(ErrorKind::Usage, "'sum' needs 12 bytes",
                    [&] { model.run(inputs, results); }));
}

TEST_F(ModelTest, EmptyTensorsNeedNoMemory) {
  int64_t zero[] = {0}, extent = -1;
  TensorView empty[] = {{ElementType::F32, zero}, {ElementType::F32, zero}};
  ResultBuffer results[] = {{nullptr, 0, &extent}};
  model.run(empty, results);
  EXPECT_EQ(extent, 0);
}

TEST_F(ModelTest, KeepsItsArenaAndGrowsIt) {
  static void *arena;
  static int64_t bytes;
  Model hungry(makeArtifact({},
                            [](PlumbHost *host, const void *,
                               const PlumbBuffer *, PlumbBuffer *) -> int32_t {
                              arena =
                                  host->allocate(host, PLUMB_SLOT_ARENA, bytes);
                              return !arena;
                            }));
  auto arenaFor = [&](int64_t size) {
    bytes = size;
    hungry.run({});
    return reinterpret_cast<uintptr_t>(arena);
  };
  EXPECT_EQ(arenaFor(0) % PLUMB_BUFFER_ALIGNMENT, 0);
  uintptr_t large = arenaFor(3 << 20);
  EXPECT_EQ(arenaFor(100), large);
  EXPECT_TRUE(refuses("out of memory", [&] { arenaFor(int64_t(1) << 62); }));
  EXPECT_NE(arenaFor(100), 0);
}

TEST_F(ModelTest, CopiesAResultThatIsAnInput) {
  auto identity = [](PlumbHost *, const void *, const PlumbBuffer *in,
                     PlumbBuffer *out) {
    out[0].data = in[1].data;
    out[0].shape[0] = in[1].shape[0];
    return 0;
  };
  Model second(makeArtifact(model.signature(), identity));
  std::vector<Tensor> results = second.run(inputs);
  EXPECT_NE(results[0].storage.data(), b.storage.data());
  EXPECT_EQ(floatsOf(results[0].view()), floatsOf(b.view()));
}

TEST_F(ModelTest, ASilentFailureIsInternal) {
  Model silent(makeArtifact({}, [](auto...) { return 3; }));
  EXPECT_TRUE(fails(ErrorKind::Internal, "status 3", [&] { silent.run({}); }));
}

TEST_F(ModelTest, ServesManyThreads) {
  std::vector<std::jthread> callers;
  for (int i = 0; i < 4; ++i)
    callers.emplace_back([&, value = float(i)] {
      Tensor own = makeVector({value, value, value});
      TensorView pair[] = {own.view(), own.view()};
      for (int run = 0; run < 2000; ++run)
        ASSERT_EQ(floatsOf(model.run(pair)[0].view()), Floats(3, 3 * value));
    });
}

TEST_F(ModelTest, BenchProfilesOneRun) {
  Profile profile;
  BenchOptions options{.warmUpTime = {}, .runs = 3, .time = {}};
  EXPECT_EQ(bench(model, inputs, options, &profile).runs, 3);
  ASSERT_EQ(profile.launches.size(), 2);
  EXPECT_EQ(profile.launches[1].calls, 1);
  ASSERT_EQ(profile.events.size(), 2);
  EXPECT_EQ(profile.events[1].launch, 1);
  EXPECT_GE(profile.events[1].start,
            profile.events[0].start + profile.events[0].time);
}

TEST(SampleInputsTest, AreSeededAndInRange) {
  for (int i = 0; i < numElementTypes; ++i) {
    auto type = static_cast<ElementType>(i);
    Signature signature{{{"x", type, {"batch", 500}}}};
    auto first = makeSampleInputs(signature),
         again = makeSampleInputs(signature);
    TensorView sample = first[0].tensor.view();
    EXPECT_EQ(asText(sample.bytes()), asText(again[0].tensor.view().bytes()));
    ASSERT_EQ(sample.numElements(), 500);
    double sum = 0;
    for (size_t j = 0; j < 500; ++j) {
      double value = sample.valueAt(j);
      ASSERT_TRUE(value <= 1 && (isFloat(type) ? value > 0 : value >= 0));
      sum += value;
    }
    EXPECT_NEAR(sum, 250, isNarrow(type) ? 100 : 50) << toString(type);
  }
}

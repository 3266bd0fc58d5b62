// The parts of the ONNX importer's API that plumb-translate does not reach.

#include "plumb/Dialect/Plumb/IR/PlumbOps.h"
#include "plumb/Import/ONNX/Import.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/MemoryBuffer.h"

#include "gmock/gmock.h"

using namespace mlir;
using namespace plumb;
using testing::HasSubstr;

namespace {
struct ONNXTest : testing::Test {
  OwningOpRef<ModuleOp> importGraph(const std::string &graph) {
    std::string text = R"(<ir_version: 10, opset_import: ["" : 18]>)" + graph;
    return importONNX({text, /*isText=*/true}, &context, options);
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  ImportOptions options;
  std::string errors;
  ScopedDiagnosticHandler handler{
      &context, [this](Diagnostic &error) { errors += error.str(); }};
};
} // namespace

static Block &getBody(ModuleOp module) {
  return module.lookupSymbol<func::FuncOp>("main").front();
}

TEST_F(ONNXTest, ReadsAFile) {
  auto module =
      importONNX(PLUMB_DOCS "/examples/digits/digits.onnx", &context, options);
  ASSERT_TRUE(module) << errors;
  EXPECT_TRUE(succeeded(verify(*module)));
}

TEST_F(ONNXTest, NamesAMissingFile) {
  EXPECT_FALSE(importONNX("absent.onnx", &context, options));
  EXPECT_THAT(errors, HasSubstr("cannot read the model 'absent.onnx'"));
}

TEST_F(ONNXTest, BindsATensorOfTheInputsType) {
  const char *graph = "g (int8[n] x) => (int8 y) { y = Neg(x) }";
  options.bindings["x"] = BoundTensor{"int8", {2}, "\x01\xfe"};
  auto module = importGraph(graph);
  ASSERT_TRUE(module) << errors;
  EXPECT_EQ(getKnownExtents(getBody(*module).back().getOperand(0)),
            Shape({-1, 2}));

  options.bindings["x"] = BoundTensor{"uint8", {2}, "\x01\xfe"};
  EXPECT_FALSE(importGraph(graph));
  EXPECT_THAT(errors, HasSubstr("must be int8, but is uint8"));
}

TEST_F(ONNXTest, SortsALongChainThatIsListedBackward) {
  constexpr int kLength = 50000;
  std::string graph =
      llvm::formatv("g (float[2] t0) => (float t{0}) {{", kLength);
  for (int i = kLength; i > 0; --i)
    graph += llvm::formatv("t{0} = Neg(t{1})\n", i, i - 1);
  auto module = importGraph(graph + "}");
  ASSERT_TRUE(module) << errors;
  EXPECT_EQ(llvm::range_size(getBody(*module).getOps<NegOp>()), kLength);
}

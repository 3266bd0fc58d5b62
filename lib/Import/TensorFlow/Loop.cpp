// Builds a loop so that as much as possible stays known at compile time.

#include "ControlFlow.h"

#include "plumb/Import/Control.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace plumb::tf_import {

namespace {
class LoopBuilder {
public:
  LoopBuilder(ModelState &model, const Loop &loop) : model(model), loop(loop) {}

  Data build();

private:
  bool probe(function_ref<void()> import);
  std::optional<bool> probeCondition(bool afterStep);
  Data advance(Data values, ArrayRef<size_t> indices) const;
  Data bind(ArrayRef<Tensor> carried) const;
  void dropChanging(ArrayRef<Tensor> carried);
  Tensors getCarried(ArrayRef<Datum> values) const;

  ModelState &model;
  const Loop &loop;
  /// The shapes and counts that no step has been seen to change.
  Indices steady;
};
} // namespace

static std::optional<Shape> findExtents(const Datum &datum) {
  const auto *tensor = std::get_if<Tensor>(&datum);
  if (!tensor || !*tensor || tensor->isList() ||
      !isIndexType(tensor->element()) || tensor->rank() > 1)
    return std::nullopt;
  return getKnownExtents(Value(*tensor));
}

/// Probes do not nest, since each level would multiply the time.
bool LoopBuilder::probe(function_ref<void()> import) {
  if (model.isProbing)
    return false;
  llvm::SaveAndRestore probing(model.isProbing, true);
  return tryAndDiscard(model.builder, import);
}

std::optional<bool> LoopBuilder::probeCondition(bool afterStep) {
  std::optional<bool> truth;
  probe([&] {
    truth = getKnownTruth(
        loop.test(afterStep ? advance(loop.inits, loop.tested) : loop.inits));
  });
  return truth;
}

Data LoopBuilder::advance(Data values, ArrayRef<size_t> indices) const {
  Data next = loop.step(values, indices);
  for (auto [index, datum] : llvm::zip_equal(indices, next))
    values[index] = datum;
  return values;
}

Data LoopBuilder::bind(ArrayRef<Tensor> carried) const {
  Data values = loop.inits;
  for (auto [index, tensor] : llvm::zip_equal(loop.carried, carried))
    values[index] = tensor;
  for (size_t index : steady)
    values[index] = loop.inits[index];
  return values;
}

Tensors LoopBuilder::getCarried(ArrayRef<Datum> values) const {
  return llvm::map_to_vector<4>(loop.carried, [&](size_t index) {
    return model.toComputedTensor(values[index]);
  });
}

/// What is left in `steady` is steady by induction.
void LoopBuilder::dropChanging(ArrayRef<Tensor> carried) {
  for (size_t before = 0; !steady.empty() && steady.size() != before;) {
    before = steady.size();
    Indices kept;
    probe([&] {
      Data next = advance(bind(carried), steady);
      for (size_t index : steady)
        if (findExtents(next[index]) == findExtents(loop.inits[index]))
          kept.push_back(index);
    });
    steady = kept;
  }
}

Data LoopBuilder::build() {
  // A map over a batch of one is common, and all of its constants can fold.
  std::optional<bool> starts = probeCondition(/*afterStep=*/false);
  if (starts == false)
    return loop.inits;
  if (starts && probeCondition(/*afterStep=*/true) == false)
    return advance(loop.inits, loop.carried);

  for (size_t index : loop.carried)
    if (findExtents(loop.inits[index]))
      steady.push_back(index);
  return bind(buildWhile(
      model.builder, getCarried(loop.inits),
      [&](ArrayRef<Tensor> carried) { return loop.test(bind(carried)); },
      [&](ArrayRef<Tensor> carried) {
        dropChanging(carried);
        return getCarried(advance(bind(carried), loop.carried));
      }));
}

Data buildLoop(ModelState &model, const Loop &loop) {
  return LoopBuilder(model, loop).build();
}

} // namespace plumb::tf_import

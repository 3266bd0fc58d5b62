// Scales a convolution's weights in each run, instead of its larger input.

#include "Rewriting.h"

#include "plumb/Dialect/Plumb/Transforms/Passes.h"

namespace plumb {
#define GEN_PASS_DEF_SCALEWEIGHTS
#include "plumb/Dialect/Plumb/Transforms/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;

/// The weights have to be packed again in each run, which only pays for this
/// many pixels to each output channel.
static constexpr int64_t kMinPixelsPerChannel = 2;

static void scaleWeights(ConvOp conv) {
  auto scaled = conv.getInput().getDefiningOp<MulOp>();
  Shape shape = getShape(conv.getInput()), filter = getShape(conv.getWeight());
  Shape taps(filter.begin(), filter.end() - 2), perChannel(shape.size(), 1);
  perChannel.back() = shape.back();
  Extent spare = product(ArrayRef(getShape(conv)).drop_back()) -
                 filter.back() * kMinPixelsPerChannel;
  auto isZero = [](const Extent &pad) { return pad == 0; };
  if (!scaled || !scaled->hasOneUse() || conv.getChannelsFirst() ||
      scaled->getBlock() != conv->getBlock() || !getElementType(conv).isF32() ||
      conv.getGroups() != 1 || product(taps) != 1 || !spare.isNeverNegative() ||
      !llvm::all_of(conv.getLow(), isZero) ||
      !llvm::all_of(conv.getHigh(), isZero))
    return;

  for (unsigned side : {0, 1}) {
    Value scale = getBroadcastSource(scaled->getOperand(side));
    if (getShape(scale) != perChannel)
      continue;
    OpBuilder builder(conv);
    Location loc = scaled.getLoc();
    taps.append({shape.back(), 1});
    scale = build<BroadcastOp>(
        builder, loc, build<ReshapeOp>(builder, loc, scale, taps), filter);
    Value weights = build<MulOp>(builder, loc, conv.getWeight(), scale);
    conv.replaceAllUsesWith(
        rebuild(builder, conv, {scaled->getOperand(1 - side), weights}));
    return;
  }
}

namespace {
struct ScaleWeightsPass : plumb::impl::ScaleWeightsBase<ScaleWeightsPass> {
  void runOnOperation() override {
    rewriteKeepingChecks(getOperation(), [&] {
      for (Operation *op : getGraphOps(getOperation()))
        if (auto conv = dyn_cast<ConvOp>(op))
          scaleWeights(conv);
    });
  }
};
} // namespace

// The order of the graph passes.

#include "plumb/Dialect/Plumb/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

void plumb::buildSimplifyPipeline(OpPassManager &pm) {
  // Simplifying brings scales next to the ops that can absorb them.
  pm.addNestedPass<func::FuncOp>(createSimplify());
  pm.addNestedPass<func::FuncOp>(createKeepQuantized());
  pm.addNestedPass<func::FuncOp>(createFoldScales());
}

void plumb::buildOptimizePipeline(OpPassManager &pm) {
  buildSimplifyPipeline(pm);
  pm.addNestedPass<func::FuncOp>(createChannelsLast());
  // The layout pass sinks transposes, and leaves reshapes where they cancel.
  pm.addNestedPass<func::FuncOp>(createSimplify());
  pm.addNestedPass<func::FuncOp>(createScaleWeights());
}

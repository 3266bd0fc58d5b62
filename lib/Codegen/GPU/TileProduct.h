// Multiplies the blocks of one stage, from workgroup memory into registers.

#ifndef PLUMB_LIB_CODEGEN_GPU_TILEPRODUCT_H
#define PLUMB_LIB_CODEGEN_GPU_TILEPRODUCT_H

#include "ThreadEmitter.h"
#include "Tiling.h"

namespace plumb::codegen::simt {

class TileProduct {
public:
  /// `sum` is the contraction's reduction.
  static std::unique_ptr<TileProduct>
  create(ThreadEmitter &emitter, const Tiling &tiling, const Node *sum);
  virtual ~TileProduct() = default;

  /// This worker's sums, before the first product.
  virtual Values start() = 0;
  /// Adds this worker's share of the stage that begins at `start`.
  Values multiply(mlir::Value stages, const Extent &start, Values sums);
  /// Stores the sums in the block of this worker's slice.
  virtual void spill(const Values &sums, mlir::Value buffer) = 0;

protected:
  TileProduct(ThreadEmitter &emitter, const Tiling &tiling, const Node *sum);
  /// One grain of depth, which starts at `left` and `right` in the first row
  /// and the first column.
  virtual Values multiplyGrain(mlir::Value stages, const Extent &left,
                               const Extent &right, Values sums) = 0;

  ThreadEmitter &emitter;
  const Tiling &tiling;
  const Node *sum;
  /// This worker's place among the others.
  Extent slice, down, across;
};

} // namespace plumb::codegen::simt

#endif // PLUMB_LIB_CODEGEN_GPU_TILEPRODUCT_H

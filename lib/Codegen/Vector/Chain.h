// Kernels that run together, a band of rows at a time, so that the tensors
// between them never leave a thread's cache.
//
// Each stage is the only reader of the one before. All of their results are cut
// into the same number of slabs, such as images or attention heads, and each
// slab into units along one loop of the stage. A band is a few units of the
// last stage, and what they need of the others. For a 1x1 convolution, a 3x3
// depthwise one and another 1x1, on an image 56 pixels wide:
//
//   stage      unit    advance   cold
//   expand     pixel     112      226
//   depthwise  row         2        2
//   project    pixel     112      112
//
// A thread that has just run the band before keeps what the two share, and so
// computes only `advance` units. Otherwise it computes `cold` ones.

#ifndef PLUMB_LIB_CODEGEN_VECTOR_CHAIN_H
#define PLUMB_LIB_CODEGEN_VECTOR_CHAIN_H

#include "Generator.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"

namespace plumb::codegen {

inline constexpr llvm::StringLiteral kChainFamily = "chain";

/// A kernel with static shapes, as one of its dispatches calls it.
struct Link {
  exec::DispatchOp dispatch;
  mlir::func::FuncOp kernel;
  const Formula *formula;

  /// Whether `node` reads the result of `producer`.
  bool reads(const Node &node, const Link &producer) const;
};

struct Stage : Link {
  /// The loop that the units lie along. Those before it pick the slab.
  size_t split = 0;
  /// That loop's iterations in a slab and in a unit.
  int64_t length = 0, granule = 1;
  /// The result's elements in a slab and in a unit, except in the last stage.
  int64_t slabSize = 0, unitSize = 0;
  /// Unit u reads elements [step * u + low, step * u + high] of the slab
  /// before.
  int64_t step = 0, low = 0, high = 0;
  /// In units. `capacity` is the room for the result.
  int64_t advance = 0, cold = 0, capacity = 0;

  int64_t countUnits() const { return llvm::divideCeilSigned(length, granule); }
  /// `extent` in `slab`, where the split loop has got to `at` within it.
  Extent place(const Extent &extent, const Extent &slab,
               const Extent &at) const;
  /// The units [first, second) of `producer` that [begin, end) of this stage
  /// read. Those outside the slab are padding.
  std::pair<Extent, Extent> findNeeded(const Stage &producer,
                                       const Extent &begin,
                                       const Extent &end) const;
};

struct Chain {
  /// Nothing if the kernels cannot run in bands that fit the caches.
  static std::optional<Chain> plan(llvm::ArrayRef<Link> links,
                                   const TargetDescription &target);

  int64_t countBandsInSlab() const {
    return llvm::divideCeilSigned(stages.back().countUnits(),
                                  stages.back().advance);
  }
  int64_t countBands() const { return slabs * countBandsInSlab(); }

  int64_t slabs = 1;
  llvm::SmallVector<Stage> stages;
};

/// Writes the body of `scheduled`, whose tasks are the bands of `kernel`, and
/// returns how many there are.
mlir::FailureOr<int64_t> generateChain(mlir::func::FuncOp kernel,
                                       mlir::func::FuncOp scheduled,
                                       mlir::SymbolTable &symbols,
                                       const TargetDescription &target);

} // namespace plumb::codegen

#endif // PLUMB_LIB_CODEGEN_VECTOR_CHAIN_H

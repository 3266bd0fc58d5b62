// The generators. Each cuts its kernel into a grid of independent tiles,
// and emits one tile; the loop over tiles, and so the threads, are not its job.

#ifndef PLUMB_LIB_CODEGEN_VECTOR_GENERATOR_H
#define PLUMB_LIB_CODEGEN_VECTOR_GENERATOR_H

#include "plumb/Codegen/Emitter.h"
#include "plumb/Codegen/TargetDescription.h"

namespace plumb::codegen {

struct GridAxis {
  Extent extent;
  /// The iterations in one tile. Nothing means all of them.
  std::optional<int64_t> block;

  Extent countTiles() const {
    return block ? ceilDiv(extent, *block) : min(extent, 1);
  }
};

/// Outermost first. Tiles that follow each other in this order share data.
using Grid = llvm::SmallVector<GridAxis>;

class Generator {
public:
  virtual ~Generator() = default;

  const Grid &getGrid() const { return grid; }
  Shape countTilesByAxis() const;
  Extent countTiles() const { return product(countTilesByAxis()); }
  /// `tile` has a span, never empty, of each axis of the grid.
  virtual void emitTile(Emitter &emitter, llvm::ArrayRef<Span> tile) = 0;

protected:
  Grid grid;
};

std::unique_ptr<Generator> createMapGenerator(const Formula &formula,
                                              const TargetDescription &target);
std::unique_ptr<Generator> createRowGenerator(const Formula &formula,
                                              const TargetDescription &target);
std::unique_ptr<Generator>
createWindowGenerator(const Formula &formula, const TargetDescription &target);
std::unique_ptr<Generator>
createTransformGenerator(const Formula &formula,
                         const TargetDescription &target);
std::unique_ptr<Generator>
createContractionGenerator(const Formula &formula,
                           const TargetDescription &target);

/// The one for the formula's family.
std::unique_ptr<Generator> createGenerator(const Formula &formula,
                                           const TargetDescription &target);

/// A loop over the tiles [first, end), in the grid's order.
void emitTiles(Emitter &emitter, Generator &generator, const Extent &first,
               const Extent &end);

/// The lanes of a vector of `node`'s type.
int64_t getLanes(const Node *node, const TargetDescription &target);

/// A grid over `loops` whose tiles have about `volume` iterations, taken from
/// the innermost loops. The last loop is only cut at multiples of `step`.
Grid cutIntoTiles(llvm::ArrayRef<Loop> loops, int64_t volume, int64_t step);

/// Computes and stores the results of a block of `sums`, which has a value for
/// each of `chunks` along `across`, row after row. `locate` gives a row's
/// point.
void finishBlock(Emitter &emitter, const Formula &formula, const Values &sums,
                 const Loop &across, llvm::ArrayRef<Chunk> chunks,
                 llvm::function_ref<Point(const Extent &)> locate);

/// The guards of all loads and choices under `node`, each once.
llvm::SmallVector<Extent, 0> collectGuards(const Formula &formula,
                                           const Node *node);

} // namespace plumb::codegen

#endif // PLUMB_LIB_CODEGEN_VECTOR_GENERATOR_H

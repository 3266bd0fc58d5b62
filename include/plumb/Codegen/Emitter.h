// Writes loops, and the nodes of a formula, in `scf`, `arith` and `vector` ops.
//
// All positions are extents, whose symbols stand for SSA values. So whatever is
// known at compile time stays known: a loop of one iteration disappears, a
// guard that always holds is dropped, and an address that grows by one for each
// lane is a plain vector load.

#ifndef PLUMB_CODEGEN_EMITTER_H
#define PLUMB_CODEGEN_EMITTER_H

#include "plumb/Codegen/Formula.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace plumb::codegen {

using Values = llvm::SmallVector<mlir::Value>;

/// The iterations [begin, begin + size) of a loop.
struct Span {
  Extent begin, size;
};

/// The iterations of a loop that share a vector.
struct Chunk {
  Extent begin;
  /// 1 means a scalar.
  int64_t lanes = 1;
  /// The lanes from here on are masked off. Only an open extent needs a mask:
  /// a static one ends in a shorter vector.
  Extent active = lanes;
};

/// One place in a kernel's loops, and the values computed there so far.
struct Point {
  llvm::StringMap<Extent> loops{};
  Chunk chunk;
  /// Guards of the formula that the generator has made sure of.
  llvm::SmallVector<Extent, 0> assumed;
  llvm::DenseMap<const Node *, mlir::Value> values{};

  /// A load that reads elsewhere than the formula says, with no guards.
  struct Redirection {
    const Node *load = nullptr;
    mlir::Value buffer;
    Extent position;
  } redirection;

  Point at(const Loop &loop, const Extent &value) const;
  /// This point, also at each loop that `other` has a value for.
  Point at(const Point &other) const;
  /// Spreads `loop` over the lanes. A point has one such loop at a time.
  Point across(const Loop &loop, const Chunk &lanes) const;
  Extent resolve(const Extent &extent) const;
};

class Emitter {
public:
  /// `outer` maps the kernel's arguments to memrefs and scalars, and its other
  /// scalars to their copies.
  Emitter(mlir::ImplicitLocOpBuilder &builder, const Formula &formula,
          exec::ExtentAnalysis &extents, const mlir::IRMapping &outer,
          mlir::Value output)
      : builder(builder), formula(formula), extents(extents), outer(outer),
        output(output) {}
  virtual ~Emitter() = default;

  mlir::ImplicitLocOpBuilder &builder;

  //===--------------------------------------------------------------------===//
  // Indices and control flow
  //===--------------------------------------------------------------------===//

  /// A symbol for an `index` value.
  Extent name(mlir::Value value, Interval range = {0, Interval::kInfinity});
  /// Computes `extent` here, once, and gives a symbol for it.
  Extent hoist(const Extent &extent);
  virtual mlir::Value emitIndex(const Extent &extent);
  /// An `i1` that says whether none of the `guards` is negative.
  mlir::Value emitInside(llvm::ArrayRef<Extent> guards);

  using Body = llvm::function_ref<Values(const Extent &, Values)>;
  /// Loops `count` times, carrying values through.
  Values repeat(const Extent &count, Values carried, Body body);
  void repeat(const Extent &count,
              llvm::function_ref<void(const Extent &)> body);
  /// Runs `body` where none of the `guards` is negative.
  Values when(llvm::ArrayRef<Extent> guards, Values carried,
              llvm::function_ref<Values(Values)> body);

  using PointBody = llvm::function_ref<Values(const Point &, Values)>;
  /// Nests `loops`, each over its span, or over all of it where `spans` is
  /// empty.
  Values nest(llvm::ArrayRef<Loop> loops, llvm::ArrayRef<Span> spans,
              const Point &point, Values carried, PointBody body);

  using ChunkBody = llvm::function_ref<Values(llvm::ArrayRef<Chunk>, Values)>;
  /// Covers `span` of `loop` with vectors, up to `unroll` at a time. Unless it
  /// ends with the loop, the span must hold a multiple of `unroll` vectors.
  Values forEachChunk(const Loop &loop, const Span &span, int64_t lanes,
                      int64_t unroll, Values carried, ChunkBody body);

  //===--------------------------------------------------------------------===//
  // Values
  //===--------------------------------------------------------------------===//

  /// A scalar if it is the same in all lanes, or else a vector.
  mlir::Value evaluate(const Node *node, Point &point);
  /// The scalar `op` on these operands, lane by lane.
  mlir::Value apply(mlir::Operation *op, Values operands);
  mlir::Value spread(mlir::Value value, int64_t lanes);
  mlir::Value emitConstant(mlir::TypedAttr value, int64_t lanes = 1);
  /// The lanes of the vectors or scalars `parts`, one after the other.
  mlir::Value join(llvm::ArrayRef<mlir::Value> parts);
  /// Null if all lanes are active.
  mlir::Value emitMask(const Chunk &chunk);

  /// Where the formula's result goes, for `point`.
  void store(mlir::Value value, Point &point);
  mlir::Value reload(mlir::Type type, Point &point);
  /// Computes the formula's result and stores it.
  void finish(Point point) { store(evaluate(formula.result, point), point); }

  mlir::Value getBuffer(const Node *load) const {
    return outer.lookup(load->source);
  }
  /// Memory for `count` values of `type`, which the task's thread has to
  /// itself.
  mlir::Value getScratch(mlir::Type type, int64_t count);
  /// A read-only buffer of `count` zeros, of the type of `load`'s buffer.
  mlir::Value getZeros(const Node *load, int64_t count);

protected:
  /// How the lanes of a vector lie in a buffer.
  struct Access {
    mlir::Value buffer;
    Extent position;
    /// Nothing if they are not evenly spaced.
    std::optional<Extent> stride;
    mlir::Value mask;
  };

  Extent resolve(const Extent &extent, Point &point);
  bool variesByLane(const Extent &extent) const;
  mlir::Value emitLanes(const Extent &extent, int64_t lanes);
  mlir::Value emitGuard(const Extent &guard, int64_t lanes);
  llvm::SmallVector<Extent> getOpenGuards(const Node *node, Point &point);
  Access locate(mlir::Value buffer, const Extent &position, Point &point);
  std::pair<mlir::Value, mlir::Value> emitOffsets(const Access &access,
                                                  int64_t lanes);
  mlir::Value read(const Access &access, mlir::Type type, int64_t lanes);
  mlir::Value evaluateLoad(const Node *node, Point &point);
  mlir::Value evaluateChoice(const Node *node, Point &point);
  mlir::Value evaluateApply(const Node *node, Point &point);
  virtual mlir::Value compute(const Node *node, Point &point);

  const Formula &formula;
  exec::ExtentAnalysis &extents;
  const mlir::IRMapping &outer;
  mlir::Value output;
  llvm::StringMap<mlir::Value> symbols;
};

} // namespace plumb::codegen

#endif // PLUMB_CODEGEN_EMITTER_H

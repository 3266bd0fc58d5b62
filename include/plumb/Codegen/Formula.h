// A kernel as one scalar expression over loop variables and flat buffers.
//
// Reading the kernel's result at a symbolic index, and following each op back
// to its operands, leaves no tensor behind: reshapes, slices, transposes and
// broadcasts end up in the addresses, and padding in the guards. A 3-tap
// convolution over padded rows of 8 channels, with a ReLU, becomes
//
//   for i0, i1:  out[16*i0 + i1] = max(0, reduce r0, r1:
//       x[8*i0 + 8*r0 + r1 - 8 if i0 + r0 - 1 >= 0, 99 - i0 - r0 >= 0]
//       * w[128*r0 + 16*r1 + i1])
//
// The generators choose the loops' order, tiles and vectors. They never see how
// the kernel was spelt.

#ifndef PLUMB_CODEGEN_FORMULA_H
#define PLUMB_CODEGEN_FORMULA_H

#include "plumb/Dialect/Exec/Analysis/Indexing.h"
#include "plumb/Dialect/Exec/Analysis/Roles.h"

#include <deque>

namespace plumb::codegen {

using exec::Loop;

struct Node {
  enum class Kind : uint8_t {
    /// `constant`.
    Constant,
    /// The element at `position` of `constant`, a matrix of a transform.
    Table,
    /// The scalar `source`, from outside all loops.
    Scalar,
    /// The value of `position`.
    Index,
    /// The element at `position` of the argument `source`; 0 outside `guards`.
    Load,
    /// The first operand inside `guards`, and the second outside.
    Choice,
    /// `op` on the operands.
    Apply,
    /// The first operand, combined by `op` with the second over `loops`.
    Reduce
  };

  Kind kind;
  mlir::Type type;
  mlir::TypedAttr constant;
  mlir::Value source;
  mlir::Operation *op = nullptr;
  llvm::SmallVector<const Node *, 2> operands;
  Extent position;
  /// An element is inside where none of these is negative.
  llvm::SmallVector<Extent, 0> guards;
  llvm::SmallVector<Loop, 0> loops;

  const Node *getInitial() const { return operands[0]; }
  const Node *getElement() const { return operands[1]; }
};

/// Refers to the kernel's ops, which must outlive it. Loops that run through
/// every buffer as one are merged.
struct Formula {
  static mlir::FailureOr<Formula> build(mlir::func::FuncOp kernel,
                                        exec::ExtentAnalysis &extents);

  exec::Role family = exec::Role::Map;
  /// The loops over the result's elements, outermost first.
  llvm::SmallVector<Loop> loops;
  const Node *result = nullptr;
  /// Where `result` is stored.
  Extent position;
  /// Each after those that it uses.
  llvm::SmallVector<const Node *> reductions;
  exec::Panels panels;
  /// The nodes behind the symbols that stand for indices read from data.
  llvm::StringMap<const Node *> dataIndices;
  std::deque<Node> nodes;

  /// `root` and all that it uses, each once. Stops at other reductions, unless
  /// `deep`.
  llvm::SmallVector<const Node *> collect(const Node *root,
                                          bool deep = true) const;
  /// Whether the value of `node` changes with `loop`.
  bool uses(const Node *node, const Loop &loop) const;
  /// The arithmetic operations of the whole kernel, roughly.
  Extent countOperations() const;
};

/// How often loops run their body.
Extent countIterations(llvm::ArrayRef<Loop> loops);

} // namespace plumb::codegen

#endif // PLUMB_CODEGEN_FORMULA_H

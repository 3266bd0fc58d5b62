// What the graph passes share.

#ifndef PLUMB_LIB_DIALECT_PLUMB_TRANSFORMS_REWRITING_H
#define PLUMB_LIB_DIALECT_PLUMB_TRANSFORMS_REWRITING_H

#include "plumb/Dialect/Plumb/IR/PlumbOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace plumb {

/// The ops of `function` in the order of their text, with those in branches and
/// loops.
llvm::SmallVector<mlir::Operation *> getGraphOps(mlir::func::FuncOp function);

/// Runs `rewrite`, and erases the ops of `function` that it
/// leaves unused. `rewrite` may drop or rebuild any op without losing a
/// run-time check: one that no op makes any more, in the same words, stays as a
/// `plumb.require`.
void rewriteKeepingChecks(mlir::func::FuncOp function,
                          llvm::function_ref<void()> rewrite);

/// The values of `function` that depend on no argument and no open extent.
/// Weights that are decoded in place do not count: an op on them would make the
/// model store them whole.
llvm::DenseSet<mlir::Value> findConstants(mlir::func::FuncOp function);

/// The data of a `plumb.constant`, with one element for a splat; otherwise
/// none.
llvm::ArrayRef<char> getLiteralBytes(mlir::Value value);

inline bool isElementwise(mlir::Operation *op) {
  return op->hasTrait<ElementwiseOpTrait>();
}

/// What a broadcast repeats; any other value is its own source.
mlir::Value getBroadcastSource(mlir::Value value);

/// A copy of `op` with other operands, after `adjust` has changed its
/// attributes. It is inferred and folded as by `build`.
template <typename Op, typename Adjust>
mlir::Value rebuild(mlir::OpBuilder &builder, Op op, mlir::ValueRange operands,
                    Adjust adjust) {
  mlir::Operation *copy = op->clone();
  copy->setOperands(operands);
  adjust(Op(copy));
  return inferAndFold(builder, builder.insert(copy));
}
mlir::Value rebuild(mlir::OpBuilder &builder, mlir::Operation *op,
                    mlir::ValueRange operands);

/// A tensor of `shape` that repeats the scalar `value`.
mlir::Value buildSplat(mlir::OpBuilder &builder, mlir::Location loc,
                       llvm::ArrayRef<Extent> shape, mlir::TypedAttr value);

/// Whether transposing `shape` by `permutation` leaves the elements in order.
bool movesOnlyUnitAxes(llvm::ArrayRef<Extent> shape,
                       llvm::ArrayRef<int64_t> permutation);

/// A transpose in its cheapest form: a reshape if it moves no element, and
/// ahead of the broadcast if `value` is one.
mlir::Value buildTranspose(mlir::OpBuilder &builder, mlir::Location loc,
                           mlir::Value value,
                           llvm::ArrayRef<int64_t> permutation);

/// Moves elementwise ops ahead of the reshapes and transposes that part them
/// from a matmul or a convolution.
void hoistEpilogues(mlir::func::FuncOp function);

} // namespace plumb

#endif // PLUMB_LIB_DIALECT_PLUMB_TRANSFORMS_REWRITING_H

// Recovers extents from the `index` arithmetic of a function on linalg.

#ifndef PLUMB_DIALECT_EXEC_ANALYSIS_EXTENTANALYSIS_H
#define PLUMB_DIALECT_EXEC_ANALYSIS_EXTENTANALYSIS_H

#include "plumb/Support/Extent.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/StringMap.h"

namespace plumb::exec {

/// Whether `value` is an argument or a result of a loop or a branch.
bool isCarried(mlir::Value value);

/// The symbols are the open extents of tensors that are arguments or carried,
/// and any `index` value that is not simple arithmetic.
/// Answers are cached by value, so erase no op between questions.
class ExtentAnalysis {
public:
  explicit ExtentAnalysis(mlir::func::FuncOp function);

  Extent getExtent(mlir::OpFoldResult index);
  Shape getExtents(llvm::ArrayRef<mlir::OpFoldResult> indices);
  Shape getShape(mlir::Value tensor);
  Shape getLoopExtents(mlir::linalg::GenericOp op);

  /// Whether the function's arguments alone decide `extent`.
  bool isKnownAtEntry(const Extent &extent) const;

  /// The `index` value that `symbol` stands for.
  mlir::Value getValue(llvm::StringRef symbol);
  /// Computes `extent` at the builder's position in this function.
  mlir::Value build(mlir::OpBuilder &builder, mlir::Location loc,
                    const Extent &extent);
  /// The same, but an attribute for a constant.
  mlir::OpFoldResult buildFolded(mlir::OpBuilder &builder, mlir::Location loc,
                                 const Extent &extent);
  /// The same for each extent of `shape` that is a `?` in `type`.
  llvm::SmallVector<mlir::Value> buildSizes(mlir::OpBuilder &builder,
                                            mlir::Location loc, mlir::Type type,
                                            llvm::ArrayRef<Extent> shape);

private:
  /// An `index` value, or an axis of a tensor.
  struct Origin {
    mlir::Value value;
    int64_t axis = 0;
    bool isEarly = false;
  };

  Extent addSymbol(Origin origin, Interval range);
  Extent computeExtent(mlir::Value index);
  Shape computeShape(mlir::Operation *op);

  mlir::func::FuncOp function;
  llvm::DenseMap<mlir::Value, Extent> extents;
  llvm::DenseMap<mlir::Value, Shape> shapes;
  llvm::StringMap<Origin> origins;
};

/// The type with a `?` for each extent that is no constant.
mlir::RankedTensorType getTensorType(llvm::ArrayRef<Extent> shape,
                                     mlir::Type element);

/// What an `arith` or `affine` op on `index` values computes, if an extent can
/// say it. `lookup` gives its operands.
std::optional<Extent>
interpretIndexOp(mlir::Operation *op,
                 llvm::function_ref<Extent(mlir::Value)> lookup);

/// The results of `map` for these dimensions, followed by its symbols.
Shape applyMap(mlir::AffineMap map, llvm::ArrayRef<Extent> operands);

} // namespace plumb::exec

#endif // PLUMB_DIALECT_EXEC_ANALYSIS_EXTENTANALYSIS_H

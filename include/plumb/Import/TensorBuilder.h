// The value type in which importers write their formulas:
//
//   Tensor gelu(Tensor x) { return x * (erf(x / sqrt2) + 1) * 0.5; }
//
// A step that cannot be built reports a diagnostic and throws `ImportFailure`,
// so formulas check nothing. The importer's entry point catches it. MLIR is
// compiled without exceptions: never use a `Tensor` in a callback from MLIR.

#ifndef PLUMB_IMPORT_TENSORBUILDER_H
#define PLUMB_IMPORT_TENSORBUILDER_H

#include "plumb/Dialect/Plumb/IR/PlumbOps.h"
#include "plumb/Dialect/Plumb/IR/Symbols.h"

#include "llvm/ADT/MapVector.h"

namespace plumb {

/// Ends an import whose error has been reported.
struct ImportFailure {
  /// Whether the operands are at fault, and so no run could get past this
  /// point. Otherwise the model is malformed, or asks for what Plumb lacks.
  bool isRefutation = false;
};

class TensorBuilder;
struct ImportLog;
struct Repair;
using Axes = llvm::SmallVector<int64_t>;

class Tensor {
public:
  /// An optional operand that is absent.
  Tensor() = default;
  Tensor(TensorBuilder &builder, mlir::Value value)
      : owner(&builder), value(value) {}

  explicit operator bool() const { return bool(value); }
  operator mlir::Value() const { return value; }

  TensorBuilder &builder() const { return *owner; }
  bool isList() const { return llvm::isa<ListType>(value.getType()); }
  /// Fails for a list, as `shape` and `rank` do.
  void requireTensor() const;
  Shape shape() const;
  int64_t rank() const;
  mlir::Type element() const;
  bool isFloat() const { return llvm::isa<mlir::FloatType>(element()); }

  /// Checks `index`, which may count from the end, and counts it from the
  /// start.
  int64_t axis(int64_t index) const;
  /// The same for several, which must differ.
  Axes axes(llvm::ArrayRef<int64_t> indices) const;
  /// The axes from `first`, which counts from the start, to the last.
  Axes axesFrom(int64_t first) const;
  Extent extent(int64_t index) const { return shape()[axis(index)]; }
  /// An extent that must not be open.
  int64_t fixedExtent(int64_t index) const;
  void requireRank(int64_t wanted, llvm::StringRef what) const;

  // The elements, which must be known at compile time. `what` names the tensor
  // in the error otherwise.
  Shape toExtents(llvm::StringRef what) const;
  llvm::SmallVector<int64_t> toIntegers(llvm::StringRef what) const;
  llvm::SmallVector<double> toDoubles(llvm::StringRef what) const;

private:
  TensorBuilder *owner = nullptr;
  mlir::Value value;
};

using Tensors = llvm::SmallVector<Tensor, 4>;

/// What the functions of Control.h keep between calls.
struct FlowState {
  /// The measured elements that are in scope, by tensor and position.
  llvm::MapVector<std::pair<mlir::Value, int64_t>, Extent> measured;
  /// How many regions surround the builder.
  int depth = 0;
  /// Whether inner loops may guess their types, and how many have.
  bool isProbing = false;
  size_t guesses = 0;
};

class TensorBuilder {
public:
  explicit TensorBuilder(mlir::MLIRContext *context)
      : ops(context), loc(ops.getUnknownLoc()) {}
  TensorBuilder(const TensorBuilder &) = delete;

  mlir::MLIRContext *getContext() const { return ops.getContext(); }

  /// `value` is null if making it has reported an error.
  Tensor wrap(mlir::Value value);

  template <typename Op, typename... Args>
  Tensor create(Args &&...args) {
    return wrap(build<Op>(ops, loc, std::forward<Args>(args)...));
  }

  /// The same for an op with a general rule, which has `count` results.
  template <typename Op, typename... Args>
  Tensors createAll(size_t count, Args &&...args) {
    llvm::SmallVector<mlir::Type, 2> unknown(count, ops.getNoneType());
    return infer(Op::create(ops, loc, mlir::TypeRange(unknown),
                            std::forward<Args>(args)...));
  }
  /// Gives the new `op` the types that its rule infers.
  Tensors infer(mlir::Operation *op);

  Shape makeSymbols(llvm::StringRef stem, size_t count);

  // These take what `Rule` takes. A failure with culprits is a refutation.

  template <typename... Args>
  [[noreturn]] void fail(const Culprits &culprits, const char *format,
                         const Args &...args) {
    Rule(loc).fail(culprits, format, args...);
    throw ImportFailure{!culprits.empty()};
  }

  /// For what the model may do, but Plumb cannot.
  template <typename... Args>
  [[noreturn]] void refuse(Culprits culprits, const char *format,
                           const Args &...args) {
    culprits.code = culprits.code.value_or(Code::Unsupported);
    Rule(loc).fail(culprits, format, args...);
    throw ImportFailure();
  }

  template <typename... Args>
  void require(bool holds, const Culprits &culprits, const char *format,
               const Args &...args) {
    if (!holds)
      fail(culprits, format, args...);
  }

  /// What only a run can decide becomes a `plumb.require`.
  template <typename... Args>
  void require(const Condition &condition, const Culprits &culprits,
               const char *format, const Args &...args) {
    if (std::optional<bool> holds = condition.decide())
      return require(*holds, culprits, format, args...);
    RequireOp::create(ops, loc, llvm::ArrayRef(condition.value),
                      condition.isEquality,
                      llvm::formatv(false, format, args...).str());
  }

  /// Checks `index` as an axis of a tensor of `rank`; see `Tensor::axis`.
  int64_t resolveAxis(int64_t index, int64_t rank,
                      const Culprits &culprits = {});
  Axes resolveAxes(llvm::ArrayRef<int64_t> indices, int64_t rank,
                   const Culprits &culprits = {});
  /// The type, if it is within the limits that all tensors have.
  mlir::RankedTensorType makeType(llvm::ArrayRef<Extent> shape,
                                  mlir::Type element);

  /// A constant with these little-endian elements, one byte for each boolean.
  /// A large one refers to `bytes` and keeps `storage` alive, or makes a copy
  /// if there is no storage.
  Tensor constant(mlir::RankedTensorType type, llvm::StringRef name,
                  llvm::StringRef bytes, std::shared_ptr<void> storage = {});
  Tensor scalar(mlir::Type element, double value);
  Tensor vector(mlir::Type element, llvm::ArrayRef<double> values);
  /// An `i64` scalar.
  Tensor extent(const Extent &value);
  /// An `i64` vector.
  Tensor extents(llvm::ArrayRef<Extent> values);
  /// The `i64` vector 0, 1, ..., `count` - 1.
  Tensor iota(const Extent &count);

  mlir::OpBuilder ops;
  /// The source node that new ops and errors belong to.
  mlir::Location loc;
  SymbolNames symbols;
  FlowState flow;
  /// The change to the model that this import tries, if any.
  Repair *repair = nullptr;
  /// Null unless someone has asked for it.
  ImportLog *log = nullptr;
};

} // namespace plumb

#endif // PLUMB_IMPORT_TENSORBUILDER_H

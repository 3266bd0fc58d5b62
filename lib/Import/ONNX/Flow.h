// ONNX's values, and the branches and loops that carry them.
//
// A tensor has one rank, so two paths on which it differs cannot be joined.
// Exporters write such branches all the time:
//
//   y = If(shape(x)[2] == 1, Squeeze(x, 2), x)
//
// Joining them throws `Divergence`. The scope then imports the node again, and
// passes the nodes after it as `Rest`, which each path imports for itself. If
// the scope's outputs differ too, the same happens to the node around it.

#ifndef PLUMB_LIB_IMPORT_ONNX_FLOW_H
#define PLUMB_LIB_IMPORT_ONNX_FLOW_H

#include "Sequence.h"

namespace plumb::onnx_import {

/// A tensor, a sequence, or an optional one of those.
struct Datum {
  /// An operand that is absent.
  Datum() = default;
  Datum(Tensor tensor) : tensor(tensor) {}
  Datum(Sequence sequence) : elements(std::move(sequence)), isSequence(true) {}

  explicit operator bool() const { return tensor || elements; }
  /// This, as an optional that has a value.
  Datum wrap() const;
  /// The value of an optional, which fails the run if there is none, or else
  /// this.
  Datum unwrap() const;
  /// Both unwrap an optional, and fail for the other kind of value.
  Tensor toTensor(const llvm::Twine &what) const;
  Sequence toSequence(const llvm::Twine &what) const;

  Tensor tensor;
  /// Those of a sequence. An optional tensor has one, or none.
  std::optional<Sequence> elements;
  bool isSequence = false;
  /// Whether an optional has a value. Null for what is no optional.
  Tensor isPresent;
};

using Data = llvm::SmallVector<Datum, 1>;

/// Imports what follows a node, from its outputs.
using Rest = llvm::function_ref<Data(Data)>;
/// A null `rest` leaves the outputs as they are.
inline Data proceed(Rest rest, Data outputs) {
  return rest ? rest(std::move(outputs)) : outputs;
}

struct Divergence {
  /// Reports it as an error, where nothing follows that could be repeated.
  [[noreturn]] void fail(TensorBuilder &builder) const;

  mlir::Location loc;
  mlir::Type one, other;
};

class Flow {
public:
  explicit Flow(TensorBuilder &builder) : builder(builder) {}

  using Path = llvm::function_ref<Data()>;
  /// Two shapes of different lengths stand for two ranks, so they diverge too
  /// if the caller `canSplit`.
  Data branch(Tensor condition, Path onTrue, Path onFalse, bool canSplit);

  using Test = llvm::function_ref<Tensor(Tensor index, const Data &)>;
  using Step = llvm::function_ref<Data(const Extent &index, const Data &)>;
  /// A loop that numbers its iterations from `first` on.
  Data loop(int64_t first, const Data &inits, Test test, Step step);

  /// Counts a part of the model that is imported again. Those within each other
  /// multiply, so there is a limit.
  void countRetry();
  int retries = 0;

private:
  std::optional<bool> decide(Tensor condition) const;

  TensorBuilder &builder;
  /// The conditions of the branches around the builder.
  llvm::SmallVector<std::pair<mlir::Value, bool>> assumed;
};

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_FLOW_H

// The module that an importer fills, and how `ImportOptions` shape its inputs.

#ifndef PLUMB_IMPORT_MODELBUILDER_H
#define PLUMB_IMPORT_MODELBUILDER_H

#include "plumb/Import/Options.h"
#include "plumb/Import/TensorBuilder.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace plumb {

/// What a model says of a tensor that becomes an input or is bound.
struct DeclaredInput {
  std::string name;
  /// Null if Plumb has no such type, or the model does not tell.
  mlir::Type element;
  /// Nothing if the rank is unknown.
  std::optional<std::vector<InputExtent>> shape;
};

/// A node whose op Plumb lacks.
struct UnsupportedNode {
  std::string name, op;
  /// Empty for the format's own ops.
  std::string domain;
  /// Whether it lies in a branch, a loop or a function.
  bool isInner = false;
  /// Otherwise, the tensors at which to cut the graph. Either may be empty.
  std::string before, after;
};

/// Builds into `func.func @main` of a new module.
class ModelBuilder : public TensorBuilder {
public:
  ModelBuilder(mlir::MLIRContext *context, const ImportOptions &options);

  /// The tensor of each input: a constant if it is bound, or else an argument.
  Tensors addInputs(llvm::ArrayRef<DeclaredInput> inputs);
  /// Warns, once for the current node, if it is where an extent becomes 0.
  void noteEmptyResults(llvm::ArrayRef<Tensor> operands,
                        llvm::ArrayRef<Tensor> results);
  /// Warns at the current node, unless it has had this warning.
  void warn(const llvm::Twine &message, Code code = Code::Suspicious);

  // An import goes on after a fault, to find those that do not follow from it.

  /// Calls `importNode` for the node at `loc`. If that fails, it is called
  /// again with stand-ins for the operands, so that the nodes after it can be
  /// checked. Returns false if there are no results even so. Inside a branch or
  /// a loop, a failure is thrown as usual.
  bool attempt(llvm::function_ref<void()> importNode);
  /// What a handler must use for one of its node's operands.
  Tensor read(Tensor operand);
  /// What a result of the node at `loc` must be known by, as `name`. A null
  /// `result` has failed.
  Tensor publish(llvm::StringRef name, Tensor result);
  /// A node may be noted any number of times.
  void noteUnsupported(UnsupportedNode node);
  bool hasUnsupported() const { return !unsupported.empty(); }
  /// Gives one error for each op that was noted, however the import has ended.
  void reportUnsupported();
  /// Ends the import if an attempt has failed, or an op is unsupported.
  void requireNoFaults() const;

  /// Takes back an input that nothing uses.
  void dropInput(Tensor input);
  /// Returns `results` from the function, and drops the ops that none needs.
  mlir::OwningOpRef<mlir::ModuleOp> finish(llvm::ArrayRef<std::string> names,
                                           llvm::ArrayRef<Tensor> results);

  const ImportOptions &options;

private:
  struct Attempt;
  Tensor makeStandIn(Tensor operand);
  DeclaredInput applyInputShape(DeclaredInput input);
  mlir::Type getNamedType(llvm::StringRef name);
  Tensor addArgument(const DeclaredInput &input);
  Tensor bind(const DeclaredInput &input, const BoundTensor &value);
  Tensor bind(const DeclaredInput &input, const std::string &text);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  Attempt *current = nullptr;
  /// How many nodes are being imported as parts of another.
  int nestedAttempts = 0;
  int faults = 0;
  std::vector<UnsupportedNode> unsupported;
  llvm::SmallVector<mlir::DictionaryAttr> argumentAttrs;
  llvm::DenseSet<std::pair<mlir::Location, mlir::StringAttr>> warnings;
};

} // namespace plumb

#endif // PLUMB_IMPORT_MODELBUILDER_H

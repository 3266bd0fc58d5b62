// What an import can tell whoever explains it, and the changes to the model
// that it can try for them.

#ifndef PLUMB_IMPORT_LOG_H
#define PLUMB_IMPORT_LOG_H

#include "plumb/Import/Options.h"

#include "llvm/ADT/StringMap.h"

namespace plumb {

/// What an import met, up to its end or its failure.
struct ImportLog {
  struct Input {
    std::string name;
    /// What the model says, before any flag.
    std::optional<std::vector<InputExtent>> declared;
    /// Belongs to the import's context.
    mlir::Type type;
  };
  struct Tensor {
    std::string name;
    /// As `SourceNode::kind`.
    std::string kind;
    /// Null if the tensor's node, or one before it, has failed.
    mlir::Type type;
  };

  /// Starts the symbols for the extents that a failed node leaves unknown.
  static constexpr llvm::StringLiteral kStandIn = "?";

  /// The inputs that are not bound.
  std::vector<Input> inputs;
  /// The tensors outside branches and loops, in the order of import.
  std::vector<Tensor> tensors;
  /// The elements of each weight, other than scalars, indices and masks.
  llvm::StringMap<int64_t> parameters;
  /// The model's files, in the order in which they were read.
  std::vector<std::string> files;

  /// Asks for all likely outputs, where a user would have to choose some.
  bool wantsAllOutputs = false;
};

/// Scalars, indices and masks are part of a model's structure instead.
bool holdsParameters(mlir::Type constant);

/// A change that someone can make to a model.
struct Edit {
  enum class Kind : uint8_t {
    /// The slice `target` has `values` as its start and its end on `axis`.
    SliceBounds,
    /// The reshape `target` has `values` as its shape.
    ReshapeShape,
    /// The tensor `target` has `elementType`.
    ElementType,
  };
  Kind kind;
  std::string target;
  std::vector<int64_t> values;
  int64_t axis = 0;
  std::string elementType;
};

/// Asks an import to behave as if the model had been edited.
struct Repair {
  /// Its `target` and `elementType` say what to try, except that all reshapes
  /// are candidates.
  Edit wanted;
  /// For reshapes: the batch size that the model has built in, and the one
  /// that it is given.
  int64_t oldBatch = 0, newBatch = 0;
  /// What the import has changed.
  std::vector<Edit> made;
};

} // namespace plumb

#endif // PLUMB_IMPORT_LOG_H

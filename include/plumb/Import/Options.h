// What a user may say about a model before it is imported, in any format.

#ifndef PLUMB_IMPORT_OPTIONS_H
#define PLUMB_IMPORT_OPTIONS_H

#include "plumb/Support/Extent.h"

#include "mlir/IR/Types.h"
#include "llvm/Support/Error.h"

#include <map>
#include <variant>

namespace plumb {

/// A constant, a symbol, or nothing for an open extent without a name.
using InputExtent = std::optional<Extent>;

struct InputShape {
  std::vector<InputExtent> extents;
  /// A name that `parseElementType` knows, or empty for the model's own type.
  std::string elementType;
};

struct BoundTensor {
  /// A name that `parseElementType` knows.
  std::string elementType;
  std::vector<int64_t> shape;
  /// Row-major and little-endian, with one byte for each boolean.
  std::string bytes;
};

/// A tensor, or its text: `false`, `3`, `[[1, 2], [3, 4]]`. Text takes the type
/// of the input, and a single value fills the input's shape.
using Binding = std::variant<std::string, BoundTensor>;

struct ImportLog;
struct Repair;

struct ImportOptions {
  /// Overrides the declared shapes. An inner tensor's name cuts the graph
  /// there.
  std::map<std::string, InputShape> inputShapes;
  /// The shapes of the data that will be given. They settle what the model
  /// leaves open of its inputs, unless `inputShapes` speaks of them.
  std::map<std::string, std::vector<int64_t>> dataShapes;
  /// Tensors to replace by constants.
  std::map<std::string, Binding> bindings;
  /// Any tensors of the graph, or empty for the model's own outputs.
  std::vector<std::string> outputs;
  /// Runs batch normalisation and dropout as at inference, whatever they say.
  bool inference = false;
  /// The signature of a SavedModel, or empty for its default one.
  std::string signature;
  /// Optional; see Log.h.
  ImportLog *log = nullptr;
  Repair *repair = nullptr;

  /// The entry of `dataShapes` for an input, or null.
  const std::vector<int64_t> *findDataShape(const std::string &name) const;

  /// Adds `NAME=SHAPE`, as `--input-shape` takes it. The last `=` ends the
  /// name.
  llvm::Error addInputShape(llvm::StringRef spec);
  /// Adds `NAME=VALUE`, where the value is text. The last `=` ends the name.
  llvm::Error addBinding(llvm::StringRef spec);
};

/// Reads `1x3x?xwidth`, `1,3,?,width` or `[1,3,?,width]`, with an optional
/// suffix such as `:f32`. No extents make a scalar. Without commas or brackets,
/// every `x` ends an extent.
llvm::Expected<InputShape> parseInputShape(llvm::StringRef text);

/// The type with NumPy's name (`float32`, `uint8`, `bool`) or a short one
/// (`f32`, `u8`, `ui8`, `i1`); otherwise null.
mlir::Type parseElementType(mlir::MLIRContext *context, llvm::StringRef name);

} // namespace plumb

#endif // PLUMB_IMPORT_OPTIONS_H

// One ONNX node, as its handler sees it, and the table of handlers.

#ifndef PLUMB_LIB_IMPORT_ONNX_NODE_H
#define PLUMB_LIB_IMPORT_ONNX_NODE_H

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"
#include "plumb/Import/Options.h"
#include "plumb/Support/Source.h"

#include "llvm/ADT/StringMap.h"

namespace onnx {
class AttributeProto;
class NodeProto;
class OpSchema;
} // namespace onnx

namespace plumb::onnx_import {

class Scope;

/// A node's outputs. Those that nothing needs may be null, or left out.
struct Results {
  Results(Tensor only) : tensors{only} {}
  Results(Tensors all) : tensors(std::move(all)) {}
  Results(std::initializer_list<Tensor> all) : tensors(all) {}
  Tensors tensors;
};

class Node {
public:
  /// Checks the node against `schema`. An absent input is null.
  Node(Scope &scope, onnx::NodeProto &proto, const onnx::OpSchema &schema,
       Tensors inputs);

  Tensor input(size_t index = 0) const;
  Tensor optionalInput(size_t index) const;
  /// The inputs of a variadic op, of which none is absent.
  llvm::ArrayRef<Tensor> allInputs() const;
  size_t countOutputs() const;

  // An attribute that the node lacks has the schema's default, or else
  // `fallback`. The fallback serves the opsets from before the attribute.

  bool has(llvm::StringRef name) const;
  int64_t getInt(llvm::StringRef name,
                 std::optional<int64_t> fallback = {}) const;
  bool getFlag(llvm::StringRef name) const { return getInt(name, 0) != 0; }
  float getFloat(llvm::StringRef name,
                 std::optional<float> fallback = {}) const;
  llvm::StringRef getString(llvm::StringRef name,
                            std::optional<llvm::StringRef> fallback = {}) const;
  // Lists of any length, which are empty if the attribute is absent.
  llvm::ArrayRef<int64_t> getInts(llvm::StringRef name) const;
  llvm::ArrayRef<float> getFloats(llvm::StringRef name) const;
  llvm::SmallVector<llvm::StringRef> getStrings(llvm::StringRef name) const;
  /// An attribute that holds one of ONNX's type codes.
  mlir::Type getType(llvm::StringRef name, mlir::Type fallback = {}) const;

  /// What a string attribute stands for. Without one, the first choice.
  template <typename T>
  T choose(llvm::StringRef name,
           std::initializer_list<std::pair<llvm::StringRef, T>> choices) const {
    llvm::StringRef word = getString(name, choices.begin()->first);
    for (const auto &[text, value] : choices)
      if (text == word)
        return value;
    builder.fail(Code::Unsupported, "{0}={1} is unsupported", name,
                 quote(word));
  }

  // Many attributes became inputs of the same name. These read either.

  /// Null if it is absent.
  Tensor find(llvm::StringRef name) const;
  Tensor get(llvm::StringRef name) const;
  /// A list of integers, which may be open or depend on data.
  std::optional<Shape> findExtents(llvm::StringRef name) const;
  Shape getExtents(llvm::StringRef name, Sign sign = Sign::NeverNegative) const;
  std::optional<Axes> findIntegers(llvm::StringRef name) const;
  Axes getIntegers(llvm::StringRef name) const;
  /// The one element of a tensor that is known at compile time.
  double getNumber(llvm::StringRef name) const;

  /// Imports the body by which ONNX defines this op.
  Tensors expand();

  TensorBuilder &builder;
  const ImportOptions &options;
  /// The opset in which the op last changed, up to the model's.
  const int version;

protected:
  onnx::AttributeProto *findOwn(llvm::StringRef name) const;

  Scope &scope;
  onnx::NodeProto &proto;

private:
  void checkInputTypes() const;
  /// Null only if the attribute is `optional`.
  const onnx::AttributeProto *findAttribute(llvm::StringRef name,
                                            bool optional) const;

  const onnx::OpSchema &schema;
  Tensors inputs;
};

using Handler = std::function<Results(Node &)>;
using HandlerTable = llvm::StringMap<Handler>;

/// The handler of each supported op, under the keys that Schemas.h describes.
const HandlerTable &getHandlers();

void addAttentionHandlers(HandlerTable &table);
void addClassicalHandlers(HandlerTable &table);
void addContribAttentionHandlers(HandlerTable &table);
void addContribHandlers(HandlerTable &table);
void addElementwiseHandlers(HandlerTable &table);
void addMovementHandlers(HandlerTable &table);
void addNormalizationHandlers(HandlerTable &table);
void addPackedBlockHandlers(HandlerTable &table);
void addRandomHandlers(HandlerTable &table);
void addRecurrentHandlers(HandlerTable &table);
void addQuantizationHandlers(HandlerTable &table);
void addReductionHandlers(HandlerTable &table);
void addResizeHandlers(HandlerTable &table);
void addSamplingHandlers(HandlerTable &table);
void addSerialHandlers(HandlerTable &table);
void addSignalHandlers(HandlerTable &table);
void addSpatialHandlers(HandlerTable &table);
void addTrainingHandlers(HandlerTable &table);

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_NODE_H

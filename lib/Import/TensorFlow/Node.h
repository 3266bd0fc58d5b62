// One TensorFlow node, as its handler sees it, and the table of handlers.

#ifndef PLUMB_LIB_IMPORT_TENSORFLOW_NODE_H
#define PLUMB_LIB_IMPORT_TENSORFLOW_NODE_H

#include "Scope.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"
#include "plumb/Support/Source.h"

namespace plumb::tf_import {

/// A node's outputs. Those that Plumb does not compute may be left out.
struct Results {
  Results(Tensor only) : data{only} {}
  Results(Datum only) : data{std::move(only)} {}
  Results(Data all) : data(std::move(all)) {}
  Results(const Tensors &all) : data(all.begin(), all.end()) {}
  Results(std::initializer_list<Tensor> all) : data(all.begin(), all.end()) {}
  Data data;
};

/// A node whose inputs have been evaluated.
class Node {
public:
  Node(Scope &scope, const GraphNode &source)
      : builder(scope.model.builder), scope(scope), source(source) {}

  size_t countInputs() const { return source.inputs.size(); }
  Datum datum(size_t index) const;
  /// The inputs from `first` on.
  Data data(size_t first = 0) const;
  Tensor input(size_t index = 0) const;
  /// All the inputs but the last `spare`. There is at least one.
  Tensors inputs(size_t spare = 0) const;
  /// The node that an input comes from, past any `Identity`.
  Node producer(size_t index) const;

  /// The elements of an operand that sets the extents of the result. Every
  /// handler reads such an operand here. `what` names it in errors.
  Shape extents(size_t index, llvm::StringRef what,
                Sign sign = Sign::NeverNegative) const;
  /// The same for an operand with one element.
  Extent extent(size_t index, llvm::StringRef what,
                Sign sign = Sign::NeverNegative) const;

  // Operands that must be constants, such as axes.

  Axes integers(size_t index, llvm::StringRef what) const;
  int64_t integer(size_t index, llvm::StringRef what) const;
  double number(size_t index, llvm::StringRef what) const;

  // Files often lack the attributes that have their default value, which is
  // given as `fallback`. Without one, the attribute is required.

  bool has(llvm::StringRef name) const { return source.findAttribute(name); }
  int64_t getInt(llvm::StringRef name,
                 std::optional<int64_t> fallback = {}) const;
  bool getFlag(llvm::StringRef name, bool fallback = false) const;
  float getFloat(llvm::StringRef name,
                 std::optional<float> fallback = {}) const;
  llvm::StringRef getString(llvm::StringRef name,
                            std::optional<llvm::StringRef> fallback = {}) const;
  mlir::Type getType(llvm::StringRef name,
                     proto::DataType fallback = proto::DT_INVALID) const;
  /// The name of a function.
  llvm::StringRef getFunction(llvm::StringRef name) const;
  /// A list attribute, which is empty if it is absent.
  const proto::AttrValue::List &getList(llvm::StringRef name) const;
  Axes getInts(llvm::StringRef name) const;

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

  void warn(const llvm::Twine &message) const { builder.warn(message); }

  ModelBuilder &builder;
  Scope &scope;
  const GraphNode &source;

private:
  /// Null only if the attribute is `optional`.
  const proto::AttrValue *findAttribute(llvm::StringRef name,
                                        proto::AttrValue::ValueCase kind,
                                        bool optional) const;
};

inline constexpr llvm::StringLiteral kUninlinedCall =
    "this call cannot be inlined: its function is missing, recursive, or takes "
    "other arguments";

/// Reads an operand with a low and a high width for each of `axes` axes.
std::pair<Shape, Shape> readWidths(Node &node, size_t index, int64_t axes);

/// Applies the `fused_ops` of a fused convolution or product to its result `x`.
Tensor applyFusedOps(Node &node, Tensor x, int64_t channelAxis);

/// Whether `data_format` has the channels before the spatial axes.
bool hasChannelsFirst(const Node &node);

using Handler = std::function<Results(Node &)>;
using HandlerTable = llvm::StringMap<Handler>;

/// The handler of each supported op type.
const HandlerTable &getHandlers();

/// Gives several op types one handler.
void addHandler(HandlerTable &table, std::initializer_list<llvm::StringRef> ops,
                const Handler &handler);

void addElementwiseHandlers(HandlerTable &table);
void addIndexingHandlers(HandlerTable &table);
void addMovementHandlers(HandlerTable &table);
void addNormalizationHandlers(HandlerTable &table);
void addQuantizationHandlers(HandlerTable &table);
void addRandomHandlers(HandlerTable &table);
void addRecurrentHandlers(HandlerTable &table);
void addReductionHandlers(HandlerTable &table);
void addResizeHandlers(HandlerTable &table);
void addSpatialHandlers(HandlerTable &table);

} // namespace plumb::tf_import

#endif // PLUMB_LIB_IMPORT_TENSORFLOW_NODE_H

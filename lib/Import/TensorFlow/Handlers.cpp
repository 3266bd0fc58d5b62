// The table of all handlers, and the ops that only give a graph its structure.

#include "ControlFlow.h"
#include "TensorData.h"

#include "plumb/Import/TensorFlow/Import.h"

#include "plumb/Support/Text.h"

using namespace mlir;

namespace plumb::tf_import {

static Datum constant(Node &node) {
  const proto::AttrValue *value = node.source.findAttribute("value");
  node.builder.require(value && value->has_tensor(), {},
                       "the attribute value is missing");
  proto::DataType type = value->tensor().dtype();
  if (!findElementType(node.builder.getContext(), type))
    return Unusable{&node.source, "the element type " +
                                      proto::DataType_Name(type) +
                                      " is unsupported"};
  return readTensor(node.builder, value->tensor(), node.source.name,
                    node.scope.model.files.meta);
}

/// A placeholder that could become an argument has been replaced.
static Datum unfedPlaceholder(Node &node) {
  const proto::AttrValue *type = node.source.findAttribute("dtype");
  if (type && findElementType(node.builder.getContext(), type->type()))
    return Unusable{
        &node.source,
        "the model does not give this input's rank; give its shape "
        "with " +
            showFlag("--input-shape=" + node.source.name + "=SHAPE")};
  return Unusable{&node.source,
                  "an input must hold numbers or booleans; cut the graph at a "
                  "later tensor with --input-shape"};
}

static Tensor readVariable(Node &node) {
  for (const GraphNode *earlier : node.source.controls)
    if (earlier->op.starts_with("Assign") &&
        skipIdentities(earlier->input(0)) ==
            skipIdentities(node.source.input(0)))
      node.builder.refuse(
          {},
          "variables are constants, but {0} writes this one before it is read",
          quote(earlier->name));
  return node.input();
}

void addHandler(HandlerTable &table, std::initializer_list<StringRef> ops,
                const Handler &handler) {
  for (StringRef op : ops)
    table[op] = handler;
}

static void addStructureHandlers(HandlerTable &table) {
  table["Const"] = constant;
  table["NoOp"] = [](Node &) { return Data(); };
  table["IdentityN"] = [](Node &node) { return node.data(); };
  addHandler(table, {"Placeholder", "PlaceholderV2"}, unfedPlaceholder);
  addHandler(table,
             {"Identity", "PlaceholderWithDefault", "PreventGradient",
              "RefIdentity", "Snapshot", "StopGradient"},
             [](Node &node) { return node.datum(0); });
  addHandler(table, {"Variable", "VariableV2", "VarHandleOp"},
             [](Node &node) { return Datum(Variable{&node.source}); });
  table["ReadVariableOp"] = readVariable;
  addHandler(
      table, {"PartitionedCall", "StatefulPartitionedCall"},
      [](Node &node) -> Data { node.builder.fail({}, "{0}", kUninlinedCall); });
  addFrameHandlers(table);
  addFunctionalHandlers(table);
  addListHandlers(table);
  addSerialHandlers(table);
  addDetectionHandlers(table);
}

const HandlerTable &getHandlers() {
  static const HandlerTable handlers = [] {
    HandlerTable table;
    addStructureHandlers(table);
    addElementwiseHandlers(table);
    addIndexingHandlers(table);
    addMovementHandlers(table);
    addNormalizationHandlers(table);
    addQuantizationHandlers(table);
    addRandomHandlers(table);
    addRecurrentHandlers(table);
    addReductionHandlers(table);
    addResizeHandlers(table);
    addSpatialHandlers(table);
    return table;
  }();
  return handlers;
}

} // namespace plumb::tf_import

std::vector<StringRef> plumb::getSupportedTensorFlowOps() {
  auto names = tf_import::getHandlers().keys();
  std::vector<StringRef> sorted(names.begin(), names.end());
  llvm::sort(sorted);
  return sorted;
}

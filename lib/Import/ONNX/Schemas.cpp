// Builds ONNX schemas from declarations, so that all nodes are checked alike.

#include "Schemas.h"

#include "Graph.h"

#include "onnx/defs/parser.h"
#include "onnx/defs/schema.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using onnx::AttributeProto;
using onnx::OpSchema;

namespace plumb::onnx_import {

std::string getHandlerKey(const onnx::NodeProto &node) {
  // A colon in the op type must not pass for a domain.
  bool isPlain = isDefaultDomain(node.domain()) &&
                 !StringRef(node.op_type()).contains(':');
  return isPlain ? node.op_type() : node.domain() + "::" + node.op_type();
}

/// Changes only while `getHandlers` builds its table.
static llvm::StringMap<OpSchema> &getDeclared() {
  static llvm::StringMap<OpSchema> schemas;
  return schemas;
}

static SmallVector<StringRef> splitWords(StringRef text) {
  SmallVector<StringRef> words;
  llvm::SplitString(text, words);
  return words;
}

/// Each input has a type variable of its own: the builder checks which agree.
static void addInput(OpSchema &schema, int index, StringRef word) {
  auto [name, family] = word.split(':');
  auto option = name.consume_back("?")     ? OpSchema::Optional
                : name.consume_back("...") ? OpSchema::Variadic
                                           : OpSchema::Single;
  std::vector<std::string> types = OpSchema::all_tensor_types_ir13();
  std::erase_if(types, [&family = family](StringRef type) {
    return !type.contains(family) &&
           !(family == "float" && type.contains("double"));
  });
  std::string variable = "T" + std::to_string(index);
  schema.Input(index, name.str(), std::string(), variable, option);
  schema.TypeConstraint(variable, std::move(types), "");
}

static void addAttribute(OpSchema &schema, StringRef word) {
  auto [head, value] = word.split('=');
  auto [name, type] = head.split(':');
  if (value.empty()) {
    auto code = AttributeProto::UNDEFINED;
    AttributeProto::AttributeType_Parse(type.upper(), &code);
    schema.Attr({name.str(), "", code, /*required=*/false});
    return;
  }
  AttributeProto attribute;
  if (!onnx::OnnxParser::Parse(attribute, word.str().c_str()).IsOK())
    llvm::reportFatalInternalError("malformed declaration: " + word);
  schema.Attr({name.str(), "", attribute});
}

void declare(HandlerTable &table, StringRef key, const Declaration &declaration,
             Handler handler) {
  OpSchema &schema = getDeclared()[key];
  auto [domain, name] =
      key.contains(':') ? key.split("::") : std::pair(StringRef(), key);
  schema.SetDomain(domain.str()).SetName(name.str()).SinceVersion(1);
  for (auto [index, word] : llvm::enumerate(splitWords(declaration.inputs)))
    addInput(schema, int(index), word);
  for (StringRef word : splitWords(declaration.attributes))
    addAttribute(schema, word);
  for (int index : llvm::seq(declaration.outputs))
    schema.Output(index, "Y" + std::to_string(index), std::string(), "T0",
                  index == 0 ? OpSchema::Single : OpSchema::Optional);
  schema.Finalize();
  table[key] = std::move(handler);
}

const OpSchema *findSchema(const onnx::NodeProto &node, int version) {
  if (const OpSchema *own = onnx::OpSchemaRegistry::Schema(
          node.op_type(), version,
          isDefaultDomain(node.domain()) ? "" : node.domain()))
    return own;
  std::string key = getHandlerKey(node);
  if (!getHandlers().contains(key))
    return nullptr;
  auto found = getDeclared().find(key);
  return found == getDeclared().end() ? nullptr : &found->second;
}

} // namespace plumb::onnx_import

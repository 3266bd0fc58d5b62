// A checkpoint's keys need not be the variables' names, and in TensorFlow 2
// they never are. The graph's own restore ops tell which key each variable
// takes.

#include "Variables.h"

#include "TensorData.h"

#include "plumb/Import/Movement.h"
#include "plumb/Support/Source.h"

using namespace mlir;

namespace plumb::tf_import {

/// An element of a constant list of strings, or nothing.
static StringRef getString(Port list, unsigned index) {
  list = skipIdentities(list);
  const proto::AttrValue *value =
      list ? list.node->findAttribute("value") : nullptr;
  if (!value || value->tensor().string_val().empty())
    return {};
  const auto &strings = value->tensor().string_val();
  return strings[int(std::min<unsigned>(index, strings.size() - 1))];
}

Variables::Variables(TensorBuilder &builder, const Graph &graph,
                     std::string prefix)
    : builder(builder), prefix(std::move(prefix)) {
  for (const GraphNode &node : graph.nodes) {
    if (!node.is({"Assign", "AssignVariableOp"}))
      continue;
    Port variable = skipIdentities(node.input(0));
    Port value = skipIdentities(node.input(1));
    if (variable && value && value.node->op == "RestoreV2")
      sources.try_emplace(variable.node,
                          Source{getString(value.node->input(1), value.index),
                                 getString(value.node->input(2), value.index)});
  }
}

static Tensor takeSlice(Tensor whole, StringRef spec) {
  SmallVector<StringRef> ranges;
  spec.rsplit(' ').second.split(ranges, ':', -1, /*KeepEmpty=*/false);
  for (auto [axis, range] : llvm::enumerate(ranges)) {
    if (range == "-")
      continue;
    int64_t start = 0, size = 0;
    whole.builder().require(!range.split(',').first.getAsInteger(10, start) &&
                                !range.split(',').second.getAsInteger(10, size),
                            {}, "{0} is no slice of a variable", quote(spec));
    whole = narrow(whole, int64_t(axis), start, size);
  }
  return whole;
}

/// Checks that `value` is what the graph takes `variable` for.
static void checkDeclared(const GraphNode &variable, Tensor value) {
  TensorBuilder &builder = value.builder();
  const proto::AttrValue *type = variable.findAttribute("dtype");
  const proto::AttrValue *shape = variable.findAttribute("shape");
  // The oldest graphs write an unknown shape as a scalar's.
  if (!type || !shape || shape->shape().dim().empty())
    return;
  Shape declared = readShape(shape->shape());
  Type element = getElementType(builder, type->type());
  builder.require(
      element == value.element() &&
          llvm::equal(declared, value.shape(),
                      [](const Extent &wanted, const Extent &found) {
                        return wanted == -1 || wanted == found;
                      }),
      Code::BadFile, "the variable is {0} {1}, but the checkpoint has {2}",
      getElementName(element), toString(declared),
      describeType(Value(value).getType()));
}

Tensor Variables::read(const GraphNode &variable) {
  builder.require(!prefix.empty(), Code::BadFile,
                  "the graph is not frozen, so this variable has no value; "
                  "import its checkpoint's .meta file or its SavedModel");
  if (!checkpoint)
    checkpoint.emplace(builder, prefix);
  Source source = sources.lookup_or(&variable, Source{variable.name});
  Tensor &whole = loaded[source.key];
  if (!whole)
    whole = checkpoint->read(source.key);
  builder.ops.setInsertionPointAfterValue(whole);
  Tensor value = takeSlice(whole, source.slice);
  checkDeclared(variable, value);
  return value;
}

} // namespace plumb::tf_import

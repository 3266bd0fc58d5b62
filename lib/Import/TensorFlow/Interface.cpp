// Signatures, tensor names in flags, and the search for likely outputs.

#include "Interface.h"

#include "TensorData.h"

#include "plumb/Import/Log.h"
#include "plumb/Import/Names.h"
#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

#include <set>

using namespace mlir;

namespace plumb::tf_import {

using PortKey = std::pair<const GraphNode *, unsigned>;
static PortKey getKey(Port port) { return {port.node, port.index}; }

static StringRef dropZero(StringRef name) {
  name.consume_back(":0");
  return name;
}

template <typename Names>
static std::string listNames(const Names &names) {
  constexpr size_t kListed = 20;
  return quoteSome(llvm::to_vector_of<StringRef>(names), kListed);
}

static bool isPlaceholder(const GraphNode &node) {
  return node.is({"Placeholder", "PlaceholderV2"});
}

//===----------------------------------------------------------------------===//
// The type of an inner tensor
//===----------------------------------------------------------------------===//

static proto::DataType findType(const GraphNode &node,
                                std::initializer_list<StringRef> attributes) {
  for (StringRef name : attributes)
    if (const proto::AttrValue *value = node.findAttribute(name))
      return value->type();
  return proto::DT_INVALID;
}

static proto::DataType getProducedType(Port port) {
  const GraphNode &node = *port.node;
  for (StringRef name :
       {"output_types", "component_types", "Tout", "dtypes", "T"})
    if (const proto::AttrValue *value = node.findAttribute(name))
      if (port.index < unsigned(value->list().type_size()))
        return value->list().type(int(port.index));
  if (port.index > 0 && !node.is({"Split", "SplitV", "Unpack", "Switch"}))
    return proto::DT_INVALID;
  if (proto::DataType type =
          findType(node, {"DstT", "out_type", "output_type", "dtype"}))
    return type;
  if (node.is({"All", "Any", "Equal", "Greater", "GreaterEqual", "IsFinite",
               "IsInf", "IsNan", "Less", "LessEqual", "LogicalAnd",
               "LogicalNot", "LogicalOr", "NotEqual"}))
    return proto::DT_BOOL;
  if (node.is({"ArgMax", "ArgMin", "Where"}))
    return proto::DT_INT64;
  if (node.is({"Rank", "Shape", "Size"}) ||
      node.op.starts_with("NonMaxSuppression"))
    return proto::DT_INT32;
  if (node.is(
          {"CropAndResize", "Dequantize", "ResizeBicubic", "ResizeBilinear"}))
    return proto::DT_FLOAT;
  return findType(node, {"T", "Tparams"});
}

static proto::DataType findTensorType(const Graph &graph, Port port) {
  if (proto::DataType type = getProducedType(port))
    return type;
  if (Port origin = skipIdentities(port); origin && origin != port)
    if (proto::DataType type = getProducedType(origin))
      return type;
  // The first input of these is not what their type attribute describes.
  for (const GraphNode &node : graph.nodes)
    if (node.input(0) == port &&
        !node.is({"Concat", "Conv2DBackpropInput", "Fill", "OneHot", "Select",
                  "SelectV2", "Split"}))
      if (proto::DataType type = findType(node, {"T", "SrcT", "Tparams"}))
        return type;
  return proto::DT_INVALID;
}

//===----------------------------------------------------------------------===//
// Likely outputs
//===----------------------------------------------------------------------===//

/// Whether `node` serves training, saving or logging.
static bool isBookkeeping(const GraphNode &node) {
  return llvm::any_of(std::array{"Apply", "Assert", "Assign", "Enqueue", "Grad",
                                 "Initialized", "Restore", "Save", "Summary"},
                      [&](StringRef word) {
                        return node.op.contains(word) &&
                               node.op != "StopGradient";
                      }) ||
         StringRef(node.name).starts_with("gradients") ||
         StringRef(node.name).contains("/gradients/");
}

/// The nodes that compute something from an input, for no other node.
static std::vector<std::string> findSinks(const Graph &graph) {
  llvm::DenseMap<const GraphNode *, SmallVector<const GraphNode *, 2>> users;
  llvm::DenseSet<const GraphNode *> awaited, fed;
  SmallVector<const GraphNode *> work;
  for (const GraphNode &node : graph.nodes) {
    // What is only checked, or printed when the check fails, is no output.
    if (node.op == "Assert") {
      for (Port input : node.inputs)
        awaited.insert(input.node);
      awaited.insert_range(node.controls);
    }
    if (isBookkeeping(node))
      continue;
    for (Port input : node.inputs)
      users[input.node].push_back(&node);
    if (node.op != "NoOp")
      awaited.insert_range(node.controls);
    if (isPlaceholder(node) || node.op == kFedOp ||
        node.op.starts_with("IteratorGetNext") || node.op.contains("Dequeue"))
      if (findType(node, {"dtype"}) != proto::DT_STRING)
        work.push_back(&node);
  }
  bool hasInputs = !work.empty();
  while (!work.empty())
    for (const GraphNode *user : users.lookup(work.pop_back_val()))
      if (fed.insert(user).second)
        work.push_back(user);

  std::vector<std::string> sinks;
  for (const GraphNode &node : graph.nodes) {
    // Conditions and loops leave such nodes unused.
    Port origin = skipIdentities({const_cast<GraphNode *>(&node)});
    bool isSpare =
        node.is({"Exit", "NoOp"}) || !origin || origin.node->isSwitch();
    if ((fed.contains(&node) || (!hasInputs && !isBookkeeping(node))) &&
        !users.contains(&node) && !awaited.contains(&node) && !isSpare &&
        graph.find(node.name).node == &node)
      sinks.push_back(node.name);
  }
  return sinks;
}

static std::vector<std::string> findLikelyOutputs(const ModelState &model) {
  // The Object Detection API notes its outputs here.
  const auto &collections = model.files.meta->collection_def();
  if (auto noted = collections.find("inference_op");
      noted != collections.end()) {
    std::vector<std::string> names;
    for (StringRef name : noted->second.node_list().value())
      names.push_back(dropZero(name).str());
    if (!names.empty())
      return names;
  }
  std::vector<std::string> sinks = findSinks(model.graph);
  // Outputs are mostly named outside the scopes that a model's layers open.
  llvm::sort(sinks, [](StringRef lhs, StringRef rhs) {
    return std::pair(lhs.count('/'), lhs) < std::pair(rhs.count('/'), rhs);
  });
  // Freezing has pruned a graph to the outputs that someone chose.
  bool isFrozen = llvm::none_of(model.graph.nodes, isVariable);
  const ImportLog *log = model.builder.log;
  bool takesAll = isFrozen || (log && log->wantsAllOutputs);
  model.builder.require(sinks.size() == 1 || (takesAll && !sinks.empty()),
                        Code::BadFlag,
                        "the model does not say which tensors are its outputs; "
                        "choose with --outputs; the candidates are {0}",
                        listNames(sinks));
  return sinks;
}

//===----------------------------------------------------------------------===//
// Cutting
//===----------------------------------------------------------------------===//

namespace {
class Cutter {
public:
  Cutter(ModelState &model, ImportOptions &options)
      : model(model), builder(model.builder), options(options) {}

  Interface run() {
    readSignature();
    checkNames();
    for (const auto &[key, info] : signatureInputs)
      if (Port port = model.graph.find(info->name())) {
        Type element = findElementType(builder.getContext(), info->dtype());
        declare(port, key, /*required=*/false);
        if (!isPlaceholder(*port.node) && element)
          inputs[getKey(port)] = {key, element,
                                  readPartialShape(info->tensor_shape())};
      }
    options.inputShapes = respell(options.inputShapes, "--input-shape");
    options.bindings = respell(options.bindings, "--bind");
    for (GraphNode &node : model.graph.nodes)
      if (isPlaceholder(node))
        declare({&node}, node.name, /*required=*/false);
    cut();
    addOutputs();
    return std::move(result);
  }

private:
  using Tensors = std::map<std::string, const proto::TensorInfo *>;

  void readSignature() {
    const auto &all = model.files.meta->signature_def();
    std::set<StringRef> names;
    for (const auto &[name, signature] : all)
      if (!StringRef(name).starts_with("__saved_model"))
        names.insert(name);
    StringRef name = options.signature;
    if (name.empty())
      name = names.size() == 1 ? *names.begin() : StringRef(kDefaultSignature);
    if (!names.contains(name)) {
      builder.require(options.signature.empty() &&
                          (names.empty() || !options.outputs.empty()),
                      Code::BadFlag,
                      "the model has no signature {0}; choose with "
                      "--signature among: {1}",
                      quote(name), listNames(names));
      return;
    }
    for (const auto &[key, info] : all.at(name.str()).inputs())
      signatureInputs[dropZero(key).str()] = &info;
    for (const auto &[key, info] : all.at(name.str()).outputs())
      signatureOutputs[dropZero(key).str()] = &info;
  }

  ModelNames getNames() const {
    ModelNames names;
    llvm::append_range(names.inputs, llvm::make_first_range(signatureInputs));
    names.tensors = names.inputs;
    llvm::append_range(names.tensors, llvm::make_first_range(signatureOutputs));
    for (const GraphNode &node : model.graph.nodes) {
      if (model.graph.find(node.name))
        names.tensors.push_back(node.name);
      if (signatureInputs.empty() && isPlaceholder(node))
        names.inputs.push_back(node.name);
    }
    return names;
  }

  void checkNames() const {
    getNames().check(builder.loc, options, [&](StringRef name) {
      std::string key = dropZero(name).str();
      return signatureInputs.contains(key) || signatureOutputs.contains(key) ||
             model.graph.find(name);
    });
  }

  /// Keys in `first` hide those in `second`, and both hide the nodes' names.
  Port find(StringRef name, const Tensors &first, const Tensors &second) {
    StringRef tensor = name;
    for (const Tensors *keys : {&second, &first})
      if (auto found = keys->find(dropZero(name).str()); found != keys->end())
        tensor = found->second->name();
    Port port = model.graph.find(tensor);
    builder.require(bool(port), {},
                    "the model's signature names {0}, but its graph has no "
                    "such tensor",
                    quote(tensor));
    return port;
  }

  /// Makes `port` an input, unless it is one, and returns the input's name.
  std::string declare(Port port, StringRef name, bool required) {
    auto [entry, isNew] = inputs.try_emplace(getKey(port));
    DeclaredInput &input = entry->second;
    if (isNew) {
      order.push_back(port);
      input.name = name;
      input.element = findElementType(builder.getContext(),
                                      findTensorType(model.graph, port));
      const proto::AttrValue *shape = port.node->findAttribute("shape");
      if (shape && shape->has_shape())
        input.shape = readPartialShape(shape->shape());
    }
    if (required)
      named.insert(getKey(port));
    return input.name;
  }

  template <typename Map>
  Map respell(const Map &given, StringRef flag) {
    Map respelt;
    for (const auto &[name, value] : given) {
      Port port = find(name, signatureInputs, signatureOutputs);
      builder.require(
          respelt
              .emplace(declare(port, dropZero(name), /*required=*/true), value)
              .second,
          Code::BadFlag, "{0} names the tensor {1} twice", flag, quote(name));
    }
    return respelt;
  }

  void cut() {
    for (Port port : order) {
      const DeclaredInput &input = inputs[getKey(port)];
      // Such a placeholder is an error only if it is needed.
      if (!named.contains(getKey(port)) &&
          (!input.element ||
           (!input.shape && !options.findDataShape(input.name))))
        continue;
      auto given = options.inputShapes.find(input.name);
      builder.require(input.element || isPlaceholder(*port.node) ||
                          (given != options.inputShapes.end() &&
                           !given->second.elementType.empty()),
                      Code::BadFlag,
                      "the graph gives {0} no supported type; add one to its "
                      "--input-shape, as in 1x8:f32",
                      quote(input.name));
      GraphNode &node = model.graph.add(input.name, kFedOp);
      replacements[getKey(port)] = {&node};
      result.inputs.push_back({input, &node});
    }
    model.graph.redirect([&](Port port) { return replace(port); });
  }

  Port replace(Port port) const {
    return replacements.lookup_or(getKey(port), port);
  }

  void addOutputs() {
    std::vector<std::string> &names = result.outputNames = options.outputs;
    if (names.empty())
      llvm::append_range(names, llvm::make_first_range(signatureOutputs));
    if (names.empty())
      names = findLikelyOutputs(model);
    for (const std::string &name : names)
      result.outputs.push_back(
          replace(find(name, signatureOutputs, signatureInputs)));
  }

  ModelState &model;
  ModelBuilder &builder;
  ImportOptions &options;
  Tensors signatureInputs, signatureOutputs;
  std::vector<Port> order;
  llvm::DenseMap<PortKey, DeclaredInput> inputs;
  llvm::DenseSet<PortKey> named;
  llvm::DenseMap<PortKey, Port> replacements;
  Interface result;
};
} // namespace

Interface cutInterface(ModelState &model, ImportOptions &options) {
  return Cutter(model, options).run();
}

} // namespace plumb::tf_import

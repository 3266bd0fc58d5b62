// The model function's signature: its arguments, bound inputs and results.

#include "plumb/Import/ModelBuilder.h"

#include "plumb/Dialect/Plumb/IR/Trace.h"
#include "plumb/Import/Log.h"
#include "plumb/Import/Movement.h"
#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

#include "llvm/Support/JSON.h"

using namespace mlir;

namespace plumb {

ModelBuilder::ModelBuilder(MLIRContext *context, const ImportOptions &options)
    : TensorBuilder(context), options(options) {
  repair = options.repair;
  log = options.log;
  context->loadDialect<PlumbDialect, func::FuncDialect>();
  module = ModuleOp::create(loc);
  ops.setInsertionPointToEnd(module->getBody());
  function =
      func::FuncOp::create(ops, loc, "main", ops.getFunctionType({}, {}));
  ops.setInsertionPointToEnd(function.addEntryBlock());
}

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

Type ModelBuilder::getNamedType(StringRef name) {
  Type type = parseElementType(getContext(), name);
  require(bool(type), Code::BadFlag, "{0} is no supported element type",
          quote(name));
  return type;
}

/// What the model fixes stays, so that a run refuses data that contradicts it.
static void fillOpenExtents(DeclaredInput &input, ArrayRef<int64_t> data) {
  if (!input.shape)
    input.shape.emplace(data.size());
  if (input.shape->size() == data.size())
    for (auto [extent, size] : llvm::zip(*input.shape, data))
      if (!extent || !extent->isConstant())
        extent = size;
}

DeclaredInput ModelBuilder::applyInputShape(DeclaredInput input) {
  auto given = options.inputShapes.find(input.name);
  if (given == options.inputShapes.end()) {
    if (const std::vector<int64_t> *data = options.findDataShape(input.name))
      fillOpenExtents(input, *data);
    return input;
  }
  if (!given->second.elementType.empty())
    input.element = getNamedType(given->second.elementType);
  std::vector<InputExtent> extents = given->second.extents;
  // A `?` keeps the model's name for the extent, and so its ties to others.
  if (input.shape && input.shape->size() == extents.size())
    for (auto [extent, declared] : llvm::zip(extents, *input.shape))
      if (!extent && declared && !declared->isConstant())
        extent = declared;
  input.shape = std::move(extents);
  return input;
}

Tensor ModelBuilder::addArgument(const DeclaredInput &input) {
  Shape shape;
  for (auto [axis, extent] : llvm::enumerate(*input.shape))
    shape.push_back(
        extent ? *extent
               : symbols.makeFresh(input.name + "_" + std::to_string(axis)));
  argumentAttrs.push_back(ops.getDictionaryAttr(
      ops.getNamedAttr(kNameAttr, ops.getStringAttr(input.name))));
  return wrap(
      function.front().addArgument(makeType(shape, input.element), loc));
}

Tensors ModelBuilder::addInputs(ArrayRef<DeclaredInput> declared) {
  SmallVector<DeclaredInput> inputs;
  for (const DeclaredInput &input : declared) {
    loc = getSourceLocation(getContext(), {input.name, "input"});
    inputs.push_back(applyInputShape(input));
    for (const InputExtent &extent :
         inputs.back().shape.value_or(std::vector<InputExtent>()))
      if (extent)
        extent->walkSymbols([&](StringRef name) { symbols.reserve(name); });
  }
  bool hasRanks = true;
  for (const DeclaredInput &input : inputs)
    if (input.element && !input.shape && !options.bindings.contains(input.name))
      hasRanks =
          Rule(getSourceLocation(getContext(), {input.name, "input"}))
              .fail(Code::BadFlag,
                    "the model does not give this input's rank; give its shape "
                    "with {0}",
                    showFlag("--input-shape=" + input.name + "=SHAPE"));
  if (!hasRanks)
    throw ImportFailure();
  Tensors tensors;
  for (auto [input, original] : llvm::zip(inputs, declared)) {
    loc = getSourceLocation(getContext(), {input.name, "input"});
    require(bool(input.element), Code::Unsupported,
            "the type is unsupported: an input's elements must be real "
            "numbers or booleans");
    auto binding = options.bindings.find(input.name);
    tensors.push_back(
        binding == options.bindings.end()
            ? addArgument(input)
            : std::visit([&](auto &value) { return bind(input, value); },
                         binding->second));
    if (log && binding == options.bindings.end())
      log->inputs.push_back(
          {input.name, original.shape, Value(tensors.back()).getType()});
    tensors.back() = publish(input.name, tensors.back());
  }
  return tensors;
}

void ModelBuilder::dropInput(Tensor input) {
  if (auto argument = dyn_cast<BlockArgument>(Value(input))) {
    argumentAttrs.erase(argumentAttrs.begin() + argument.getArgNumber());
    function.front().eraseArgument(argument.getArgNumber());
  }
}

//===----------------------------------------------------------------------===//
// Bindings
//===----------------------------------------------------------------------===//

Tensor ModelBuilder::bind(const DeclaredInput &input,
                          const BoundTensor &value) {
  Type element = getNamedType(value.elementType);
  require(element == input.element, Code::BadFlag,
          "the bound tensor must be {0}, but is {1}",
          getElementName(input.element), getElementName(element));
  return constant(makeType(Shape(ArrayRef(value.shape)), element), input.name,
                  value.bytes);
}

/// The bits of `value` as an `element`, if that can hold it.
static std::optional<uint64_t> encode(const llvm::json::Value &value,
                                      Type element) {
  unsigned width = element.getIntOrFloatBitWidth();
  if (auto type = dyn_cast<FloatType>(element)) {
    std::optional<double> number = value.getAsNumber();
    if (!number || (*number < 0 &&
                    !APFloat::semanticsHasSignedRepr(type.getFloatSemantics())))
      return std::nullopt;
    return FloatAttr::get(type, *number)
        .getValue()
        .bitcastToAPInt()
        .getZExtValue();
  }
  if (std::optional<bool> flag = value.getAsBoolean(); flag && width == 1)
    return *flag;
  if (isUnsigned(element)) {
    std::optional<uint64_t> number = value.getAsUINT64();
    return number && llvm::isUIntN(width, *number) ? number : std::nullopt;
  }
  std::optional<int64_t> number = value.getAsInteger();
  return number && llvm::isIntN(width, *number) ? number : std::nullopt;
}

/// Appends the elements of `value`, which must be nested as `shape` says.
static bool appendElements(const llvm::json::Value &value,
                           ArrayRef<Extent> shape, Type element,
                           std::string &bytes) {
  if (const llvm::json::Array *list = value.getAsArray())
    return !shape.empty() && shape.front() == int64_t(list->size()) &&
           llvm::all_of(*list, [&](const llvm::json::Value &each) {
             return appendElements(each, shape.drop_front(), element, bytes);
           });
  std::optional<uint64_t> bits = encode(value, element);
  if (!bits || !shape.empty())
    return false;
  for (unsigned bit = 0; bit < element.getIntOrFloatBitWidth(); bit += 8)
    bytes += char(*bits >> bit);
  return true;
}

/// The JSON parser recurses once for each level of brackets.
static bool isNestedTooDeeply(StringRef text) {
  int64_t depth = 0;
  return text.contains('"') || text.contains('{') ||
         llvm::any_of(text, [&](char c) {
           return (depth += (c == '[') - (c == ']')) > kMaxRank;
         });
}

Tensor ModelBuilder::bind(const DeclaredInput &input, const std::string &text) {
  std::optional<llvm::json::Value> value;
  if (!isNestedTooDeeply(text))
    value =
        llvm::expectedToOptional(llvm::json::parse(StringRef(text).lower()));
  Shape shape;
  for (const llvm::json::Array *list = value ? value->getAsArray() : nullptr;
       list; list = list->empty() ? nullptr : list->front().getAsArray())
    shape.push_back(int64_t(list->size()));
  std::string bytes;
  require(value && appendElements(*value, shape, input.element, bytes),
          Code::BadFlag,
          "the bound value must be of type {0}, alone or in lists of equal "
          "length, but is {1}",
          getElementName(input.element), quote(text));

  Tensor tensor = constant(makeType(shape, input.element), input.name, bytes);
  if (!shape.empty() || !input.shape)
    return tensor;
  for (const InputExtent &extent : *input.shape) {
    require(extent && extent->isConstant(), Code::BadFlag,
            "one value cannot fill an open shape; bind a list, or fix the "
            "shape with --input-shape");
    shape.push_back(*extent);
  }
  return broadcastTo(tensor, shape);
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

void ModelBuilder::warn(const Twine &message, Code code) {
  if (warnings.insert({loc, ops.getStringAttr(message)}).second)
    emit(loc, code) << message;
}

static bool isEmpty(Tensor x) {
  return x && !x.isList() && llvm::is_contained(x.shape(), 0);
}

void ModelBuilder::noteEmptyResults(ArrayRef<Tensor> operands,
                                    ArrayRef<Tensor> results) {
  if (llvm::any_of(operands, isEmpty))
    return;
  for (Tensor result : llvm::make_filter_range(results, isEmpty)) {
    // Such vectors are a scalar's shape, or stand for an absent operand.
    if (result.rank() == 1 && (operands.empty() || !result.isFloat()))
      continue;
    if (!warnings.insert({loc, {}}).second)
      return;
    InFlightDiagnostic warning =
        emit(loc, Code::EmptyResult)
        << "an extent of 0 first appears here: the result is "
        << describeType(Value(result).getType());
    Shape shape = result.shape();
    return attachTraces(*warning.getUnderlyingDiagnostic(),
                        extentOf(result, llvm::find(shape, 0) - shape.begin()));
  }
}

OwningOpRef<ModuleOp> ModelBuilder::finish(ArrayRef<std::string> names,
                                           ArrayRef<Tensor> results) {
  requireNoFaults();
  for (auto [name, result] : llvm::zip(names, results))
    require(!result.isList(), Code::Unsupported,
            "an output must be a tensor, but {0} is a list", quote(name));
  SmallVector<Value> values(results.begin(), results.end());
  Block &body = function.front();
  func::ReturnOp::create(ops, function.getLoc(), values);
  function.setType(ops.getFunctionType(body.getArgumentTypes(),
                                       ValueRange(values).getTypes()));
  function.setAllArgAttrs(argumentAttrs);
  function.setAllResultAttrs(
      llvm::map_to_vector(names, [&](const std::string &name) {
        return ops.getDictionaryAttr(
            ops.getNamedAttr(kNameAttr, ops.getStringAttr(name)));
      }));
  eraseUnusedOps(body);
  return std::move(module);
}

} // namespace plumb

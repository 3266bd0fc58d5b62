// Generated code trusts its inputs, so all that it assumes is checked here.

#include "InputChecker.h"
#include "plumb/Runtime/Error.h"
#include "plumb/Runtime/Printable.h"

using namespace plumb::runtime;

InputChecker::InputChecker(std::span<const TensorSpec> specs) : specs(specs) {
  std::unordered_map<std::string_view, size_t> symbols;
  for (size_t input = 0; input < specs.size(); ++input) {
    indices.emplace(specs[input].name, input);
    for (size_t axis = 0; axis < specs[input].dims.size(); ++axis) {
      const auto *symbol = std::get_if<std::string>(&specs[input].dims[axis]);
      if (!symbol)
        continue;
      auto [known, isNew] = symbols.emplace(*symbol, openExtents.size());
      if (isNew || symbol->empty())
        openExtents.push_back({*symbol, {{input, axis}}});
      else
        openExtents[known->second].uses.push_back({input, axis});
    }
  }
}

std::vector<TensorView>
InputChecker::arrange(std::span<const NamedView> inputs) const {
  std::vector<TensorView> ordered(specs.size());
  std::vector<bool> given(specs.size());
  for (const auto &[name, tensor] : inputs) {
    auto found = indices.find(name);
    if (found == indices.end())
      found = indices.find(dropFirstPort(name));
    if (found == indices.end())
      throw Error::input("the model has no input '", printable(name),
                         "'; its inputs are: ", listNames(specs));
    if (given[found->second])
      throw Error::usage("input '", printable(name), "' is given twice");
    given[found->second] = true;
    ordered[found->second] = tensor;
  }
  for (size_t i = 0; i < specs.size(); ++i)
    if (!given[i])
      throw Error::input(
          "input '", printable(specs[i].name), "' (", toString(specs[i]),
          ") is missing; the model's inputs are: ", listNames(specs));
  return ordered;
}

static void checkType(const TensorSpec &spec, const TensorView &input) {
  auto mismatch = [&](const auto &...reason) {
    return Error::input("input '", printable(spec.name), "' must be ",
                        toString(spec), ", but is ",
                        toString(input.type, input.shape), ": ", reason...);
  };
  if (input.type != spec.type)
    throw mismatch("the element type differs");
  if (input.shape.size() != spec.dims.size())
    throw mismatch("the rank is ", input.shape.size(), " instead of ",
                   spec.dims.size());
  for (size_t axis = 0; axis < spec.dims.size(); ++axis) {
    const auto *fixed = std::get_if<int64_t>(&spec.dims[axis]);
    if (fixed && *fixed != input.shape[axis])
      throw mismatch("axis ", axis, " is ", input.shape[axis], " instead of ",
                     *fixed);
  }
  if (!byteSize(input.type, input.shape))
    throw mismatch("an extent is negative or too large");
}

static void checkData(const TensorSpec &spec, const TensorView &input) {
  if (input.numElements() == 0)
    return;
  if (!input.data)
    throw Error::usage("input '", printable(spec.name), "' has no data");
  if (reinterpret_cast<uintptr_t>(input.data) % byteSize(input.type))
    throw Error::usage("the data of input '", printable(spec.name),
                       "' is not aligned to its element size");
  if (input.type != ElementType::Bool)
    return;
  std::byte bits{0};
  for (std::byte element : input.bytes())
    bits |= element;
  if (bits > std::byte{1})
    throw Error::input("input '", printable(spec.name),
                       "' holds a boolean that is neither 0 nor 1");
}

std::string InputChecker::describe(Position position) const {
  return concat("axis ", position.axis, " of '",
                printable(specs[position.input].name), "'");
}

void InputChecker::check(std::span<const TensorView> inputs) const {
  if (inputs.size() != specs.size())
    throw Error::usage("got ", inputs.size(),
                       " inputs; the model's inputs are: ", listNames(specs));
  for (size_t i = 0; i < specs.size(); ++i) {
    checkType(specs[i], inputs[i]);
    checkData(specs[i], inputs[i]);
  }
  for (const auto &[symbol, uses] : openExtents) {
    int64_t first = uses.front().extentIn(inputs);
    for (Position use : uses)
      if (use.extentIn(inputs) != first)
        throw Error::input("the extent '", printable(symbol), "' is ", first,
                           " at ", describe(uses.front()), ", but ",
                           use.extentIn(inputs), " at ", describe(use));
  }
}

std::string
InputChecker::describeOpenExtents(std::span<const TensorView> inputs) const {
  std::string text;
  for (const auto &[symbol, uses] : openExtents)
    text += concat(text.empty() ? " (with " : ", ",
                   symbol.empty() ? describe(uses.front()) : printable(symbol),
                   " = ", uses.front().extentIn(inputs));
  return text.empty() ? text : text + ")";
}

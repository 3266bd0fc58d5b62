// Packs sequences and optionals into the tensors of the model function.

#include "Signature.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"
#include "plumb/Import/ONNX/Import.h"
#include "plumb/Import/Reduction.h"
#include "plumb/Support/Source.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace plumb::onnx_import {

static constexpr const char *kSuffixes[] = {".values", ".shapes", ".present"};

static StringRef nameKind(bool isSequence, bool isOptional) {
  if (!isSequence)
    return "optional";
  return isOptional ? "optional_sequence" : "sequence";
}

/// Marks the first tensor of each container, through `mark`. No other tensor
/// may have the name of one of its parts.
static void markContainers(TensorBuilder &builder, ArrayRef<std::string> names,
                           const llvm::StringMap<StringRef> &containers,
                           function_ref<void(unsigned, Attribute)> mark) {
  llvm::StringSet<> seen;
  for (auto [index, name] : llvm::enumerate(names)) {
    builder.require(seen.insert(name).second || containers.empty(), {},
                    "two tensors of the signature are named {0}", quote(name));
    if (containers.contains(name))
      mark(index, builder.ops.getStringAttr(containers.at(name)));
  }
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

static bool isFixed(const InputExtent &extent) {
  return extent && extent->isConstant();
}

/// The number of values in each element.
static Tensor countValues(Tensor shapes) {
  Tensor bound = cast(maximum(shapes, 1), shapes.builder().ops.getF64Type());
  check(reduce(ReduceKind::Product, bound, 1) <= kMaxElements,
        "an element may have 2^40 values, but one has more");
  return squeeze(reduce(ReduceKind::Product, abs(shapes), 1), 1);
}

static Tensor readElements(Tensor values, Tensor shapes,
                           ArrayRef<InputExtent> declared) {
  TensorBuilder &builder = values.builder();
  check(
      shapes >= 0,
      llvm::formatv("each element must have rank {0}", declared.size()).str());
  Extent count = shapes.extent(0);
  Shape all = {count};
  for (auto [axis, extent] : llvm::enumerate(declared)) {
    if (!isFixed(extent))
      continue;
    all.push_back(*extent);
    check(equal(narrow(shapes, 1, int64_t(axis), 1), builder.extent(*extent)),
          llvm::formatv("axis {0} of each element must be {1}", axis, *extent)
              .str());
  }
  if (llvm::all_of(declared, isFixed))
    return unstackToList(reshape(values, all));

  Tensor vectors = splitToList(values, countValues(shapes), 0);
  auto shapeElement = [&](const Extent &index, ArrayRef<Tensor> so) {
    Shape shape = measureExtents(narrow(shapes, 0, index, 1), "a shape");
    for (auto [extent, given] : llvm::zip(shape, declared))
      if (isFixed(given))
        extent = *given;
    return Tensors{
        listSet(so[0], index, reshape(listGet(vectors, index), shape))};
  };
  return buildFor(count, createList(builder, count, values.element()),
                  shapeElement)[0];
}

/// The container that the first of `parts` stand for, which it takes.
static Datum readContainer(const Input &input, ArrayRef<Tensor> &parts) {
  Tensor values = parts.consume_front(), shapes = parts.consume_front();
  TensorBuilder &builder = values.builder();
  builder.loc = getSourceLocation(builder.getContext(), {input.name, "input"});
  check(shapes >= -1, "an extent is negative");
  Datum datum = input.shape
                    ? Sequence(readElements(values, shapes, *input.shape))
                    : Sequence(splitToList(values, countValues(shapes), 0),
                               unstackToList(shapes));
  datum.isSequence = input.isSequence;
  if (!input.isSequence) {
    builder.require(Condition::atLeast(1, shapes.extent(0)), {},
                    "an optional has at most one value");
    datum.isPresent = builder.extent(shapes.extent(0)) > 0;
  } else if (input.isOptional) {
    datum.isPresent = parts.consume_front();
  }
  return datum;
}

static void declareParts(ModelBuilder &builder, Input &input,
                         SmallVector<DeclaredInput> &parts) {
  builder.loc = getSourceLocation(builder.getContext(), {input.name, "input"});
  builder.require(!builder.options.bindings.contains(input.name), Code::BadFlag,
                  "only a tensor can be bound, but this is a container");
  if (auto given = builder.options.inputShapes.find(input.name);
      given != builder.options.inputShapes.end()) {
    builder.require(given->second.elementType.empty(), Code::BadFlag,
                    "the elements of a container keep the model's type");
    input.shape = given->second.extents;
  }
  using Extents = std::vector<InputExtent>;
  Extent width = input.shape ? std::ssize(*input.shape) : kMaxRank;
  parts.push_back({input.name + kSuffixes[0], input.element, Extents(1)});
  parts.push_back({input.name + kSuffixes[1], builder.ops.getI64Type(),
                   Extents{std::nullopt, width}});
  if (input.isSequence && input.isOptional)
    parts.push_back(
        {input.name + kSuffixes[2], builder.ops.getI1Type(), Extents()});
}

Data Signature::addInputs(ArrayRef<Input> declared) {
  SmallVector<Input, 0> inputs(declared);
  SmallVector<DeclaredInput> parts;
  for (Input &input : inputs) {
    if (!input.isSequence && !input.isOptional) {
      parts.push_back(input);
      continue;
    }
    declareParts(builder, input, parts);
    containers[input.name + kSuffixes[0]] =
        nameKind(input.isSequence, input.isOptional);
  }
  Tensors tensors = builder.addInputs(parts);
  ArrayRef<Tensor> rest = tensors;
  Data data;
  for (const Input &input : inputs)
    data.push_back(input.isSequence || input.isOptional
                       ? readContainer(input, rest)
                       : rest.consume_front());
  return data;
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

static Tensors writeSequence(const Sequence &sequence) {
  int64_t width =
      sequence.isMixed() ? kMaxRank : sequence.getRank().value_or(0);
  auto [vectors, shapes] = sequence.flatten(width);
  return {listConcat(shapeBlankList(vectors, Extent(0))).first,
          listStack(shapeBlankList(shapes, Extent(width)))};
}

OwningOpRef<ModuleOp> Signature::finish(ArrayRef<std::string> names,
                                        const Data &outputs) {
  std::vector<std::string> partNames;
  Tensors parts;
  llvm::StringMap<StringRef> results;
  for (auto [name, datum] : llvm::zip(names, outputs)) {
    builder.loc = getSourceLocation(builder.getContext(), {name, "output"});
    if (datum.tensor) {
      partNames.push_back(name);
      parts.push_back(datum.tensor);
      continue;
    }
    Tensors own = writeSequence(*datum.elements);
    if (datum.isSequence && datum.isPresent)
      own.push_back(datum.isPresent);
    for (const char *suffix : ArrayRef(kSuffixes).take_front(own.size()))
      partNames.push_back(name + suffix);
    parts.append(own);
    results[name + kSuffixes[0]] =
        nameKind(datum.isSequence, bool(datum.isPresent));
  }

  builder.loc = builder.ops.getUnknownLoc();
  OwningOpRef<ModuleOp> module = builder.finish(partNames, parts);
  auto main = llvm::cast<func::FuncOp>(module->getBody()->front());
  markContainers(builder, partNames, results, [&](unsigned at, Attribute kind) {
    main.setResultAttr(at, kContainerAttr, kind);
  });
  partNames.clear();
  for (unsigned at : llvm::seq(main.getNumArguments()))
    partNames.push_back(main.getArgAttrOfType<StringAttr>(at, kNameAttr).str());
  markContainers(builder, partNames, containers,
                 [&](unsigned at, Attribute kind) {
                   main.setArgAttr(at, kContainerAttr, kind);
                 });
  return module;
}

} // namespace plumb::onnx_import

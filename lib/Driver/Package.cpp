// Collects what an artifact holds beside its code.

#include "Package.h"

#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Import/ONNX/Import.h"
#include "plumb/Support/Source.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace plumb;

runtime::ElementType plumb::getRuntimeType(Type element, bool isUnsigned) {
  if (element.isInteger(1))
    return runtime::ElementType::Bool;
  std::string name;
  llvm::raw_string_ostream(name) << element;
  if (isUnsigned && element.isInteger())
    name = "u" + std::to_string(element.getIntOrFloatBitWidth());
  // Only a `plumb.element` that was written by hand can be unknown.
  return runtime::parseElementType(StringRef(name).lower())
      .value_or(runtime::ElementType::I8);
}

/// Tensors without a name are called `unnamed` and their position.
static std::vector<runtime::TensorSpec> describeTensors(Attribute list,
                                                        StringRef unnamed) {
  std::vector<runtime::TensorSpec> specs;
  for (auto entry : cast<ArrayAttr>(list).getAsRange<DictionaryAttr>()) {
    auto type =
        cast<ShapedType>(entry.getAs<TypeAttr>(exec::kTypeAttr).getValue());
    auto name = entry.getAs<StringAttr>(kNameAttr);
    Type element = type.getElementType();
    if (auto narrow = entry.getAs<TypeAttr>(kElementAttr);
        narrow && element.isInteger(8))
      element = narrow.getValue();
    runtime::TensorSpec spec{
        name ? name.str() : (unnamed + Twine(specs.size())).str(),
        getRuntimeType(element, entry.contains(kUnsignedAttr))};
    if (auto container = entry.getAs<StringAttr>(kContainerAttr))
      spec.container = container.str();
    auto texts = entry.getAs<ArrayAttr>(kDimsAttr);
    for (auto [axis, size] : llvm::enumerate(type.getShape())) {
      auto text = texts && axis < texts.size()
                      ? dyn_cast<StringAttr>(texts[axis])
                      : nullptr;
      if (ShapedType::isStatic(size))
        spec.dims.emplace_back(size);
      else
        spec.dims.emplace_back(text ? text.str() : "");
    }
    specs.push_back(std::move(spec));
  }
  return specs;
}

static runtime::Launch describeLaunch(Operation *op,
                                      SymbolTableCollection &symbols) {
  auto name = op->getAttrOfType<SymbolRefAttr>("kernel");
  Operation *kernel = symbols.lookupNearestSymbolFrom(op, name);
  runtime::Launch launch{name.getLeafReference().str()};
  if (auto family = kernel->getAttrOfType<StringAttr>(exec::kFamilyAttr))
    launch.family = family.str();
  if (auto flops = kernel->getAttrOfType<IntegerAttr>(exec::kFlopsAttr))
    launch.flops = flops.getInt();
  for (const SourceNode &node : getSourceNodes(op->getLoc()))
    launch.nodes.push_back(node.name.str());
  return launch;
}

/// The elements as they lie in memory, owned by the context.
static FailureOr<ArrayRef<char>> getBytes(exec::WeightOp op) {
  ElementsAttr value = op.getValue();
  int64_t size =
      value.getNumElements() * exec::getStorageBytes(value.getElementType());
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
    if (std::ssize(resource.getData()) == size)
      return resource.getData();
  } else if (auto dense = dyn_cast<DenseElementsAttr>(value)) {
    // The attribute keeps booleans as bits, and one element of a splat.
    std::string bytes;
    if (value.getElementType().isInteger(1))
      llvm::append_range(bytes, dense.getValues<bool>());
    while (std::ssize(bytes) < size)
      llvm::append_range(bytes, dense.getRawData());
    StringRef kept = StringAttr::get(op.getContext(), bytes);
    return ArrayRef(kept.data(), kept.size());
  }
  return emitError(op.getLoc(), "the data of this constant is missing");
}

FailureOr<CompiledModel> plumb::describeModel(ModuleOp module,
                                              const Target &target) {
  func::FuncOp host = exec::getHostFunction(module);
  CompiledModel model;
  runtime::Metadata &metadata = model.metadata;
  metadata.target = target.getName();
  metadata.architecture = target.getArchitecture();
  metadata.features = target.getFeatures();
  metadata.signature = {
      describeTensors(host->getAttr(exec::kInputsAttr), "input"),
      describeTensors(host->getAttr(exec::kResultsAttr), "output")};

  SymbolTableCollection symbols;
  for (Operation *op : exec::getHostOps(host))
    if (isa<exec::LaunchOp, exec::EnqueueOp>(op))
      metadata.launches.push_back(describeLaunch(op, symbols));

  for (auto weight : host.getOps<exec::WeightOp>()) {
    FailureOr<ArrayRef<char>> bytes = getBytes(weight);
    if (failed(bytes))
      return failure();
    model.weights.pieces.push_back(
        {weight.getOffset(), runtime::asBytes({bytes->data(), bytes->size()})});
    model.weights.size = std::max<size_t>(model.weights.size,
                                          weight.getOffset() + bytes->size());
  }
  return model;
}

// Lists the tensors that an import has met, whether or not it succeeded.

#include "Compilation.h"
#include "Package.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Dialect/Plumb/IR/PlumbOps.h"
#include "plumb/Support/Source.h"

#include "llvm/Support/GlobPattern.h"

using namespace mlir;
using namespace plumb;

/// The extents that stand in for those of a failed node mean nothing to a user.
static runtime::Dim describeExtent(const Extent &extent) {
  if (extent.isConstant())
    return extent.getOffset();
  bool isKnown = true;
  extent.walkSymbols([&](StringRef name) {
    isKnown &= !name.starts_with(ImportLog::kStandIn);
  });
  return isKnown ? extent.getSymbol().value_or(extent.str()).str() : "";
}

static InnerTensor describe(const ImportLog::Tensor &logged) {
  InnerTensor tensor{{logged.name}, logged.kind};
  auto list = dyn_cast_if_present<ListType>(logged.type);
  auto type = dyn_cast_if_present<RankedTensorType>(list ? list.getElement()
                                                         : logged.type);
  tensor.isKnown = bool(type);
  if (!type)
    return tensor;
  tensor.spec.container = list ? "list" : "";
  tensor.spec.type = getRuntimeType(type.getElementType(),
                                    type.getElementType().isUnsignedInteger());
  auto extents = dyn_cast_if_present<ExtentsAttr>(type.getEncoding());
  for (auto [axis, size] : llvm::enumerate(type.getShape()))
    tensor.spec.dims.push_back(extents
                                   ? describeExtent(extents.getExtents()[axis])
                               : ShapedType::isStatic(size) ? runtime::Dim(size)
                                                            : runtime::Dim(""));
  return tensor;
}

/// MLIR has no names for its values, so each goes by its source node's.
static std::vector<ImportLog::Tensor> listValues(ModuleOp module) {
  std::vector<ImportLog::Tensor> tensors;
  auto add = [&](Value value) {
    SmallVector<SourceNode, 1> nodes = getSourceNodes(value.getLoc());
    if (nodes.empty() || !isa<RankedTensorType, ListType>(value.getType()))
      return;
    if (!tensors.empty() && tensors.back().name == nodes.front().name)
      tensors.pop_back();
    tensors.push_back(
        {nodes.front().name.str(), nodes.front().kind.str(), value.getType()});
  };
  func::FuncOp host = exec::getHostFunction(module);
  llvm::for_each(host.getArguments(), add);
  for (Operation &op : host.getOps())
    llvm::for_each(op.getResults(), add);
  return tensors;
}

InspectReport plumb::inspect(const std::string &path,
                             const CompileOptions &options, StringRef pattern) {
  // A part of a name need not be a valid glob.
  std::optional<llvm::GlobPattern> whole =
      llvm::expectedToOptional(llvm::GlobPattern::create(pattern));

  InspectReport report;
  bool hasTensors = false;
  auto list = [&](ArrayRef<ImportLog::Tensor> tensors) {
    hasTensors = !tensors.empty();
    for (const ImportLog::Tensor &tensor : tensors)
      if (StringRef(tensor.name).contains(pattern) ||
          (whole && whole->match(tensor.name)))
        report.tensors.push_back(describe(tensor));
  };
  try {
    Compilation compilation(path, options, list);
    if (isMLIRFile(path))
      list(listValues(compilation.getModule()));
  } catch (const CompileError &error) {
    if (!hasTensors || error.kind() != runtime::ErrorKind::Input)
      throw;
    report.errors = error.findings;
  }
  return report;
}

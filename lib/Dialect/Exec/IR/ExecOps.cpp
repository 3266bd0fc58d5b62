// The `plumb_exec` dialect and the verifiers of its ops.

#include "plumb/Dialect/Exec/IR/ExecOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace plumb::exec;

#include "plumb/Dialect/Exec/IR/ExecOpsDialect.cpp.inc"
#include "plumb/Dialect/Exec/IR/ExecOpsEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "plumb/Dialect/Exec/IR/ExecOpsTypes.cpp.inc"

#define GET_OP_CLASSES
#include "plumb/Dialect/Exec/IR/ExecOps.cpp.inc"

void ExecDialect::initialize() {
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "plumb/Dialect/Exec/IR/ExecOps.cpp.inc"
      >();
}

func::FuncOp plumb::exec::getHostFunction(ModuleOp module) {
  auto hosts = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return !function->hasAttr(kFamilyAttr); });
  if (hosts.size() == 1 && hosts.front().getBody().hasOneBlock())
    return hosts.front();
  emitError(module.getLoc(), "a model must be one function with one block");
  return {};
}

static void collectHostOps(Region &region, SmallVector<Operation *> &ops) {
  for (Operation &op : region.getOps()) {
    ops.push_back(&op);
    if (isa<RegionBranchOpInterface>(op))
      for (Region &inner : op.getRegions())
        collectHostOps(inner, ops);
  }
}

SmallVector<Operation *> plumb::exec::getHostOps(func::FuncOp host) {
  SmallVector<Operation *> ops;
  collectHostOps(host.getBody(), ops);
  return ops;
}

void plumb::exec::eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (isOpTriviallyDead(&op))
      op.erase();
    else if (isa<RegionBranchOpInterface>(op))
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          eraseDeadOps(inner);
  }
}

Type plumb::exec::getStorageType(Type element) {
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 8)
                              : element;
}

int64_t plumb::exec::getStorageBytes(Type element) {
  return getStorageType(element).getIntOrFloatBitWidth() / 8;
}

static LogicalResult verifySizes(Operation *op, RankedTensorType type,
                                 ValueRange sizes) {
  if (type.getNumDynamicDims() == sizes.size())
    return success();
  return op->emitOpError() << "needs " << type.getNumDynamicDims()
                           << " sizes, but has " << sizes.size();
}

static func::FuncOp findKernel(Operation *user, FlatSymbolRefAttr name,
                               SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<func::FuncOp>(user, name);
  if (kernel && kernel->hasAttr(kFamilyAttr))
    return kernel;
  user->emitOpError() << name << " is no kernel";
  return {};
}

LogicalResult SizedOp::verify() {
  return verifySizes(*this, getType(), getSizes());
}

LogicalResult DispatchOp::verify() {
  if (getInto() && getInto().getType() != getType())
    return emitOpError("can only write into a tensor of its own type");
  return verifySizes(*this, getType(), getSizes());
}

LogicalResult DispatchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  func::FuncOp kernel = findKernel(*this, getKernelAttr(), symbols);
  if (!kernel)
    return failure();
  auto type =
      FunctionType::get(getContext(), getArguments().getTypes(), getType());
  if (kernel.getFunctionType() != type)
    return emitOpError() << "calls a kernel of type "
                         << kernel.getFunctionType() << " as " << type;
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  func::FuncOp kernel = findKernel(*this, getKernelAttr(), symbols);
  if (!kernel)
    return failure();
  SmallVector<Type> expected;
  for (Type type : llvm::concat<const Type>(kernel.getArgumentTypes(),
                                            kernel.getResultTypes()))
    expected.push_back(isa<ShapedType>(type) ? BufferType::get(getContext())
                                             : type);
  SmallVector<Type> given(getArguments().getTypes());
  if (getTasks())
    given.append(2, IndexType::get(getContext()));
  if (given != expected)
    return emitOpError() << "does not fit a kernel of type "
                         << kernel.getFunctionType();
  return success();
}

LogicalResult EnqueueOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (getBuffers().size() != getBytes().size())
    return emitOpError("needs a size for each buffer");
  auto kernel =
      symbols.lookupNearestSymbolFrom<FunctionOpInterface>(*this, getKernel());
  if (!kernel || !kernel->hasAttr(kFamilyAttr))
    return emitOpError() << getKernel() << " is no kernel";
  if (kernel.getNumArguments() != getBuffers().size() + getScalars().size())
    return emitOpError() << "does not fit a kernel of type "
                         << kernel.getFunctionType();
  return success();
}

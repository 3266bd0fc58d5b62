// Writes the entry point and the task functions that plumb/Runtime/Host.h
// describes.

#include "plumb/Conversion/ExecToLLVM/Passes.h"

#include "SerialLoops.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Runtime/Host.h"
#include "plumb/Support/Source.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

namespace plumb {
#define GEN_PASS_DEF_EXECTOLLVMPASS
#include "plumb/Conversion/ExecToLLVM/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::exec;

namespace {
// The members of `PlumbHost` and of `PlumbBuffer`, which are all pointers.
enum HostMember : uint8_t {
  Allocate,
  ParallelFor,
  Fail,
  Release,
  Entropy,
  Enqueue,
  Access
};
enum BufferMember : uint8_t { Data, Extents, BufferMembers };

class HostLowering {
public:
  explicit HostLowering(ModuleOp module)
      : builder(module.getLoc(), module.getContext()),
        types(module.getContext()),
        pointer(builder.getType<LLVM::LLVMPointerType>()),
        i64(builder.getI64Type()) {}

  void lowerKernel(func::FuncOp kernel);
  void lowerHost(func::FuncOp function);

private:
  Value constant(int64_t value) {
    return LLVM::ConstantOp::create(builder, i64, value);
  }
  Value toInteger(Value value);
  Value toIndex(Value value) {
    return arith::IndexCastOp::create(builder, builder.getIndexType(), value);
  }
  Value getAddress(Value array, Type element, LLVM::GEPArg position) {
    return LLVM::GEPOp::create(builder, pointer, element, array,
                               ArrayRef(position));
  }
  Value load(Value array, Type element, LLVM::GEPArg position) {
    return LLVM::LoadOp::create(builder, element,
                                getAddress(array, element, position));
  }
  void returnStatus(int status) {
    LLVM::ReturnOp::create(
        builder,
        Value(LLVM::ConstantOp::create(builder, builder.getI32Type(), status)));
  }
  Value callHost(HostMember member, Type result, ArrayRef<Value> arguments);
  void failUnless(Value condition, StringRef message = {});
  Value getMessage(StringRef text);
  Value allocate(int64_t slot, Value bytes);

  Value toMemRef(Value address, Type type);
  bool placeInScratch(func::FuncOp kernel);
  void lowerSerial(func::FuncOp function);
  void lowerBody(Region &body);
  SmallVector<Value> lower(Operation *op);
  SmallVector<Value> lowerInput(InputOp op);
  void lowerOutput(OutputOp op);
  void storeWords(ValueRange values);
  void lowerLaunch(LaunchOp op);
  void callDevice(HostMember member, Operation *op, ArrayRef<Value> arguments);

  ImplicitLocOpBuilder builder;
  LLVMTypeConverter types;
  Type pointer, i64;
  Value host, weights, inputs, results, words;
  DenseMap<Operation *, int64_t> launches;
  llvm::StringMap<LLVM::GlobalOp> messages;
};

struct ExecToLLVMPass : plumb::impl::ExecToLLVMPassBase<ExecToLLVMPass> {
  void runOnOperation() override;
};
} // namespace

static std::string getTaskName(StringRef kernel) {
  return (kernel + ".task").str();
}

static void makeInternal(func::FuncOp function) {
  function->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(function.getContext(), LLVM::Linkage::Internal));
}

Value HostLowering::toInteger(Value value) {
  if (!value.getType().isIndex())
    return value;
  return arith::IndexCastOp::create(builder, i64, value);
}

/// Kernels use nothing of a descriptor but its pointer.
Value HostLowering::toMemRef(Value address, Type type) {
  auto descriptor = MemRefDescriptor::poison(builder, builder.getLoc(),
                                             types.convertType(type));
  descriptor.setAlignedPtr(builder, builder.getLoc(), address);
  return UnrealizedConversionCastOp::create(builder, type, Value(descriptor))
      .getResult(0);
}

/// Moves the large buffers of `kernel` off the caller's stack, which may be
/// small. Returns whether it now takes the scratch memory as its last argument.
bool HostLowering::placeInScratch(func::FuncOp kernel) {
  constexpr int64_t kMaxStackBytes = 4096;
  OpBuilder::InsertionGuard guard(builder);
  Value scratch;
  int64_t used = 0;
  auto isKept = [](memref::AllocaOp op) { return op->hasAttr(kKeptAttr); };
  auto all = kernel.getOps<memref::AllocaOp>();
  auto buffers = llvm::filter_to_vector(all, isKept);
  llvm::copy_if(all, std::back_inserter(buffers), std::not_fn(isKept));
  for (memref::AllocaOp op : buffers) {
    int64_t bytes = op.getType().getNumElements() *
                    getStorageBytes(op.getType().getElementType());
    if ((bytes <= kMaxStackBytes && !isKept(op)) ||
        used + bytes > PLUMB_SCRATCH_BYTES)
      continue;
    if (!scratch) {
      NamedAttribute noAlias(LLVM::LLVMDialect::getNoAliasAttrName(),
                             builder.getUnitAttr());
      (void)kernel.insertArgument(kernel.getNumArguments(), pointer,
                                  builder.getDictionaryAttr(noAlias),
                                  kernel.getLoc());
      scratch = kernel.getArguments().back();
    }
    builder.setInsertionPoint(op);
    op.replaceAllUsesWith(
        toMemRef(getAddress(scratch, builder.getI8Type(), constant(used)),
                 op.getType()));
    op.erase();
    used += llvm::alignTo(bytes, int64_t(PLUMB_BUFFER_ALIGNMENT));
  }
  return scratch != nullptr;
}

void HostLowering::lowerKernel(func::FuncOp kernel) {
  builder.setInsertionPoint(kernel);
  builder.setLoc(kernel.getLoc());
  auto task = LLVM::LLVMFuncOp::create(
      builder, getTaskName(kernel.getName()),
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  {pointer, i64, i64, pointer}),
      LLVM::Linkage::Internal);
  builder.setInsertionPointToEnd(task.addEntryBlock(builder));

  SmallVector<Value> arguments;
  for (auto [position, type] :
       llvm::enumerate(kernel.getArgumentTypes().drop_back(2))) {
    Value word = getAddress(task.getArgument(0), i64, int32_t(position));
    if (!isa<MemRefType>(type)) {
      Value scalar = load(word, types.convertType(type), 0);
      arguments.push_back(type.isIndex() ? toIndex(scalar) : scalar);
      continue;
    }
    // Only the result is written, and it overlaps no other buffer.
    arguments.push_back(toMemRef(load(word, pointer, 0), type));
    kernel.setArgAttr(position, LLVM::LLVMDialect::getNoAliasAttrName(),
                      builder.getUnitAttr());
  }
  arguments.append(
      {toIndex(task.getArgument(1)), toIndex(task.getArgument(2))});
  if (placeInScratch(kernel))
    arguments.push_back(task.getArgument(3));
  func::CallOp::create(builder, kernel, arguments);
  LLVM::ReturnOp::create(builder, ValueRange());
  makeInternal(kernel);
}

Value HostLowering::callHost(HostMember member, Type result,
                             ArrayRef<Value> arguments) {
  SmallVector<Value> operands = {load(host, pointer, int32_t(member)), host};
  operands.append(arguments.begin(), arguments.end());
  auto type = LLVM::LLVMFunctionType::get(
      result ? result : builder.getType<LLVM::LLVMVoidType>(),
      llvm::to_vector(ValueRange(operands).drop_front().getTypes()));
  return LLVM::CallOp::create(builder, type, operands).getResult();
}

Value HostLowering::getMessage(StringRef text) {
  LLVM::GlobalOp &global = messages[text];
  if (!global) {
    OpBuilder top(builder.getBlock()->getParentOp());
    global = LLVM::GlobalOp::create(
        top, builder.getLoc(),
        LLVM::LLVMArrayType::get(top.getI8Type(), text.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Private,
        "message." + std::to_string(messages.size()),
        top.getStringAttr(text.str() + '\0'));
  }
  return LLVM::AddressOfOp::create(builder, global);
}

void HostLowering::failUnless(Value condition, StringRef message) {
  Block *before = builder.getBlock();
  Block *after = before->splitBlock(builder.getInsertionPoint());
  Block *failure =
      builder.createBlock(before->getParent(), before->getParent()->end());
  if (!message.empty())
    callHost(Fail, {}, getMessage(message));
  returnStatus(1);
  builder.setInsertionPointToEnd(before);
  LLVM::CondBrOp::create(builder, condition, after, failure);
  builder.setInsertionPointToStart(after);
}

Value HostLowering::allocate(int64_t slot, Value bytes) {
  Value memory =
      callHost(Allocate, pointer, {constant(slot), toInteger(bytes)});
  SmallVector<SourceNode, 1> nodes = getSourceNodes(builder.getLoc());
  failUnless(LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::ne, memory,
                                  LLVM::ZeroOp::create(builder, pointer)),
             slot == PLUMB_SLOT_ARENA || nodes.empty()
                 ? ""
                 : nodes.front().str() + ": no room for the result");
  return memory;
}

SmallVector<Value> HostLowering::lowerInput(InputOp op) {
  auto first = int32_t(op.getPosition() * BufferMembers);
  SmallVector<Value> values = {load(inputs, pointer, first + Data)};
  Value shape = load(inputs, pointer, first + Extents);
  for (int32_t axis : llvm::seq(int32_t(op.getExtents().size())))
    values.push_back(toIndex(load(shape, i64, axis)));
  return values;
}

void HostLowering::lowerOutput(OutputOp op) {
  auto first = int32_t(op.getPosition() * BufferMembers);
  Value shape = load(results, pointer, first + Extents);
  for (auto [axis, extent] : llvm::enumerate(op.getExtents()))
    LLVM::StoreOp::create(builder, toInteger(extent),
                          getAddress(shape, i64, int32_t(axis)));
  LLVM::StoreOp::create(builder, op->getOperand(0),
                        getAddress(results, pointer, first + Data));
}

void HostLowering::storeWords(ValueRange values) {
  for (auto [position, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(builder, toInteger(value),
                          getAddress(words, i64, int32_t(position)));
}

/// Passes the operands of `op` as words, ahead of `arguments`.
void HostLowering::callDevice(HostMember member, Operation *op,
                              ArrayRef<Value> arguments) {
  storeWords(op->getOperands());
  SmallVector<Value> all = {words};
  llvm::append_range(all, arguments);
  Value status = callHost(member, i64, all);
  failUnless(LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::eq, status,
                                  constant(0)));
}

void HostLowering::lowerLaunch(LaunchOp op) {
  storeWords(op.getArguments());
  Value task =
      LLVM::AddressOfOp::create(builder, pointer, getTaskName(op.getKernel()));
  callHost(ParallelFor, {},
           {task, words, toInteger(op.getTasks()), constant(launches.at(op))});
}

/// The values that replace the results of `op`. Its buffers are pointers by
/// now, so they are taken as plain operands.
SmallVector<Value> HostLowering::lower(Operation *op) {
  using Values = SmallVector<Value>;
  Type byte = builder.getI8Type();
  return TypeSwitch<Operation *, Values>(op)
      .Case([&](InputOp input) { return lowerInput(input); })
      .Case([&](OutputOp output) {
        lowerOutput(output);
        return Values();
      })
      .Case([&](ResultOp result) {
        return Values{
            allocate(int64_t(result.getPosition()), result.getBytes())};
      })
      .Case([&](HeapOp heap) {
        return Values{allocate(PLUMB_SLOT_HEAP, heap.getBytes())};
      })
      .Case([&](ReleaseOp) {
        callHost(Release, {}, op->getOperand(0));
        return Values();
      })
      .Case([&](exec::EntropyOp) { return Values{callHost(Entropy, i64, {})}; })
      .Case([&](ArenaOp arena) {
        return Values{allocate(PLUMB_SLOT_ARENA, arena.getBytes())};
      })
      .Case([&](WeightOp weight) {
        return Values{
            getAddress(weights, byte, constant(int64_t(weight.getOffset())))};
      })
      .Case([&](OffsetOp offset) {
        return Values{
            getAddress(op->getOperand(0), byte, toInteger(offset.getBytes()))};
      })
      .Case([&](LoadOp element) {
        Type type = element.getType();
        Value value = load(op->getOperand(0), getStorageType(type),
                           toInteger(element.getPosition()));
        if (value.getType() != type)
          value = LLVM::TruncOp::create(builder, type, value);
        return Values{value};
      })
      .Case([&](StoreOp element) {
        Value value = element.getValue();
        Type type = getStorageType(value.getType());
        if (value.getType() != type)
          value = LLVM::ZExtOp::create(builder, type, value);
        LLVM::StoreOp::create(builder, value,
                              getAddress(op->getOperand(1), type,
                                         toInteger(element.getPosition())));
        return Values();
      })
      .Case([&](LaunchOp launch) {
        lowerLaunch(launch);
        return Values();
      })
      .Case([&](EnqueueOp) {
        callDevice(Enqueue, op, constant(launches.at(op)));
        return Values();
      })
      .Case([&](AccessOp access) {
        callDevice(Access, op,
                   {constant(int64_t(access.getReads().size())),
                    constant(int64_t(access.getWrites().size()))});
        return Values();
      })
      .Case([&](cf::AssertOp check) {
        failUnless(check.getArg(), check.getMsg());
        return Values();
      })
      .Default([&](Operation *) {
        returnStatus(0);
        return Values();
      });
}

/// Leaves branches between blocks, from which a failure can return.
static void flattenControlFlow(func::FuncOp function) {
  RewritePatternSet patterns(function.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  ConversionTarget target(*function.getContext());
  target.addIllegalOp<scf::ForOp, scf::IfOp, scf::WhileOp>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  (void)applyPartialConversion(function, target, std::move(patterns));
}

void HostLowering::lowerBody(Region &body) {
  SmallVector<Operation *> ops;
  auto makePointers = [&](ValueRange values) {
    for (Value value : values)
      if (isa<BufferType>(value.getType()))
        value.setType(pointer);
  };
  bool isEntry = isa<LLVM::LLVMFuncOp>(body.getParentOp());
  body.walk([&](Block *block) { makePointers(block->getArguments()); });
  body.walk([&](Operation *op) {
    makePointers(op->getResults());
    if (isa<ExecDialect>(op->getDialect()) ||
        (isEntry && isa<cf::AssertOp, func::ReturnOp>(op)))
      ops.push_back(op);
  });

  // From the end, so that splitting a block moves few ops.
  for (Operation *op : llvm::reverse(ops)) {
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    op->replaceAllUsesWith(lower(op));
    op->erase();
  }
}

void HostLowering::lowerSerial(func::FuncOp function) {
  lowerBody(function.getBody());
  Block &body = function.front();
  function.setType(builder.getFunctionType(
      body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
  makeInternal(function);
}

void HostLowering::lowerHost(func::FuncOp function) {
  int64_t mostArguments = 0;
  for (Operation *op : getHostOps(function)) {
    if (isa<LaunchOp, EnqueueOp>(op))
      launches.try_emplace(op, launches.size());
    if (isa<LaunchOp, EnqueueOp, AccessOp>(op))
      mostArguments = std::max<int64_t>(mostArguments, op->getNumOperands());
  }
  for (func::FuncOp serial : outlineSerialLoops(function))
    lowerSerial(serial);
  flattenControlFlow(function);
  builder.setInsertionPoint(function);
  builder.setLoc(function.getLoc());
  auto entry = LLVM::LLVMFuncOp::create(
      builder, kEntryName,
      LLVM::LLVMFunctionType::get(builder.getI32Type(),
                                  {pointer, pointer, pointer, pointer}));
  Region &body = entry.getBody();
  body.takeBody(function.getBody());
  function.erase();
  for (Value *argument : {&host, &weights, &inputs, &results})
    *argument = body.addArgument(pointer, entry.getLoc());

  builder.setInsertionPointToStart(&body.front());
  words =
      LLVM::AllocaOp::create(builder, pointer, i64, constant(mostArguments));
  lowerBody(body);
}

void ExecToLLVMPass::runOnOperation() {
  ModuleOp module = getOperation();
  func::FuncOp host = getHostFunction(module);
  if (!host)
    return signalPassFailure();
  if (!host->hasAttr(kInputsAttr) ||
      !llvm::all_of(getHostOps<LaunchOp>(host),
                    [](LaunchOp launch) { return launch.getTasks(); })) {
    host.emitError("plan memory and generate kernels first");
    return signalPassFailure();
  }
  HostLowering lowering(module);
  for (auto kernel : module.getOps<func::FuncOp>())
    if (kernel != host && kernel.getNumResults() == 0)
      lowering.lowerKernel(kernel);
  lowering.lowerHost(host);
}

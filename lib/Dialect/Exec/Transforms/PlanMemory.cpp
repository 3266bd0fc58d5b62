// Gives each tensor of the host function a place in memory.

#include "plumb/Dialect/Exec/Transforms/Passes.h"

#include "Arena.h"
#include "plumb/Dialect/Exec/Analysis/Indexing.h"
#include "plumb/Dialect/Exec/Analysis/Roles.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Support/Source.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <set>

namespace plumb {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "plumb/Dialect/Exec/Transforms/Passes.h.inc"
} // namespace plumb

using namespace mlir;
using namespace plumb;
using namespace plumb::exec;

/// A cache line, and the widest vector.
static constexpr int64_t kAlignment = 64;
/// Far more than any memory, and far less than what overflows an `index`.
static constexpr double kMaxBytes = 0x1p50;

namespace {
class Planner {
public:
  /// The arena is allocated after `lastScalar`, or first if that is null.
  Planner(func::FuncOp host, Operation *lastScalar)
      : host(host), lastScalar(lastScalar), ownership(host), extents(host),
        builder(host.getLoc(), host.getContext()),
        bufferType(builder.getType<BufferType>()) {}

  void plan();

private:
  Value getBuffer(Value tensor) {
    // A carried tensor becomes a buffer itself.
    Value storage = ownership.getStorage(tensor);
    return buffers.lookup_or(storage, storage);
  }
  Extent countBytes(Value tensor) {
    return product(extents.getShape(tensor)) *
           getStorageBytes(getElementTypeOrSelf(tensor));
  }
  Value build(const Extent &extent) {
    return extents.build(builder, builder.getLoc(), extent);
  }
  Value buildPosition(Value tensor, ValueRange indices) {
    return build(linearize(extents.getExtents(getAsOpFoldResult(indices)),
                           extents.getShape(tensor)));
  }
  void checkSize(Value tensor);

  void placeInputsAndWeights();
  void placeTensors();
  void placeInArena(ArrayRef<Value> tensors);
  void launchCopy(CopyOp op);
  void rewrite(Operation *op);
  void carrySizes(Operation *op);
  void removeTensors();

  func::FuncOp host;
  Operation *lastScalar;
  Ownership ownership;
  ExtentAnalysis extents;
  ImplicitLocOpBuilder builder;
  Type bufferType;
  /// By storage.
  DenseMap<Value, Value> buffers;
  /// The extents of inputs and of carried tensors; null where they are static.
  DenseMap<Value, SmallVector<Value>> sizes;
  SmallVector<Operation *> rewritten;
};

struct PlanMemoryPass : plumb::impl::PlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override;
};
} // namespace

static bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

/// Sizes are multiplied as floats, which cannot wrap around.
void Planner::checkSize(Value tensor) {
  if (countBytes(tensor).isConstant())
    return;
  auto constant = [&](double value) -> Value {
    return arith::ConstantOp::create(builder, builder.getF64FloatAttr(value));
  };
  Value bytes = constant(double(getStorageBytes(getElementTypeOrSelf(tensor))));
  for (const Extent &extent : extents.getShape(tensor)) {
    Value size = arith::IndexCastOp::create(builder, builder.getI64Type(),
                                            build(extent));
    bytes = builder.createOrFold<arith::MulFOp>(
        bytes, builder.createOrFold<arith::SIToFPOp>(bytes.getType(), size));
  }
  SmallVector<SourceNode, 1> nodes = getSourceNodes(tensor.getLoc());
  cf::AssertOp::create(
      builder,
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, bytes,
                            constant(kMaxBytes)),
      (nodes.empty() ? "" : nodes.front().str() + ": ") +
          "out of memory: a tensor would have over 2^50 bytes");
}

/// Moves the scalar ops that wait for no kernel to the front, so that the
/// checks among them run before the arena is sized. Returns the last of them.
static Operation *hoistScalars(func::FuncOp host) {
  DenseSet<Operation *> late;
  Operation *first = nullptr;
  for (Operation &op : llvm::make_early_inc_range(host.front())) {
    if (op.getNumRegions() != 0 || isa<tensor::ExtractOp, func::ReturnOp>(op) ||
        llvm::any_of(op.getResults(), isTensor) ||
        llvm::any_of(op.getOperands(), [&](Value operand) {
          return late.contains(operand.getDefiningOp());
        })) {
      late.insert(&op);
      first = first ? first : &op;
    } else if (first) {
      op.moveBefore(first);
    }
  }
  return first->getPrevNode();
}

void Planner::placeInputsAndWeights() {
  builder.setInsertionPointToStart(&host.front());
  for (BlockArgument argument : host.getArguments()) {
    SmallVector<Type> types(cast<ShapedType>(argument.getType()).getRank(),
                            builder.getIndexType());
    auto input =
        InputOp::create(builder, bufferType, types, argument.getArgNumber());
    buffers[argument] = input.getBuffer();
    sizes[argument] = input.getExtents();
  }

  // In the order of their use, so that a run streams through them.
  DenseMap<Attribute, Value> weights;
  uint64_t offset = 0;
  for (Operation *op : getHostOps(host))
    for (Value operand : op->getOperands()) {
      ElementsAttr value;
      if (!matchPattern(operand, m_Constant(&value)))
        continue;
      Value &weight = weights[value];
      if (!weight) {
        weight = WeightOp::create(builder, operand.getLoc(), bufferType, offset,
                                  value);
        offset += llvm::alignTo(countBytes(operand).getOffset(), kAlignment);
      }
      buffers[operand] = weight;
    }
}

void Planner::placeInArena(ArrayRef<Value> tensors) {
  DenseMap<Value, Extent> bytes;
  std::set<Extent, Extent::Less> checked;
  for (Value tensor : tensors) {
    // A branch that does not run may have any size.
    bytes[tensor] = max(countBytes(tensor), 0);
    if (checked.insert(bytes[tensor]).second)
      checkSize(tensor);
  }
  ArenaPlan plan = planArena(host, ownership, bytes);
  SmallVector<Value> offsets = {build(0)};
  for (const Extent &size : plan.slotSizes)
    offsets.push_back(builder.createOrFold<arith::AddIOp>(
        offsets.back(), build(ceilDiv(size, kAlignment) * kAlignment)));
  Value arena = ArenaOp::create(builder, bufferType, offsets.pop_back_val());
  for (Value &offset : offsets)
    offset = OffsetOp::create(builder, bufferType, arena, offset);
  for (auto [tensor, slot] : plan.slots)
    buffers[tensor] = offsets[slot];
}

void Planner::placeTensors() {
  DenseMap<Value, unsigned> results;
  for (OpOperand &result : host.front().getTerminator()->getOpOperands())
    results.try_emplace(ownership.getStorage(result.get()),
                        result.getOperandNumber());

  SmallVector<Value> inArena;
  for (Operation *op : getHostOps(host)) {
    if (!isa<DispatchOp, CopyOp, tensor::EmptyOp>(op) || getUpdatedOperand(op))
      continue;
    Value tensor = op->getResult(0);
    bool isResult =
        results.contains(tensor) && !ownership.carried.contains(tensor);
    if (!isResult && !ownership.carried.contains(tensor) &&
        llvm::all_of(extents.getShape(tensor), [&](const Extent &extent) {
          return extents.isKnownAtEntry(extent);
        })) {
      inArena.push_back(tensor);
      continue;
    }
    builder.setInsertionPoint(op);
    checkSize(tensor);
    Value bytes = build(countBytes(tensor));
    if (isResult)
      buffers[tensor] = ResultOp::create(builder, op->getLoc(), bufferType,
                                         results[tensor], bytes);
    else
      buffers[tensor] =
          HeapOp::create(builder, op->getLoc(), bufferType, bytes);
  }
  if (lastScalar)
    builder.setInsertionPointAfter(lastScalar);
  else
    builder.setInsertionPointToStart(&host.front());
  if (!inArena.empty())
    placeInArena(inArena);
}

void Planner::launchCopy(CopyOp op) {
  auto flat = RankedTensorType::get(ShapedType::kDynamic,
                                    op.getType().getElementType());
  std::string name;
  llvm::raw_string_ostream(name) << "copy_" << flat.getElementType();
  LaunchOp::create(builder, name,
                   ValueRange{getBuffer(op.getInput()),
                              build(product(extents.getShape(op))),
                              getBuffer(op)},
                   Value());
  auto module = host->getParentOfType<ModuleOp>();
  if (module.lookupSymbol(name))
    return;

  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(module.getBody());
  auto kernel = func::FuncOp::create(
      builder, name,
      builder.getFunctionType({flat, builder.getIndexType()}, flat));
  kernel.setPrivate();
  kernel->setAttr(kFamilyAttr, builder.getStringAttr(getFamilyName(Role::Map)));
  builder.setInsertionPointToEnd(kernel.addEntryBlock());
  func::ReturnOp::create(
      builder, Value(SizedOp::create(builder, flat, kernel.getArgument(0),
                                     ValueRange(kernel.getArgument(1)))));
}

/// Writes what `op` does to buffers ahead of it.
void Planner::rewrite(Operation *op) {
  builder.setInsertionPoint(op);
  builder.setLoc(op->getLoc());
  TypeSwitch<Operation *>(op)
      .Case([&](DispatchOp dispatch) {
        SmallVector<Value> arguments(dispatch.getArguments());
        arguments.push_back(dispatch);
        for (Value &argument : arguments)
          if (isTensor(argument))
            argument = getBuffer(argument);
        LaunchOp::create(builder, dispatch.getKernel(), arguments, Value());
      })
      .Case([&](CopyOp copy) { launchCopy(copy); })
      .Case([&](tensor::ExtractOp extract) {
        Value tensor = extract.getTensor();
        extract.replaceAllUsesWith(
            LoadOp::create(builder, extract.getType(), getBuffer(tensor),
                           buildPosition(tensor, extract.getIndices()))
                .getResult());
      })
      .Case([&](tensor::InsertOp insert) {
        StoreOp::create(builder, insert.getScalar(), getBuffer(insert),
                        buildPosition(insert, insert.getIndices()));
      })
      .Case([&](func::ReturnOp) {
        for (auto [position, tensor] : llvm::enumerate(op->getOperands()))
          OutputOp::create(
              builder, position, getBuffer(tensor),
              llvm::map_to_vector(extents.getShape(tensor),
                                  [&](const Extent &e) { return build(e); }));
        op->setOperands({});
      })
      .Case<scf::ForOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp>(
          [&](auto) {
            SmallVector<Value> operands(op->getOperands()), open;
            for (Value &operand : llvm::make_filter_range(operands, isTensor)) {
              open.append(extents.buildSizes(builder, op->getLoc(),
                                             operand.getType(),
                                             extents.getShape(operand)));
              operand = getBuffer(operand);
            }
            operands.append(open);
            op->setOperands(operands);
          });
}

/// Makes buffers of the tensors that a loop or a branch carries. Their open
/// extents follow all other values, as `rewrite` has passed them.
void Planner::carrySizes(Operation *op) {
  auto convert = [&](ValueRange values, ValueRange added) {
    for (Value value : values) {
      auto type = dyn_cast<RankedTensorType>(value.getType());
      if (!type)
        continue;
      for (int64_t size : type.getShape()) {
        sizes[value].push_back(ShapedType::isDynamic(size) ? added.front()
                                                           : Value());
        added = added.drop_front(ShapedType::isDynamic(size));
      }
      value.setType(bufferType);
    }
  };
  auto getAddedTypes = [&](TypeRange types) {
    SmallVector<Type> added;
    for (Type type : types)
      if (auto tensor = dyn_cast<RankedTensorType>(type))
        added.append(tensor.getNumDynamicDims(), builder.getIndexType());
    return added;
  };

  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  state.addTypes(getAddedTypes(op->getResultTypes()));
  for (Region &region : op->getRegions()) {
    Block &block = region.front();
    size_t count = block.getNumArguments();
    for (Type type : getAddedTypes(block.getArgumentTypes()))
      block.addArgument(type, op->getLoc());
    convert(block.getArguments().take_front(count),
            block.getArguments().drop_front(count));
    state.addRegion()->takeBody(region);
  }
  builder.setInsertionPoint(op);
  ValueRange results = builder.create(state)->getResults();
  size_t count = op->getNumResults();
  op->replaceAllUsesWith(results.take_front(count));
  op->erase();
  convert(results.take_front(count), results.drop_front(count));
}

static ArrayAttr
describe(Builder &builder, TypeRange types,
         function_ref<DictionaryAttr(unsigned)> getAttributes) {
  SmallVector<Attribute> all;
  for (auto [position, type] : llvm::enumerate(types)) {
    NamedAttrList attributes(getAttributes(position));
    attributes.set(kTypeAttr, TypeAttr::get(type));
    all.push_back(attributes.getDictionary(builder.getContext()));
  }
  return builder.getArrayAttr(all);
}

void Planner::removeTensors() {
  for (auto dim : getHostOps<tensor::DimOp>(host)) {
    int64_t axis = *getConstantIntValue(dim.getIndex());
    dim.replaceAllUsesWith(sizes[dim->getOperand(0)][axis]);
    dim.erase();
  }
  for (Operation *op : llvm::reverse(rewritten))
    op->erase();
  Block &body = host.front();
  eraseDeadOps(body);

  host->setAttr(kInputsAttr,
                describe(builder, host.getArgumentTypes(),
                         [&](unsigned at) { return host.getArgAttrDict(at); }));
  host->setAttr(kResultsAttr,
                describe(builder, host.getResultTypes(), [&](unsigned at) {
                  return host.getResultAttrDict(at);
                }));
  body.eraseArguments(0, body.getNumArguments());
  host.removeArgAttrsAttr();
  host.removeResAttrsAttr();
  host.setType(builder.getFunctionType({}, {}));
}

/// Ops on tensors that have a counterpart on buffers, or need none.
static bool isRewritten(Operation *op) {
  return isReshape(op) ||
         isa<DispatchOp, CopyOp, tensor::EmptyOp, tensor::ExtractOp,
             tensor::InsertOp>(op) ||
         (isa<arith::ConstantOp>(op) && isTensor(op->getResult(0)));
}

void Planner::plan() {
  placeTensors();
  placeInputsAndWeights();
  SmallVector<Operation *> ops = getHostOps(host);
  for (Operation *op : ops)
    rewrite(op);
  for (auto [tensor, next] : ownership.deaths) {
    Value buffer = getBuffer(tensor);
    builder.setInsertionPoint(next);
    if (buffer.getDefiningOp<HeapOp>() || isCarried(buffer))
      ReleaseOp::create(builder, tensor.getLoc(), buffer);
  }
  rewritten = llvm::filter_to_vector(ops, isRewritten);
  for (Operation *op : ops)
    if (op->getNumRegions() != 0)
      carrySizes(op);
  removeTensors();
}

/// Whether `op` is one that forming kernels leaves in the host function.
static bool isPlannable(Operation *op) {
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    TypedValue<TensorType> source = dim.getSource();
    std::optional<int64_t> axis = dim.getConstantIndex();
    return axis && (isCarried(source) ? source.getType().isDynamicDim(*axis)
                                      : isa<BlockArgument>(source));
  }
  return isRewritten(op) ||
         isa<func::ReturnOp, scf::ConditionOp, scf::ForOp, scf::IfOp,
             scf::WhileOp, scf::YieldOp>(op) ||
         (llvm::none_of(op->getOperands(), isTensor) &&
          llvm::none_of(op->getResults(), isTensor) &&
          op->getNumRegions() == 0);
}

void PlanMemoryPass::runOnOperation() {
  func::FuncOp host = getHostFunction(getOperation());
  if (!host)
    return signalPassFailure();
  if (host->hasAttr(kInputsAttr))
    return;
  for (Operation *op : getHostOps(host))
    if (!isPlannable(op)) {
      op->emitOpError("is in no kernel; form kernels first");
      return signalPassFailure();
    }
  Operation *lastScalar = hoistScalars(host);
  Planner(host, lastScalar).plan();
}

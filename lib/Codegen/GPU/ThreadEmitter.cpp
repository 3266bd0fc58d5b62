// One thread's indices, loads and stores.

#include "ThreadEmitter.h"

#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Runtime/DeviceProgram.h"
#include "plumb/Support/ExtentBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace plumb::codegen::simt {
using Kind = Node::Kind;

//===----------------------------------------------------------------------===//
// Runs
//===----------------------------------------------------------------------===//

Point pick(const Point &point, ArrayRef<Loop> loops, const Extent &index) {
  return std::move(Run(point, loops, index, 1).points.front());
}

static Shape countRunsOfEach(ArrayRef<Loop> loops, int64_t width) {
  Shape shape;
  for (const Loop &loop : loops)
    shape.push_back(&loop == &loops.back() ? floorDiv(loop.extent, width)
                                           : loop.extent);
  return shape;
}

Run::Run(const Point &point, ArrayRef<Loop> loops, const Extent &index,
         int64_t width)
    : loop(loops.empty() ? Loop{"unit", 1} : loops.back()) {
  Point first = point;
  for (auto [each, at] : llvm::zip(
           loops, exec::delinearize(index, countRunsOfEach(loops, width))))
    first.loops[each.name] = at;
  Extent begin = first.loops.lookup(loop.name) * width;
  for (int64_t step : llvm::seq(width))
    points.push_back(first.at(loop, begin + step));
}

Run Run::at(const Point &other) const {
  Run run = *this;
  for (Point &point : run.points)
    point = point.at(other);
  return run;
}

int64_t findWidth(ArrayRef<Loop> loops, int64_t most) {
  while (most > 1 && (loops.empty() || mod(loops.back().extent, most) != 0))
    most /= 2;
  return most;
}

Extent countRuns(ArrayRef<Loop> loops, int64_t width) {
  return product(countRunsOfEach(loops, width));
}

static Value resize(ImplicitLocOpBuilder &builder, Value integer, Type type,
                    bool isSigned = false) {
  if (integer.getType() == type)
    return integer;
  if (integer.getType().getIntOrFloatBitWidth() > type.getIntOrFloatBitWidth())
    return arith::TruncIOp::create(builder, type, integer);
  if (isSigned)
    return arith::ExtSIOp::create(builder, type, integer);
  return arith::ExtUIOp::create(builder, type, integer);
}

Value toBits(ImplicitLocOpBuilder &builder, Value value, unsigned bits) {
  if (auto real = dyn_cast<FloatType>(value.getType()))
    value = arith::BitcastOp::create(
        builder, builder.getIntegerType(real.getWidth()), value);
  return resize(builder, value, builder.getIntegerType(bits));
}

Value fromBits(ImplicitLocOpBuilder &builder, Value bits, Type type) {
  bits = resize(builder, bits,
                builder.getIntegerType(type.getIntOrFloatBitWidth()));
  return type.isInteger() ? bits
                          : arith::BitcastOp::create(builder, type, bits);
}

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

ThreadEmitter::ThreadEmitter(ImplicitLocOpBuilder &builder,
                             const Formula &formula,
                             exec::ExtentAnalysis &extents,
                             const IRMapping &buffers, Value output,
                             const DeviceDescription &device, int64_t threads)
    : Emitter(builder, formula, extents, buffers, output), device(device) {
  thread = name(gpu::ThreadIdOp::create(builder, gpu::Dimension::x),
                {0, threads - 1});
}

Extent ThreadEmitter::emitGroup(const Extent &count) {
  int64_t most = count.getRange().high;
  Extent column = name(gpu::BlockIdOp::create(builder, gpu::Dimension::x),
                       {0, std::min(most, runtime::kGroupsPerRow) - 1});
  if (most <= runtime::kGroupsPerRow)
    return column;
  return hoist(name(gpu::BlockIdOp::create(builder, gpu::Dimension::y)) *
                   runtime::kGroupsPerRow +
               column);
}

Value ThreadEmitter::getParameter(Value source, const Extent &extent,
                                  unsigned bits) {
  Type type = builder.getIntegerType(bits);
  for (const Parameter &known : parameters)
    if (known.source == source && known.extent == extent &&
        known.argument.getType() == type)
      return known.argument;
  parameters.push_back(
      {source, extent,
       output.getParentBlock()->addArgument(type, builder.getLoc())});
  return parameters.back().argument;
}

/// Gives an extent whose symbols are all `index` values of this thread. What
/// may not fit in 32 bits before a `min` or a division, because it comes from
/// the host or from a tensor, is computed in 64.
Extent ThreadEmitter::localize(const AtomRef &atom) {
  Extent whole(atom);
  bool usesThread = false, usesData = false;
  whole.walkSymbols([&](StringRef symbol) {
    if (Value value = symbols.lookup(symbol))
      (value.getType().isIndex() ? usesThread : usesData) = true;
  });
  auto narrow = [&](OpBuilder &at, Value integer) {
    return name(arith::IndexCastOp::create(at, builder.getLoc(),
                                           at.getIndexType(), integer),
                atom->range);
  };
  if (usesData)
    return narrow(builder, emitWide(whole));
  if (!usesThread) {
    auto [known, isNew] = passed.try_emplace(whole);
    auto entry = OpBuilder::atBlockBegin(output.getParentBlock());
    if (isNew)
      known->second = narrow(entry, getParameter({}, whole, 32));
    return known->second;
  }
  if (atom->kind == Atom::Kind::Symbol)
    return whole;
  auto operands = llvm::map_to_vector(
      atom->operands, [&](const Extent &each) { return localize(each); });
  return llvm::equal(operands, atom->operands) ? whole
                                               : combine(atom->kind, operands);
}

Extent ThreadEmitter::localize(const Extent &extent) {
  Extent sum = extent.getOffset();
  for (const Term &term : extent.getTerms()) {
    Extent part = term.coefficient;
    for (const AtomRef &factor : term.factors)
      part *= localize(factor);
    sum += part;
  }
  return sum;
}

Value ThreadEmitter::emitIndex(const Extent &extent) {
  return Emitter::emitIndex(localize(extent));
}

Value ThreadEmitter::emitWide(const Extent &extent) {
  Type i64 = builder.getI64Type();
  return buildExtent(
      builder, builder.getLoc(), i64, extent, [&](StringRef symbol) -> Value {
        Value value = symbols.lookup(symbol);
        if (!value)
          return getParameter({}, Extent::symbol(symbol, {}), 64);
        if (value.getType() == i64)
          return value;
        return arith::IndexCastOp::create(builder, i64, value);
      });
}

Values ThreadEmitter::unroll(const Extent &count, Values carried, Body body) {
  if (!count.isConstant() || count.getOffset() > device.unroll)
    return repeat(count, std::move(carried), body);
  for (int64_t step : llvm::seq(count.getOffset()))
    carried = body(step, std::move(carried));
  return carried;
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

static llvm::Align getAlignment(VectorType type) {
  return llvm::Align(type.getNumElements() * type.getElementTypeBitWidth() / 8);
}

Values ThreadEmitter::loadRun(Value buffer, const Extent &position,
                              int64_t width) {
  Value at = emitIndex(position);
  if (width == 1)
    return {memref::LoadOp::create(builder, buffer, at)};
  auto type = VectorType::get(width, getElementTypeOrSelf(buffer));
  Value vector = vector::LoadOp::create(
      builder, type, buffer, at, /*nontemporal=*/false, getAlignment(type));
  return vector::ToElementsOp::create(builder, vector).getElements();
}

void ThreadEmitter::storeRun(ArrayRef<Value> values, Value buffer,
                             const Extent &position) {
  Value at = emitIndex(position);
  if (values.size() == 1) {
    memref::StoreOp::create(builder, values.front(), buffer, at);
    return;
  }
  auto type = VectorType::get(std::ssize(values), values.front().getType());
  vector::StoreOp::create(
      builder, vector::FromElementsOp::create(builder, type, values), buffer,
      at, /*nontemporal=*/false, getAlignment(type));
}

/// Whether one aligned vector at `position` serves all of `run`.
bool ThreadEmitter::isContiguous(const Extent &position,
                                 ArrayRef<Extent> guards, Run &run) {
  auto growsBy = [&](const Extent &extent, int64_t stride) {
    bool isSteady = true;
    extent.walkSymbols([&](StringRef symbol) {
      const Node *index = formula.dataIndices.lookup(symbol);
      isSteady &= !index || !formula.uses(index, run.loop);
    });
    Extent first = run.points.front().resolve(extent);
    for (auto [step, point] : llvm::enumerate(run.points))
      isSteady &= point.resolve(extent) - first == stride * int64_t(step);
    return isSteady;
  };
  return growsBy(position, 1) &&
         mod(run.points.front().resolve(position), std::ssize(run.points)) ==
             0 &&
         llvm::all_of(guards, [&](const Extent &g) { return growsBy(g, 0); });
}

/// Outside its guards a load reads the buffer's start, which needs no branch.
/// The runtime gives even an empty tensor that much.
Values ThreadEmitter::load(const Node *node, Point &point, int64_t width) {
  Extent position = resolve(node->position, point);
  SmallVector<Extent> guards = getOpenGuards(node, point);
  Value inside;
  if (!guards.empty()) {
    inside = emitInside(guards);
    position = name(arith::SelectOp::create(builder, inside,
                                            emitIndex(position), emitIndex(0)));
  }
  Values values = loadRun(getBuffer(node), position, width);
  for (Value &value : values) {
    Value zero = emitConstant(builder.getZeroAttr(value.getType()));
    if (inside)
      value = arith::SelectOp::create(builder, inside, value, zero);
    if (value.getType() != node->type)
      value =
          arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, value, zero);
  }
  return values;
}

void ThreadEmitter::preload(const Node *root, Run &run) {
  auto isPending = [&](const Node *node) {
    return node->kind == Kind::Reduce && !run.points[0].values.contains(node);
  };
  // Backwards, so that indices are read before what they pick.
  SmallVector<const Node *> nodes = formula.collect(root, /*deep=*/false);
  for (const Node *node : llvm::reverse(nodes)) {
    if (node->kind != Kind::Load || run.points[0].values.contains(node) ||
        llvm::any_of(formula.collect(node, false), isPending))
      continue;
    Values values;
    if (isContiguous(node->position, node->guards, run))
      values = load(node, run.points.front(), std::ssize(run.points));
    else
      for (Point &point : run.points)
        values.push_back(evaluate(node, point));
    for (auto [point, value] : llvm::zip(run.points, values))
      point.values[node] = value;
  }
}

Values ThreadEmitter::evaluate(const Node *node, Run &run) {
  preload(node, run);
  return llvm::map_to_vector<6>(
      run.points, [&](Point &point) { return evaluate(node, point); });
}

void ThreadEmitter::finish(Run &run, ArrayRef<Extent> guards) {
  Values values = evaluate(formula.result, run);
  for (Value &value : values)
    if (value.getType().isInteger(1))
      value = toBits(builder, value, 8);
  int64_t width = isContiguous(formula.position, {}, run) ? values.size() : 1;
  when(guards, {}, [&](const Values &) {
    for (size_t step = 0; step < values.size(); step += width)
      storeRun(ArrayRef(values).slice(step, width), output,
               run.points[step].resolve(formula.position));
    return Values();
  });
}

Value ThreadEmitter::getShared(Type type, int64_t count) {
  auto wanted = MemRefType::get(
      count, type, MemRefLayoutAttrInterface(),
      builder.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
  for (BlockArgument buffer : sharedBuffers)
    if (getElementTypeOrSelf(buffer) == type) {
      if (cast<MemRefType>(buffer.getType()).getNumElements() < count)
        buffer.setType(wanted);
      return buffer;
    }
  return sharedBuffers.emplace_back(
      output.getParentBlock()->addArgument(wanted, builder.getLoc()));
}

void ThreadEmitter::emitBarrier() { gpu::BarrierOp::create(builder); }

Value ThreadEmitter::shuffle(Value value, int64_t mask) {
  auto moved = gpu::ShuffleOp::create(
      builder, toBits(builder, value, 32), int32_t(mask),
      int32_t(device.subgroupSize), gpu::ShuffleMode::XOR);
  return fromBits(builder, moved.getShuffleResult(), value.getType());
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

/// Applies an op of the formula, whose `index` values are `i64` here.
Value ThreadEmitter::applyWide(const Node *node, Point &point) {
  Type type = node->type.isIndex() ? builder.getI64Type() : node->type;
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(node->op))
    return resize(builder, evaluate(node->operands[0], point), type,
                  isa<arith::IndexCastOp>(node->op));
  Value result = evaluateApply(node, point);
  result.setType(type);
  return result;
}

Value ThreadEmitter::compute(const Node *node, Point &point) {
  switch (node->kind) {
  case Kind::Scalar:
    return fromBits(
        builder,
        getParameter(node->source, 0,
                     std::max(node->type.getIntOrFloatBitWidth(), 32U)),
        node->type);
  case Kind::Index:
    return emitWide(resolve(node->position, point));
  case Kind::Load:
    return load(node, point, 1).front();
  case Kind::Apply:
    return applyWide(node, point);
  case Kind::Table: {
    Extent position = resolve(node->position, point);
    Value value;
    for (auto [at, entry] : llvm::enumerate(
             cast<DenseElementsAttr>(node->constant).getValues<TypedAttr>())) {
      Value next = emitConstant(entry);
      value =
          value ? arith::SelectOp::create(
                      builder, emitInside(position - int64_t(at)), next, value)
                : next;
    }
    return value;
  }
  default:
    return Emitter::compute(node, point);
  }
}

} // namespace plumb::codegen::simt

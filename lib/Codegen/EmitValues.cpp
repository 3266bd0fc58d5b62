// The emitter's scalars, vectors, loads and stores.

#include "plumb/Codegen/Emitter.h"

#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Support/ExtentBuilder.h"
#include "plumb/Support/FloatFormats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;
using Kind = Node::Kind;

/// The symbol for a lane's number in its vector.
static constexpr StringLiteral kLane = "lane";

static int64_t countLanes(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

static Type withLanes(Type element, int64_t lanes) {
  return lanes == 1 ? element : VectorType::get(lanes, element);
}

Point Point::at(const Loop &loop, const Extent &value) const {
  Point point = *this;
  point.loops[loop.name] = value;
  return point;
}

Point Point::at(const Point &other) const {
  Point point = *this;
  for (const auto &loop : other.loops)
    point.loops[loop.first()] = loop.second;
  return point;
}

Point Point::across(const Loop &loop, const Chunk &lanes) const {
  Extent lane =
      lanes.lanes == 1 ? 0 : Extent::symbol(kLane, {0, lanes.lanes - 1});
  Point point = at(loop, lanes.begin + lane);
  point.chunk = lanes;
  return point;
}

Extent Point::resolve(const Extent &extent) const {
  return extent.substitute([&](StringRef symbol) -> std::optional<Extent> {
    auto found = loops.find(symbol);
    return found == loops.end() ? std::nullopt : std::optional(found->second);
  });
}

Extent Emitter::resolve(const Extent &extent, Point &point) {
  return point.resolve(extent).substitute(
      [&](StringRef symbol) -> std::optional<Extent> {
        if (const Node *index = formula.dataIndices.lookup(symbol))
          return name(evaluate(index, point), {});
        return std::nullopt;
      });
}

bool Emitter::variesByLane(const Extent &extent) const {
  bool varies = false;
  extent.walkSymbols([&](StringRef symbol) {
    Value value = symbols.lookup(symbol);
    varies |= symbol == kLane || (value && countLanes(value) > 1);
  });
  return varies;
}

Value Emitter::spread(Value value, int64_t lanes) {
  if (countLanes(value) == lanes)
    return value;
  return builder.createOrFold<vector::BroadcastOp>(
      VectorType::get(lanes, value.getType()), value);
}

Value Emitter::join(ArrayRef<Value> parts) {
  if (parts.size() == 1)
    return parts.front();
  // LLVM keeps shuffles whole, and would take insertions apart.
  auto toVector = [&](Value part) -> Value {
    return builder.createOrFold<vector::BroadcastOp>(
        VectorType::get(countLanes(part), getElementTypeOrSelf(part)), part);
  };
  Value halves[] = {toVector(join(parts.drop_back(parts.size() / 2))),
                    toVector(join(parts.take_back(parts.size() / 2)))};
  int64_t first = countLanes(halves[0]), second = countLanes(halves[1]);
  int64_t longer = std::max(first, second);
  for (Value &half : halves) {
    auto order = llvm::to_vector(llvm::seq(countLanes(half)));
    order.resize(longer, vector::ShuffleOp::kPoisonIndex);
    half = builder.createOrFold<vector::ShuffleOp>(half, half, order);
  }
  auto order = llvm::to_vector(llvm::seq(first));
  llvm::append_range(order, llvm::seq(longer, longer + second));
  return vector::ShuffleOp::create(builder, halves[0], halves[1], order);
}

Value Emitter::emitConstant(TypedAttr value, int64_t lanes) {
  return spread(arith::ConstantOp::create(builder, value), lanes);
}

Value Emitter::emitLanes(const Extent &extent, int64_t lanes) {
  if (!variesByLane(extent))
    return emitIndex(extent);
  auto type = VectorType::get(lanes, builder.getIndexType());
  return buildExtent(
      builder, builder.getLoc(), type, extent, [&](StringRef symbol) -> Value {
        if (symbol == kLane)
          return arith::ConstantOp::create(
              builder,
              builder.getIndexVectorAttr(llvm::to_vector(llvm::seq(lanes))));
        Value value = symbols.lookup(symbol);
        return spread(value ? value : emitIndex(Extent::symbol(symbol)), lanes);
      });
}

Value Emitter::emitGuard(const Extent &guard, int64_t lanes) {
  // Clamped, the lanes fit 32 bits, and so one register.
  Extent base = guard.substitute(kLane, 0);
  std::optional<Extent> step = guard.getStride(kLane);
  if ((step == Extent(1) || step == Extent(-1)) && !variesByLane(base)) {
    auto narrow = [&](Value index) {
      return arith::IndexCastOp::create(
          builder, withLanes(builder.getI32Type(), countLanes(index)), index);
    };
    return arith::CmpIOp::create(
        builder, arith::CmpIPredicate::sge,
        spread(narrow(emitIndex(min(max(base, -lanes), lanes))), lanes),
        narrow(emitLanes(base - guard, lanes)));
  }
  Value value = emitLanes(guard, lanes);
  return arith::CmpIOp::create(
      builder, arith::CmpIPredicate::sge, value,
      emitConstant(builder.getIndexAttr(0), countLanes(value)));
}

Value Emitter::emitMask(const Chunk &chunk) {
  if (chunk.active == chunk.lanes)
    return {};
  Extent lane = Extent::symbol(kLane, {0, chunk.lanes - 1});
  return emitGuard(chunk.active - 1 - lane, chunk.lanes);
}

Value Emitter::apply(Operation *op, Values operands) {
  int64_t lanes = 1;
  for (Value operand : operands)
    lanes = std::max(lanes, countLanes(operand));
  for (Value &operand : operands)
    operand = spread(operand, lanes);
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  Value result = copy->getResult(0);
  result.setType(withLanes(result.getType(), lanes));

  // Products may fuse into sums. A minimum or maximum of two zeros may have
  // either sign, which saves most of its instructions.
  auto flags = arith::FastMathFlags::none;
  if (isa<arith::MulFOp, arith::AddFOp, arith::SubFOp>(op) &&
      !copy->removeAttr(kRoundedAttr))
    flags = arith::FastMathFlags::contract;
  else if (isa<arith::MinimumFOp, arith::MaximumFOp>(op))
    flags = arith::FastMathFlags::nsz;
  if (flags != arith::FastMathFlags::none)
    copy->setAttr(cast<arith::ArithFastMathInterface>(op).getFastMathAttrName(),
                  builder.getAttr<arith::FastMathFlagsAttr>(flags));
  return result;
}

Emitter::Access Emitter::locate(Value buffer, const Extent &position,
                                Point &point) {
  Access access{buffer, resolve(position, point), std::nullopt, {}};
  std::optional<Extent> stride = access.position.getStride(kLane);
  if (stride && !variesByLane(*stride) &&
      !variesByLane(access.position.substitute(kLane, 0)))
    access.stride = stride;
  if (access.stride != Extent(0))
    access.mask = emitMask(point.chunk);
  return access;
}

/// A base position, and a vector of each lane's distance from it.
std::pair<Value, Value> Emitter::emitOffsets(const Access &access,
                                             int64_t lanes) {
  Extent base = access.stride ? access.position.substitute(kLane, 0) : 0;
  return {emitIndex(base),
          spread(emitLanes(access.position - base, lanes), lanes)};
}

Value Emitter::read(const Access &access, Type type, int64_t lanes) {
  Type stored = exec::getStorageType(type);
  auto vector = VectorType::get(lanes, stored);
  Value zeros = emitConstant(builder.getZeroAttr(stored), lanes), value;
  auto emitLane = [&](int64_t lane) {
    return emitIndex(access.position.substitute(kLane, lane));
  };
  if (access.stride == Extent(0) && !access.mask) {
    value = memref::LoadOp::create(builder, access.buffer, emitLane(0));
  } else if (access.stride == Extent(1) && !access.mask) {
    value = vector::LoadOp::create(builder, vector, access.buffer, emitLane(0));
  } else if (access.stride == Extent(1)) {
    value = vector::MaskedLoadOp::create(builder, vector, access.buffer,
                                         emitLane(0), access.mask, zeros);
  } else if (access.stride == Extent(-1) && !access.mask) {
    value = vector::LoadOp::create(builder, vector, access.buffer,
                                   emitLane(lanes - 1));
    value = vector::ShuffleOp::create(
        builder, value, value,
        llvm::to_vector(llvm::reverse(llvm::seq(lanes))));
  } else {
    auto [base, offsets] = emitOffsets(access, lanes);
    value = vector::GatherOp::create(
        builder, vector, access.buffer, base, offsets,
        access.mask ? access.mask
                    : emitConstant(builder.getBoolAttr(true), lanes),
        zeros);
  }
  if (stored == type)
    return value;
  return arith::CmpIOp::create(
      builder, arith::CmpIPredicate::ne, value,
      emitConstant(builder.getZeroAttr(stored), countLanes(value)));
}

Value Emitter::reload(Type type, Point &point) {
  return read(locate(output, formula.position, point), type, point.chunk.lanes);
}

void Emitter::store(Value value, Point &point) {
  int64_t lanes = point.chunk.lanes;
  Type stored = cast<MemRefType>(output.getType()).getElementType();
  value = spread(value, lanes);
  if (getElementTypeOrSelf(value) != stored)
    value = arith::ExtUIOp::create(builder, withLanes(stored, lanes), value);

  Access access = locate(output, formula.position, point);
  if (lanes > 1 && access.stride != Extent(1)) {
    auto [base, offsets] = emitOffsets(access, lanes);
    vector::ScatterOp::create(
        builder, Type(), output, base, offsets,
        access.mask ? access.mask
                    : emitConstant(builder.getBoolAttr(true), lanes),
        value);
    return;
  }
  Value first = emitIndex(access.position.substitute(kLane, 0));
  if (lanes == 1)
    memref::StoreOp::create(builder, value, output, first);
  else if (access.mask)
    vector::MaskedStoreOp::create(builder, output, first, access.mask, value);
  else
    vector::StoreOp::create(builder, value, output, first);
}

SmallVector<Extent> Emitter::getOpenGuards(const Node *node, Point &point) {
  SmallVector<Extent> open;
  for (const Extent &guard : node->guards)
    if (!llvm::is_contained(point.assumed, guard))
      if (Extent here = resolve(guard, point); !here.isNeverNegative())
        open.push_back(here);
  return open;
}

Value Emitter::evaluateLoad(const Node *node, Point &point) {
  int64_t lanes = point.chunk.lanes;
  if (Point::Redirection to = point.redirection; to.load == node)
    return read(locate(to.buffer, to.position, point), node->type, lanes);

  // A guard that all lanes share is a branch; the others are masks.
  Access access = locate(getBuffer(node), node->position, point);
  SmallVector<Extent> shared;
  for (const Extent &guard : getOpenGuards(node, point)) {
    if (!variesByLane(guard)) {
      shared.push_back(guard);
      continue;
    }
    Value inside = emitGuard(guard, lanes);
    access.mask = access.mask
                      ? arith::AndIOp::create(builder, access.mask, inside)
                      : inside;
  }
  bool isScalar = access.stride == Extent(0) && !access.mask;
  Value zero =
      emitConstant(builder.getZeroAttr(node->type), isScalar ? 1 : lanes);
  return when(shared, {zero},
              [&](const Values &) {
                return Values{read(access, node->type, lanes)};
              })
      .front();
}

Value Emitter::evaluateChoice(const Node *node, Point &point) {
  Value value = evaluate(node->operands[0], point);
  for (const Extent &guard : getOpenGuards(node, point)) {
    Value inside = emitGuard(guard, point.chunk.lanes);
    Value outside = evaluate(node->operands[1], point);
    int64_t lanes =
        std::max({countLanes(inside), countLanes(value), countLanes(outside)});
    value = arith::SelectOp::create(builder, inside, spread(value, lanes),
                                    spread(outside, lanes));
  }
  return value;
}

Value Emitter::evaluateApply(const Node *node, Point &point) {
  Values operands = llvm::map_to_vector<6>(
      node->operands, [&](auto *operand) { return evaluate(operand, point); });
  // Lanes that are masked off hold 0, which traps as a divisor.
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(
          node->op) &&
      countLanes(operands[1]) > 1)
    if (Value mask = emitMask(point.chunk))
      operands[1] = arith::SelectOp::create(
          builder, mask, operands[1],
          emitConstant(builder.getOneAttr(node->type), point.chunk.lanes));
  return apply(node->op, std::move(operands));
}

Value Emitter::compute(const Node *node, Point &point) {
  switch (node->kind) {
  case Kind::Constant:
    return emitConstant(node->constant);
  case Kind::Scalar:
    return outer.lookup(node->source);
  case Kind::Index:
    return emitLanes(resolve(node->position, point), point.chunk.lanes);
  case Kind::Load:
    return evaluateLoad(node, point);
  case Kind::Choice:
    return evaluateChoice(node, point);
  case Kind::Apply:
    return evaluateApply(node, point);
  case Kind::Table:
  case Kind::Reduce:
    break;
  }
  llvm_unreachable("the generator computes a reduction before it is used");
}

Value Emitter::evaluate(const Node *node, Point &point) {
  if (Value known = point.values.lookup(node))
    return known;
  Value value = compute(node, point);
  return point.values[node] = value;
}

Value Emitter::getScratch(Type type, int64_t count) {
  constexpr int64_t kCacheLine = 64;
  auto entry = OpBuilder::atBlockBegin(output.getParentBlock());
  return memref::AllocaOp::create(entry, builder.getLoc(),
                                  MemRefType::get(count, type),
                                  entry.getI64IntegerAttr(kCacheLine));
}

Value Emitter::getZeros(const Node *load, int64_t count) {
  auto open = cast<MemRefType>(getBuffer(load).getType());
  auto type = MemRefType::get(count, open.getElementType());
  std::string symbol;
  llvm::raw_string_ostream(symbol)
      << "zeros_" << count << "x" << open.getElementType();
  auto module = output.getParentRegion()->getParentOfType<ModuleOp>();
  if (!module.lookupSymbol(symbol)) {
    auto top = OpBuilder::atBlockBegin(module.getBody());
    memref::GlobalOp::create(
        top, builder.getLoc(), symbol, top.getStringAttr("private"), type,
        top.getZeroAttr(RankedTensorType::get(count, open.getElementType())),
        /*constant=*/true, IntegerAttr());
  }
  return memref::CastOp::create(
      builder, open, memref::GetGlobalOp::create(builder, type, symbol));
}

// Values, extents, checks and loop nests of a function that is being lowered.

#include "Lowering.h"

#include "plumb/Support/ExtentBuilder.h"
#include "plumb/Support/Source.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace plumb::lowering {

Type lowerType(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return RankedTensorType::get(tensor.getShape(),
                                 lowerType(tensor.getElementType()));
  if (isNarrow(type))
    return IntegerType::get(type.getContext(), 8);
  if (type.isUnsignedInteger())
    return IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth());
  return type;
}

TypedAttr lowerConstant(TypedAttr constant) {
  Type type = lowerType(constant.getType());
  if (type == constant.getType())
    return constant;
  if (auto integer = dyn_cast<IntegerAttr>(constant))
    return IntegerAttr::get(
        type, integer.getValue().zext(type.getIntOrFloatBitWidth()));
  if (auto number = dyn_cast<FloatAttr>(constant))
    return IntegerAttr::get(type, number.getValue().bitcastToAPInt().zext(8));
  if (auto dense = dyn_cast<DenseElementsAttr>(constant))
    return DenseElementsAttr::getFromRawBuffer(cast<ShapedType>(type),
                                               dense.getRawData());
  return DenseResourceElementsAttr::get(
      cast<ShapedType>(type),
      cast<DenseResourceElementsAttr>(constant).getRawHandle());
}

Iterators getIterators(int64_t parallel, int64_t reduction) {
  Iterators iterators(parallel, utils::IteratorType::parallel);
  iterators.append(reduction, utils::IteratorType::reduction);
  return iterators;
}

// Constants are lowered when they are first used, since many never are, and
// extents at each use, after the checks that make them meaningful.
Value Lowering::get(Value original) {
  if (auto op = original.getDefiningOp<ExtentsOp>())
    return lower(*this, op);
  if (!mapping.contains(original)) {
    InsertionGuard guard(*this);
    setInsertionPointToEnd(scopes.front().block);
    mapping.map(original, lower(*this, original.getDefiningOp<ConstantOp>()));
  }
  return mapping.lookup(original);
}

Value Lowering::get(Value original, ArrayRef<Extent> shape) {
  return cast(get(original), shape);
}

//===----------------------------------------------------------------------===//
// Extents and checks
//===----------------------------------------------------------------------===//

// A block that is being built may have no parent to ask for the context.
OpBuilder Lowering::appendTo(Block *block) const {
  OpBuilder builder(getContext());
  builder.setInsertionPointToEnd(block);
  return builder;
}

Value Lowering::find(const Extent &extent) const {
  for (const Scope &scope : scopes)
    if (auto found = scope.extents.find(extent); found != scope.extents.end())
      return found->second;
  return {};
}

bool Lowering::bind(StringRef symbol, Value argument, int64_t axis) {
  if (find(Extent::symbol(symbol)))
    return false;
  define(Extent::symbol(symbol),
         tensor::DimOp::create(*this, argument, size(axis)));
  return true;
}

void Lowering::define(const Extent &symbol, Value value) {
  if (Value known = find(symbol))
    check(make<arith::CmpIOp>(arith::CmpIPredicate::eq, value, known),
          "an extent differs from " + symbol.str());
  else
    scopes.back().extents[symbol] = value;
}

Extent Lowering::adopt(Value value) {
  Extent symbol;
  do
    symbol = Extent::symbol("#" + std::to_string(adopted++));
  while (find(symbol));
  define(symbol, value);
  return symbol;
}

Value Lowering::lookupSymbol(StringRef name) {
  Extent symbol = Extent::symbol(name);
  if (!find(symbol)) {
    emitError() << "the extent " << quote(name)
                << " is unknown: no input has it as one of its extents, and no "
                   "earlier op defines it";
    hasFailed = true;
    define(symbol, size(1));
  }
  return find(symbol);
}

Value Lowering::size(const Extent &extent) {
  if (Value known = find(extent))
    return known;
  Scope &scope = extent.isConstant() ? scopes.front() : scopes.back();
  // A loop nest joins the block once its body is built, so this precedes it.
  OpBuilder outside = appendTo(scope.block);
  Value value = buildExtent(outside, getLoc(), getIndexType(), extent,
                            [&](StringRef name) { return lookupSymbol(name); });
  return scope.extents[extent] = value;
}

SmallVector<OpFoldResult> Lowering::sizes(ArrayRef<Extent> extents) {
  return llvm::map_to_vector(extents, [&](const Extent &extent) {
    return extent.isConstant() ? OpFoldResult(getIndexAttr(extent.getOffset()))
                               : OpFoldResult(size(extent));
  });
}

void Lowering::check(Value holds, const Twine &message) {
  SmallVector<SourceNode, 1> nodes = getSourceNodes(getLoc());
  std::string prefix = nodes.empty() ? "" : nodes.front().str() + ": ";
  cf::AssertOp::create(*this, holds, getStringAttr(prefix + message));
}

void Lowering::check(const Requirement &requirement) {
  const auto &[value, isEquality] = requirement.condition;
  auto known = isEquality ? &Scope::knownZero : &Scope::knownNotNegative;
  if (requirement.condition.decide() == true)
    return;
  for (const Scope &scope : scopes)
    if ((scope.*known).contains(value))
      return;
  (scopes.back().*known).insert(value);
  Value actual = size(value);
  check(make<arith::CmpIOp>(isEquality ? arith::CmpIPredicate::eq
                                       : arith::CmpIPredicate::sge,
                            actual, size(0)),
        requirement.message);
}

void Lowering::checkCount(ArrayRef<Extent> shape) {
  // Empty axes do not excuse the others: their product is a stride.
  Shape factors(shape);
  llvm::erase(factors, 0);
  Extent count = product(factors);
  if (count.isConstant() || llvm::any_of(scopes, [&](const Scope &scope) {
        return scope.knownCounts.contains(count);
      }))
    return;
  scopes.back().knownCounts.insert(count);
  auto number = [&](double value) -> Value {
    return arith::ConstantOp::create(*this, getF64FloatAttr(value));
  };
  Value total = number(1);
  for (const Extent &extent : factors) {
    Value factor = make<arith::IndexCastOp>(getI64Type(), size(max(extent, 1)));
    total =
        make<arith::MulFOp>(total, make<arith::SIToFPOp>(getF64Type(), factor));
  }
  check(make<arith::CmpFOp>(arith::CmpFPredicate::OLE, total,
                            number(kMaxElements)),
        "a tensor may have 2^40 elements, but this one would have more");
}

void Lowering::checkElements(Value original, const Twine &message,
                             function_ref<Value(Value)> isFault) {
  Access input = whole(get(original));
  Value none = integer(getI1Type(), 0);
  Value any = generic(input, {fill({}, none), {}},
                      getIterators(0, getRank(original)), [&](ValueRange each) {
                        return make<arith::OrIOp>(each[1], isFault(each[0]));
                      });
  Value found = tensor::ExtractOp::create(*this, any, ValueRange());
  check(arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, found, none),
        message);
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

Value Lowering::constant(TypedAttr value) {
  return arith::ConstantOp::create(*this, lowerConstant(value));
}

Value Lowering::integer(Type type, int64_t value) {
  return constant(getIntegerAttr(lowerType(type), value));
}

Value Lowering::real(Type type, double value) {
  return constant(getFloatAttr(type, value));
}

Value Lowering::index(int64_t loop) {
  return linalg::IndexOp::create(*this, loop);
}

SmallVector<Value> Lowering::indices(int64_t count) {
  return llvm::map_to_vector(llvm::seq(count),
                             [&](int64_t loop) { return index(loop); });
}

Value Lowering::clamp(Value position, const Extent &extent) {
  Value below = make<arith::MinSIOp>(position, size(extent - 1));
  return make<arith::MaxSIOp>(below, size(0));
}

//===----------------------------------------------------------------------===//
// Tensors and loop nests
//===----------------------------------------------------------------------===//

RankedTensorType Lowering::getType(ArrayRef<Extent> shape, Type element) {
  return llvm::cast<RankedTensorType>(lowerType(getTensorType(shape, element)));
}

Value Lowering::empty(ArrayRef<Extent> shape, Type element) {
  return tensor::EmptyOp::create(*this, sizes(shape), lowerType(element));
}

Value Lowering::emptyLike(Value original) {
  return empty(getShape(original), getElementType(original));
}

Value Lowering::fill(ArrayRef<Extent> shape, Value scalar) {
  return linalg::FillOp::create(*this, scalar, empty(shape, scalar.getType()))
      .getResult(0);
}

Value Lowering::cast(Value tensor, ArrayRef<Extent> shape) {
  Type type = getType(shape, getElementType(tensor));
  if (type == tensor.getType())
    return tensor;
  return tensor::CastOp::create(*this, type, tensor);
}

Subscripts Lowering::loops(int64_t count) {
  return Subscripts(getMultiDimIdentityMap(count).getResults());
}

Value Lowering::generic(ArrayRef<Access> inputs, const Access &output,
                        const Iterators &iterators, Body body) {
  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  for (const Access &access :
       llvm::concat<const Access>(inputs, ArrayRef(output))) {
    tensors.push_back(access.tensor);
    maps.push_back(
        AffineMap::get(iterators.size(), 0, access.subscripts, getContext()));
  }
  tensors.pop_back();
  auto buildBody = [&](OpBuilder &inside, Location, ValueRange elements) {
    InsertionGuard guard(*this);
    setInsertionPointToEnd(inside.getInsertionBlock());
    linalg::YieldOp::create(*this, body(elements));
  };
  OpBuilder outside = appendTo(scopes.back().block);
  return linalg::GenericOp::create(outside, getLoc(), output.tensor.getType(),
                                   tensors, output.tensor, maps, iterators,
                                   buildBody)
      .getResult(0);
}

Value Lowering::map(ArrayRef<Access> inputs, Value output, Body body) {
  return generic(inputs, whole(output), getIterators(getRank(output), 0),
                 [&](ValueRange each) { return body(each.drop_back()); });
}

} // namespace plumb::lowering

// Axes, and the making and reading of constants.

#include "plumb/Import/TensorBuilder.h"

#include "plumb/Support/Source.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace plumb {

Tensor TensorBuilder::wrap(Value value) {
  if (!value)
    throw ImportFailure{/*isRefutation=*/true};
  return {*this, value};
}

Tensors TensorBuilder::infer(Operation *op) {
  Rule rule(op->getLoc());
  SmallVector<Type> types;
  if (!inferResults(op, rule, types)) {
    op->erase();
    throw ImportFailure{/*isRefutation=*/true};
  }
  Tensors results;
  for (auto [result, type] : llvm::zip(op->getResults(), types)) {
    result.setType(type);
    results.push_back(wrap(result));
  }
  return results;
}

Shape TensorBuilder::makeSymbols(StringRef stem, size_t count) {
  Shape fresh;
  while (fresh.size() < count)
    fresh.push_back(symbols.makeFresh(stem));
  return fresh;
}

void Tensor::requireTensor() const {
  if (!Rule(owner->loc).requireTensor(value))
    throw ImportFailure();
}

Shape Tensor::shape() const {
  requireTensor();
  return getShape(value);
}

int64_t Tensor::rank() const {
  requireTensor();
  return getRank(value);
}

Type Tensor::element() const {
  auto list = dyn_cast<ListType>(value.getType());
  return list ? list.getElement().getElementType() : getElementType(value);
}

RankedTensorType TensorBuilder::makeType(ArrayRef<Extent> shape, Type element) {
  if (RankedTensorType type = Rule(loc).makeType(shape, element))
    return type;
  throw ImportFailure();
}

//===----------------------------------------------------------------------===//
// Axes
//===----------------------------------------------------------------------===//

int64_t TensorBuilder::resolveAxis(int64_t index, int64_t rank,
                                   const Culprits &culprits) {
  require(index >= -rank && index < rank, culprits,
          "a tensor of rank {0} has no axis {1}", rank, index);
  return index < 0 ? index + rank : index;
}

Axes TensorBuilder::resolveAxes(ArrayRef<int64_t> indices, int64_t rank,
                                const Culprits &culprits) {
  llvm::SmallSetVector<int64_t, 4> axes;
  for (int64_t index : indices)
    if (!axes.insert(resolveAxis(index, rank, culprits)))
      fail({}, "the axes must differ, but are {0}", toString(indices));
  return axes.takeVector();
}

int64_t Tensor::axis(int64_t index) const {
  return owner->resolveAxis(index, rank(), rankOf(value));
}

Axes Tensor::axes(ArrayRef<int64_t> indices) const {
  return owner->resolveAxes(indices, rank(), rankOf(value));
}

Axes Tensor::axesFrom(int64_t first) const {
  return llvm::to_vector(llvm::seq(std::min(first, rank()), rank()));
}

int64_t Tensor::fixedExtent(int64_t index) const {
  Extent size = extent(index);
  if (!size.isConstant())
    owner->refuse(extentOf(value, index),
                  "axis {0} must have a fixed extent, but has {1}; fix it with "
                  "--input-shape",
                  axis(index), size);
  return size.getOffset();
}

void Tensor::requireRank(int64_t wanted, StringRef what) const {
  owner->require(rank() == wanted, rankOf(value),
                 "{0} must have rank {1}, but is {2}", what, wanted,
                 describeType(value.getType()));
}

//===----------------------------------------------------------------------===//
// Reading constants
//===----------------------------------------------------------------------===//

/// Reports why the elements of `tensor` are not known, and what would help.
[[noreturn]] static void failAsUnknown(Tensor tensor, StringRef what) {
  std::string reason = "is not folded from its constants; set it with --bind";
  llvm::SetVector<Value> sources;
  sources.insert(tensor);
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (!op &&
        !isa_and_present<FunctionOpInterface>(
            cast<BlockArgument>(sources[next]).getOwner()->getParentOp())) {
      reason = "changes in a loop";
      break;
    }
    if (!op) {
      reason = "depends on the data of " +
               quote(getSourceNodes(sources[next].getLoc()).front().name) +
               "; make that a constant with --bind";
      break;
    }
    if (isa<ExtentsOp>(op))
      reason = "depends on an open extent; fix that with --input-shape";
    sources.insert_range(op->getOperands());
  }
  tensor.builder().refuse(Code::NotConstant,
                          "{0} must be known at compile time, but {1}", what,
                          reason);
}

Shape Tensor::toExtents(StringRef what) const {
  owner->require(element().isSignlessInteger() && !element().isInteger(1),
                 typeOf(value), "{0} must hold signed integers, but is {1}",
                 what, describeType(value.getType()));
  if (std::optional<Shape> known = getKnownExtents(value))
    return *known;
  DenseI64ResourceElementsAttr weight;
  if (matchPattern(value, m_Constant(&weight)))
    return Shape(*weight.tryGetAsArrayRef());
  failAsUnknown(*this, what);
}

SmallVector<int64_t> Tensor::toIntegers(StringRef what) const {
  SmallVector<int64_t> integers;
  for (const Extent &extent : toExtents(what)) {
    if (!extent.isConstant())
      failAsUnknown(*this, what);
    integers.push_back(extent.getOffset());
  }
  return integers;
}

SmallVector<double> Tensor::toDoubles(StringRef what) const {
  DenseElementsAttr dense;
  if (!matchPattern(owner->create<CastOp>(value, owner->ops.getF64Type()).value,
                    m_Constant(&dense)))
    failAsUnknown(*this, what);
  return llvm::to_vector(dense.getValues<double>());
}

//===----------------------------------------------------------------------===//
// Making constants
//===----------------------------------------------------------------------===//

/// A name that MLIR's text can hold without quotes.
static std::string getResourceKey(StringRef name) {
  std::string key = name.empty() || llvm::isDigit(name.front()) ? "_" : "";
  for (char c : name)
    key += llvm::isAlnum(c) ? c : '_';
  return key;
}

static AsmResourceBlob makeBlob(ArrayRef<char> bytes, size_t alignment,
                                std::shared_ptr<void> storage) {
  if (!storage || !isAddrAligned(llvm::Align(alignment), bytes.data()))
    return HeapAsmResourceBlob::allocateAndCopyWithAlign(bytes, alignment);
  return UnmanagedAsmResourceBlob::allocateWithAlign(
      bytes, alignment,
      [storage = std::move(storage)](void *, size_t, size_t) {});
}

/// An attribute's unused bits must be zero.
static DenseElementsAttr getFromLowBits(RankedTensorType type,
                                        ArrayRef<char> bytes) {
  SmallVector<char> kept(bytes);
  for (char &byte : kept)
    byte = char(byte & ((1 << type.getElementTypeBitWidth()) - 1));
  return DenseElementsAttr::getFromRawBuffer(type, kept);
}

Tensor TensorBuilder::constant(RankedTensorType type, StringRef name,
                               StringRef bytes, std::shared_ptr<void> storage) {
  size_t width = llvm::divideCeil(type.getElementTypeBitWidth(), 8);
  size_t size = type.getNumElements() * width;
  require(bytes.size() == size, {}, "{0} takes {1} bytes, but the data has {2}",
          describeType(type), size, bytes.size());
  ArrayRef<char> data(bytes.data(), size);

  SmallVector<bool> flags;
  if (type.getElementType().isInteger(1)) {
    flags.assign(bytes.begin(), bytes.end());
    data = {reinterpret_cast<const char *>(flags.data()), size};
    storage = nullptr;
  }
  ElementsAttr value;
  if (!isFoldable(type))
    value = DenseResourceElementsAttr::get(
        type, getResourceKey(name), makeBlob(data, width, std::move(storage)));
  else if (type.getElementType().isInteger(1))
    value = DenseElementsAttr::get(type, ArrayRef(flags));
  else if (countPerByte(type.getElementType()) > 1)
    value = getFromLowBits(type, data);
  else
    value = DenseElementsAttr::getFromRawBuffer(type, data);
  return wrap(ConstantOp::create(ops, loc, type, value));
}

/// Floats round to the nearest, and integers toward zero and into range.
static Attribute getNumber(Type element, double value) {
  if (isa<FloatType>(element))
    return FloatAttr::get(element, value);
  llvm::APSInt integer(element.getIntOrFloatBitWidth(), isUnsigned(element));
  bool exact = false;
  APFloat(value).convertToInteger(integer, APFloat::rmTowardZero, &exact);
  return IntegerAttr::get(element, integer);
}

Tensor TensorBuilder::scalar(Type element, double value) {
  RankedTensorType type = makeType({}, element);
  return wrap(ConstantOp::create(
      ops, loc, type, DenseElementsAttr::get(type, getNumber(element, value))));
}

Tensor TensorBuilder::vector(Type element, ArrayRef<double> values) {
  RankedTensorType type = makeType(Extent(std::ssize(values)), element);
  auto numbers = llvm::map_to_vector(
      values, [&](double value) { return getNumber(element, value); });
  return wrap(ConstantOp::create(ops, loc, type,
                                 DenseElementsAttr::get(type, numbers)));
}

Tensor TensorBuilder::extent(const Extent &value) {
  return wrap(buildExtents(ops, loc, makeType({}, ops.getI64Type()), value));
}

Tensor TensorBuilder::extents(ArrayRef<Extent> values) {
  RankedTensorType type =
      makeType(Extent(std::ssize(values)), ops.getI64Type());
  return wrap(buildExtents(ops, loc, type, values));
}

Tensor TensorBuilder::iota(const Extent &count) {
  return create<IotaOp>(ArrayRef(count), int64_t(0));
}

} // namespace plumb

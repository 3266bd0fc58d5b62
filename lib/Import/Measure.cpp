// Turns the elements of integer tensors into extents.

#include "plumb/Import/Control.h"

#include "Repairs.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"
#include "plumb/Import/Reduction.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace plumb {

namespace {
/// An element of a small tensor, by its row-major position.
struct Place {
  Value tensor;
  int64_t position;
};
} // namespace

static ArrayRef<int64_t> getSizes(Value tensor) {
  return llvm::cast<RankedTensorType>(tensor.getType()).getShape();
}

static bool holdsExtents(Value tensor) {
  auto type = llvm::cast<RankedTensorType>(tensor.getType());
  return isFoldable(type) && isIndexType(type.getElementType());
}

static std::optional<Place> getPlace(Value tensor, ArrayRef<int64_t> index) {
  if (!holdsExtents(tensor))
    return std::nullopt;
  return Place{tensor, linearize(index, computeStrides(getSizes(tensor)))};
}

static std::optional<Place> findInSlice(SliceOp op, Axes index) {
  for (auto [at, start, step] :
       llvm::zip(index, op.getStarts(), op.getSteps())) {
    if (!start.isConstant())
      return std::nullopt;
    at = start.getOffset() + at * step;
  }
  return getPlace(op.getInput(), index);
}

static std::optional<Place> findInConcat(ConcatOp op, Axes index) {
  int64_t axis = op.getAxis();
  for (Value part : op.getInputs()) {
    if (index[axis] < getSizes(part)[axis])
      return getPlace(part, index);
    index[axis] -= getSizes(part)[axis];
  }
  return std::nullopt;
}

static std::optional<Place> findInGather(GatherOp op, int64_t position) {
  std::optional<Shape> picks = getKnownExtents(op.getIndices());
  Value input = op.getInput();
  if (!picks || getRank(input) != 1 || !(*picks)[position].isConstant())
    return std::nullopt;
  int64_t pick = (*picks)[position].getOffset();
  return getPlace(input, pick < 0 ? pick + getSizes(input)[0] : pick);
}

/// Where the op that gives `place` copies it from.
static std::optional<Place> findSource(const Place &place) {
  Operation *op = place.tensor.getDefiningOp();
  if (!isa_and_present<RuleOpInterface>(op) || op->getNumOperands() == 0 ||
      !holdsExtents(op->getOperand(0)) || hasOpenRequirements(op))
    return std::nullopt;
  Value input = op->getOperand(0);
  Axes index =
      delinearize(place.position, computeStrides(getSizes(place.tensor)));
  if (isa<ReshapeOp, CastOp>(op))
    return Place{input, place.position};
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return getPlace(
        input, applyPermutation(
                   index, invertPermutationVector(transpose.getPermutation())));
  if (isa<BroadcastOp>(op)) {
    for (auto [at, size] : llvm::zip(index, getSizes(input)))
      at %= size;
    return getPlace(input, index);
  }
  if (auto slice = dyn_cast<SliceOp>(op))
    return findInSlice(slice, index);
  if (auto concat = dyn_cast<ConcatOp>(op))
    return findInConcat(concat, index);
  if (auto gather = dyn_cast<GatherOp>(op))
    return findInGather(gather, place.position);
  return std::nullopt;
}

static Extent defineSymbol(Tensor element) {
  Shape symbol = element.builder().makeSymbols("value", 1);
  element.builder().createAll<MeasureOp>(0, element, symbol);
  return symbol.front();
}

static Place findOrigin(Place place) {
  while (std::optional<Place> source = findSource(place))
    place = *source;
  return place;
}

static Extent measure(TensorBuilder &builder, const Place &place, Sign sign) {
  std::pair key(place.tensor, place.position);
  if (const auto *found = builder.flow.measured.find(key);
      found != builder.flow.measured.end() &&
      (sign == Sign::Any || found->second.isNeverNegative()))
    return found->second;

  Tensor x = builder.wrap(place.tensor);
  if (Extent count = product(x.shape()); count != 1)
    x = narrow(reshape(x, count), 0, place.position, 1);
  Extent extent;
  if (sign == Sign::Any) {
    x = clamp(cast(x, builder.ops.getI64Type()), -kMaxElements, kMaxElements);
    extent = defineSymbol(maximum(x, 0));
    extent = extent - defineSymbol(maximum(-x, 0));
  } else {
    extent = defineSymbol(x);
  }
  builder.flow.measured.try_emplace(key, extent);
  return extent;
}

static Tensor toIndexType(Tensor x) {
  x.requireTensor();
  bool isOtherInteger =
      isa<IntegerType>(x.element()) && !isIndexType(x.element());
  return isOtherInteger ? cast(x, x.builder().ops.getI64Type()) : x;
}

SmallVector<std::optional<Extent>> findExtents(Tensor x, StringRef what) {
  x = toIndexType(x);
  if (!holdsExtents(x))
    return llvm::to_vector_of<std::optional<Extent>>(x.toExtents(what));
  SmallVector<std::optional<Extent>> extents(product(x.shape()).getOffset());
  for (auto [position, extent] : llvm::enumerate(extents)) {
    Place origin = findOrigin({x, int64_t(position)});
    if (std::optional<Shape> known = getKnownExtents(origin.tensor))
      extent = (*known)[origin.position];
  }
  return extents;
}

Shape measureExtents(Tensor x, StringRef what, Sign sign) {
  x = toIndexType(x);
  Shape extents;
  for (const std::optional<Extent> &known : findExtents(x, what)) {
    Place place{x, std::ssize(extents)};
    extents.push_back(known ? *known
                            : measure(x.builder(), findOrigin(place), sign));
  }
  return extents;
}

Extent measureExtent(Tensor x, StringRef what, Sign sign) {
  return measureExtents(toScalar(x), what, sign).front();
}

/// What a run makes of the 0s and the -1 of a shape for `x`.
static Tensor resolveShape(Tensor x, Tensor shape, bool allowsZero) {
  TensorBuilder &builder = x.builder();
  shape =
      cast(reshape(shape, product(shape.shape())), builder.ops.getI64Type());
  Shape kept = x.shape();
  kept.resize(shape.fixedExtent(0), 0);
  if (!allowsZero)
    shape = select(equal(shape, 0), builder.extents(kept), shape);
  Tensor others = reduce(ReduceKind::Product, abs(shape), 0);
  return select(equal(shape, -1),
                builder.extent(product(x.shape())) / maximum(others, 1), shape);
}

Tensor reshapeToMeasured(Tensor x, Tensor shape, StringRef what,
                         bool allowsZero) {
  Tensor resolved;
  Shape extents;
  for (const std::optional<Extent> &known : findExtents(shape, what)) {
    int64_t axis = std::ssize(extents);
    if (known) {
      extents.push_back(*known == 0 && !allowsZero ? x.extent(axis) : *known);
      continue;
    }
    if (!resolved)
      resolved = resolveShape(x, shape, allowsZero);
    extents.push_back(measureExtent(narrow(resolved, 0, axis, 1), what));
  }
  return reshapeWithWildcard(x, repairShape(x, extents));
}

} // namespace plumb

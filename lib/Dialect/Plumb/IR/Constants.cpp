// Reading and making the attributes of constant tensors.

#include "plumb/Dialect/Plumb/IR/Constants.h"

#include "OpSupport.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace plumb {

bool isFoldable(RankedTensorType type) {
  return type.hasStaticShape() && type.getNumElements() <= kMaxFoldedElements;
}

Attribute getElement(Type type, const Extent &extent) {
  if (!extent.isConstant())
    return ExtentsAttr::get(type.getContext(), extent);
  return IntegerAttr::get(type, APInt(64, extent.getOffset(), /*isSigned=*/true)
                                    .trunc(type.getIntOrFloatBitWidth()));
}

APInt getBits(Attribute element) {
  auto number = dyn_cast<FloatAttr>(element);
  return number ? number.getValue().bitcastToAPInt()
                : cast<IntegerAttr>(element).getValue();
}

Attribute getElementWithBits(Type type, const APInt &bits) {
  if (auto format = dyn_cast<FloatType>(type))
    return FloatAttr::get(type, APFloat(format.getFloatSemantics(), bits));
  return IntegerAttr::get(type, bits);
}

std::optional<Extent> getElementExtent(Attribute element) {
  if (auto open = dyn_cast<ExtentsAttr>(element))
    return open.getExtents().front();
  auto integer = dyn_cast<IntegerAttr>(element);
  if (!integer || isUnsigned(integer.getType()))
    return std::nullopt;
  return integer.getValue().getSExtValue();
}

std::optional<Elements> getElements(Attribute constant) {
  if (auto open = dyn_cast_if_present<ExtentsAttr>(constant)) {
    // The attribute has no element type; `tabulate` restores it.
    Type i64 = IntegerType::get(constant.getContext(), 64);
    return llvm::map_to_vector(open.getExtents(), [&](const Extent &extent) {
      return getElement(i64, extent);
    });
  }
  auto dense = dyn_cast_if_present<DenseElementsAttr>(constant);
  if (!dense || dense.getNumElements() > kMaxFoldedElements)
    return std::nullopt;
  return llvm::to_vector(dense.getValues<Attribute>());
}

Attribute tabulate(RankedTensorType type,
                   function_ref<Attribute(int64_t)> compute) {
  if (!isFoldable(type))
    return {};
  Elements elements;
  for (int64_t position : llvm::seq(type.getNumElements()))
    if (!elements.emplace_back(compute(position)))
      return {};
  if (!type.getElementType().isSignlessInteger(32) &&
      llvm::none_of(elements, llvm::IsaPred<ExtentsAttr>))
    return DenseElementsAttr::get(type, elements);
  return getExtentsConstant(type, llvm::map_to_vector(elements, [](auto each) {
                              return *getElementExtent(each);
                            }));
}

Attribute getExtentsConstant(RankedTensorType type, ArrayRef<Extent> elements) {
  if (!llvm::all_of(elements, [](const Extent &e) { return e.isConstant(); }))
    return ExtentsAttr::get(type.getContext(), elements);
  return DenseElementsAttr::get(
      type, llvm::map_to_vector(elements, [&](const Extent &extent) {
        return getElement(type.getElementType(), extent);
      }));
}

std::optional<Shape> getKnownExtents(Attribute constant) {
  std::optional<Elements> elements = getElements(constant);
  if (!elements)
    return std::nullopt;
  Shape extents;
  for (Attribute element : *elements) {
    std::optional<Extent> extent = getElementExtent(element);
    if (!extent)
      return std::nullopt;
    extents.push_back(*extent);
  }
  return extents;
}

std::optional<Shape> getKnownExtents(Value value) {
  Attribute constant;
  matchPattern(value, m_Constant(&constant));
  return getKnownExtents(constant);
}

TypedAttr getSplatValue(Value value) {
  while (isa_and_present<BroadcastOp, ReshapeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  SplatElementsAttr splat;
  if (!matchPattern(value, m_Constant(&splat)))
    return {};
  return splat.getSplatValue<TypedAttr>();
}

std::optional<bool> getKnownTruth(Value value) {
  DenseElementsAttr dense;
  if (!getElementType(value).isInteger(1) ||
      !matchPattern(value, m_Constant(&dense)))
    return std::nullopt;
  if (dense.isSplat() && !dense.empty())
    return dense.getSplatValue<bool>();
  return !llvm::is_contained(dense.getValues<bool>(), false);
}

} // namespace plumb

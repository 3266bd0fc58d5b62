// The shapes and element types of `plumb` tensors.

#include "plumb/Dialect/Plumb/IR/Types.h"

#include "plumb/Dialect/Plumb/IR/PlumbOps.h"

using namespace mlir;

namespace plumb {

RankedTensorType getTensorType(ArrayRef<Extent> shape, Type element) {
  auto sizes = llvm::map_to_vector(shape, [](const Extent &extent) {
    return extent.getConstant().value_or(ShapedType::kDynamic);
  });
  Attribute encoding;
  if (ShapedType::isDynamicShape(sizes))
    encoding = ExtentsAttr::get(element.getContext(), shape);
  return RankedTensorType::get(sizes, element, encoding);
}

Shape getShape(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  if (auto encoding = dyn_cast_if_present<ExtentsAttr>(type.getEncoding()))
    return Shape(encoding.getExtents());
  return Shape(type.getShape());
}

int64_t getRank(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getRank();
}

Type getElementType(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getElementType();
}

Shape getExtents(Type type) {
  auto list = dyn_cast<ListType>(type);
  return list ? Shape{list.getLength()} : getShape(type);
}

Type withExtents(Type type, ArrayRef<Extent> extents) {
  if (auto list = dyn_cast<ListType>(type))
    return ListType::get(extents.front(), list.getElement());
  return getTensorType(extents, cast<TensorType>(type).getElementType());
}

bool differOnlyInExtents(Type lhs, Type rhs) {
  return isa<ListType, RankedTensorType>(lhs) &&
         lhs.getTypeID() == rhs.getTypeID() &&
         getExtents(lhs).size() == getExtents(rhs).size() &&
         withExtents(lhs, getExtents(rhs)) == rhs;
}

std::string getElementName(Type element) {
  if (element.isInteger(1))
    return "bool";
  if (isa<FloatType>(element) && isNarrow(element)) {
    std::string name;
    llvm::raw_string_ostream(name) << element;
    return "float" + name.substr(1, 1) + "_" +
           StringRef(name).substr(2).lower();
  }
  const char *family = element.isBF16()              ? "bfloat"
                       : isa<FloatType>(element)     ? "float"
                       : element.isUnsignedInteger() ? "uint"
                                                     : "int";
  return family + std::to_string(element.getIntOrFloatBitWidth());
}

std::string describeType(Type type) {
  if (auto list = dyn_cast<ListType>(type))
    return "list of " + list.getLength().str() + " " +
           describeType(list.getElement());
  auto tensor = cast<TensorType>(type);
  std::string name = getElementName(tensor.getElementType());
  if (!tensor.hasRank())
    return name;
  Shape shape = getShape(tensor);
  if (!llvm::is_contained(shape, ShapedType::kDynamic))
    return name + " " + toString(shape);
  llvm::raw_string_ostream os(name);
  llvm::interleave(
      tensor.getShape(), os << ' ',
      [&](int64_t size) {
        ShapedType::isDynamic(size) ? os << '?' : os << size;
      },
      "x");
  return name;
}

bool isIndexType(Type element) {
  return element.isSignlessInteger(32) || element.isSignlessInteger(64);
}

bool isNarrow(Type element) {
  return isa<FloatType>(element) ? element.getIntOrFloatBitWidth() <= 8
                                 : element.isInteger(4) || element.isInteger(2);
}

int64_t countPerByte(Type element) {
  return isNarrow(element) ? 8 / element.getIntOrFloatBitWidth() : 1;
}

bool isInClass(Type element, ElementClass accepted) {
  if (isNarrow(element))
    return false;
  switch (accepted) {
  case ElementClass::Ordered:
    return true;
  case ElementClass::Boolean:
    return element.isInteger(1);
  case ElementClass::Float:
    return isa<FloatType>(element);
  case ElementClass::Number:
    return !element.isInteger(1);
  case ElementClass::Bits:
    return isa<IntegerType>(element);
  }
  llvm_unreachable("unknown element class");
}

bool isUnsigned(Type element) {
  return element.isUnsignedInteger() || element.isInteger(1);
}

} // namespace plumb

// Reads, edits and joins sequences in each of their forms.

#include "Sequence.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Movement.h"

using namespace mlir;

namespace plumb::onnx_import {

struct Sequence::Known {
  /// Shared with the longer sequences that were made by appending.
  std::shared_ptr<Tensors> storage;
  size_t count;
  /// Where the sequence was made. Its list goes there, outside any loop that
  /// reads it.
  Block *home;
  Tensor list;
};

Sequence::Sequence(TensorBuilder &builder, Type element,
                   ArrayRef<Tensor> elements)
    : owner(&builder), elementType(element),
      known(std::make_shared<Known>(Known{std::make_shared<Tensors>(elements),
                                          elements.size(),
                                          builder.ops.getInsertionBlock()})) {
  for (Tensor each : elements)
    requireElementType(each);
}

Sequence::Sequence(Tensor list, Tensor shapes)
    : owner(&list.builder()), elementType(list.element()), list(list),
      shapes(shapes) {}

void Sequence::requireElementType(Tensor value) const {
  owner->require(value.element() == elementType, typeOf(value),
                 "the sequence holds {0}, but the tensor is {1}",
                 getElementName(elementType), getElementName(value.element()));
}

ArrayRef<Tensor> Sequence::getElements() const {
  return ArrayRef(*known->storage).take_front(known->count);
}

Extent Sequence::length() const {
  return known ? int64_t(known->count) : listLength(list);
}

bool Sequence::isMixed() const {
  if (!known)
    return bool(shapes);
  return !llvm::all_equal(
      llvm::map_range(getElements(), [](Tensor x) { return x.rank(); }));
}

std::optional<int64_t> Sequence::getRank() const {
  if (isMixed() || (known ? known->count == 0 : getListType(list).isBlank()))
    return std::nullopt;
  return known ? getElements().front().rank()
               : getListType(list).getElement().getRank();
}

//===----------------------------------------------------------------------===//
// Forms
//===----------------------------------------------------------------------===//

static Tensor stack(ArrayRef<Tensor> elements, int64_t axis) {
  return concat(llvm::map_to_vector(
                    elements, [&](Tensor x) { return unsqueeze(x, axis); }),
                axis);
}

static Tensor makeList(TensorBuilder &builder, Type element,
                       ArrayRef<Tensor> elements) {
  auto getType = [](Value x) { return cast<TensorType>(x.getType()); };
  if (!elements.empty() && llvm::all_equal(llvm::map_range(elements, getType)))
    return unstackToList(stack(elements, 0));
  Tensor list = createList(builder, std::ssize(elements), element);
  for (Tensor each : elements)
    list = widenList(list, getType(each));
  for (auto [position, each] : llvm::enumerate(elements))
    list = listSet(list, int64_t(position), each);
  return list;
}

Tensor Sequence::toList() const {
  if (isMixed())
    owner->refuse({}, "the sequence's elements must have one rank here, but "
                      "may differ in it; for an input, give their shape with "
                      "--input-shape");
  if (known && !known->list) {
    OpBuilder::InsertionGuard guard(owner->ops);
    owner->ops.setInsertionPointToEnd(known->home);
    known->list = makeList(*owner, elementType, getElements());
  }
  return known ? known->list : list;
}

static Tensor toVector(Tensor x) { return reshape(x, product(x.shape())); }

static Tensor getPaddedShape(Tensor x, int64_t width) {
  Shape shape = x.shape();
  shape.resize(width, -1);
  return x.builder().extents(shape);
}

std::pair<Tensor, Tensor> Sequence::flatten(int64_t width) const {
  Type i64 = owner->ops.getI64Type();
  if (shapes)
    return {list, shapes};
  if (known) {
    auto getShape = [&](Tensor x) { return getPaddedShape(x, width); };
    return {
        makeList(*owner, elementType,
                 llvm::map_to_vector(getElements(), toVector)),
        makeList(*owner, i64, llvm::map_to_vector(getElements(), getShape))};
  }
  Tensors lists = {createList(*owner, length(), elementType),
                   createList(*owner, length(), i64)};
  if (!isBlank())
    lists =
        buildFor(length(), lists, [&](const Extent &i, ArrayRef<Tensor> so) {
          Tensor x = listGet(list, i);
          return Tensors{listSet(so[0], i, toVector(x)),
                         listSet(so[1], i, getPaddedShape(x, width))};
        });
  return {lists[0], lists[1]};
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

Tensor Sequence::at(const Extent &position) const {
  if (known && position.isConstant())
    return getElements()[position.getOffset()];
  return listGet(toList(), position);
}

Sequence Sequence::edit(Tensor value,
                        function_ref<Tensor(Tensor, Tensor)> change) const {
  bool addsRank = value && !isBlank() && getRank() != value.rank();
  if (value && (isBlank() || (addsRank && length() == 0)))
    return Sequence(
        change(createList(*owner, length(), value.element()), value));
  if (value)
    requireElementType(value);
  if (!addsRank && !isMixed())
    return Sequence(change(toList(), value));
  auto [vectors, extents] = flatten();
  vectors = change(vectors, value ? toVector(value) : value);
  return Sequence(
      vectors,
      change(extents, value ? getPaddedShape(value, kMaxRank) : value));
}

Sequence Sequence::set(const Extent &position, Tensor value) const {
  return edit(value, [&](Tensor each, Tensor part) {
    return listSet(each, position, part, /*grow=*/position == length());
  });
}

/// `target`, with `count` elements of `source` written from `to` on.
static Tensor copyElements(Tensor target, const Extent &to, Tensor source,
                           const Extent &from, const Extent &count) {
  if (getListType(source).isBlank())
    return target;
  return buildFor(count, target, [&](const Extent &i, ArrayRef<Tensor> so) {
    return Tensors{listSet(so[0], to + i, listGet(source, from + i))};
  })[0];
}

/// `list` with `value` inserted, or without an element if there is no `value`.
static Tensor splice(Tensor list, const Extent &position, Tensor value) {
  Extent resumed = position + (value ? 0 : 1);
  Extent rest = listLength(list) - resumed;
  if (rest == 0)
    return value ? listPush(list, value) : listResize(list, position);
  Extent moved = position + (value ? 1 : 0);
  Tensor result =
      widenList(createList(list.builder(), moved + rest, list.element()),
                getListType(list).getElement());
  if (value)
    result = listSet(result, position, value);
  result = copyElements(result, 0, list, 0, position);
  return copyElements(result, moved, list, resumed, rest);
}

Sequence Sequence::insert(const Extent &position, Tensor value) const {
  requireElementType(value);
  if (!known || !position.isConstant())
    return edit(value, [&](Tensor each, Tensor part) {
      return splice(each, position, part);
    });
  Sequence longer(*owner, elementType);
  std::shared_ptr<Tensors> &storage = longer.known->storage;
  if (position == std::ssize(*known->storage))
    storage = known->storage;
  else
    storage->assign(getElements());
  storage->insert(storage->begin() + position.getOffset(), value);
  longer.known->count = known->count + 1;
  return longer;
}

Sequence Sequence::erase(const Extent &position) const {
  if (!known || !position.isConstant())
    return edit(
        {}, [&](Tensor each, Tensor) { return splice(each, position, {}); });
  Tensors others(getElements());
  others.erase(others.begin() + position.getOffset());
  return {*owner, elementType, others};
}

Tensor Sequence::join(int64_t axis, bool isNewAxis) const {
  if (known && known->count > 0)
    return isNewAxis ? stack(getElements(), axis) : concat(getElements(), axis);
  Tensor all = toList();
  if (isNewAxis || isBlank())
    return moveAxis(listStack(all), 0, axis);
  axis = owner->resolveAxis(axis, *getRank(), {all});
  ListType type = getListType(all);
  if (!type.isRagged() || !type.getElement().isDynamicDim(axis)) {
    Tensor x = moveAxis(listStack(all), 0, axis);
    return reshapeAxes(x, axis, 2, x.extent(axis) * x.extent(axis + 1));
  }
  if (axis != 0)
    all = buildFor(length(), createList(*owner, length(), elementType),
                   [&](const Extent &i, ArrayRef<Tensor> so) {
                     Tensor x = moveAxis(listGet(list, i), axis, 0);
                     return Tensors{listSet(so[0], i, x)};
                   })[0];
  return moveAxis(listConcat(all).first, 0, axis);
}

} // namespace plumb::onnx_import

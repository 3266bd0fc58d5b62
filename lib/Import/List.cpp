// Lists of tensors.

#include "plumb/Import/List.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"
#include "plumb/Import/Reduction.h"

using namespace mlir;

namespace plumb {

template <typename Op, typename... Args>
static Tensor createOn(Tensor list, Args &&...args) {
  getListType(list);
  return list.builder().createAll<Op>(1, list, std::forward<Args>(args)...)[0];
}

static Shape makeRaggedSymbols(Tensor list) {
  return list.builder().makeSymbols("size",
                                    getListType(list).countRaggedAxes());
}

Tensor createList(TensorBuilder &builder, const Extent &length, Type element) {
  return builder.infer(ListCreateOp::create(
      builder.ops, builder.loc,
      ListType::get(length, UnrankedTensorType::get(element))))[0];
}

Tensor shapeBlankList(Tensor list, ArrayRef<Extent> shape) {
  if (!getListType(list).isBlank())
    return list;
  return widenList(list, list.builder().makeType(shape, list.element()));
}

Tensor unstackToList(Tensor x) {
  x.requireTensor();
  return x.builder().createAll<ListUnstackOp>(1, x)[0];
}

Tensor splitToList(Tensor x, Tensor lengths, int64_t axis) {
  constexpr int64_t kMaxUnrolled = 16;
  TensorBuilder &builder = x.builder();
  lengths.requireRank(1, "the lengths");
  check(equal(sum(cast(lengths, builder.ops.getI64Type()), 0),
              builder.extent(x.extent(axis))),
        "the lengths do not add up to the tensor's extent");
  Extent count = lengths.extent(0);
  Tensors state = {createList(builder, count, x.element()), builder.extent(0)};
  auto addPart = [&](const Extent &at, ArrayRef<Tensor> so) {
    Extent start = measureExtent(so[1], "a start");
    Extent size = measureExtent(narrow(lengths, 0, at, 1), "a length");
    return Tensors{listSet(so[0], at, narrow(x, axis, start, size)),
                   builder.extent(start + size)};
  };
  if (!count.isConstant() || count.getOffset() > kMaxUnrolled)
    return buildFor(count, state, addPart)[0];
  // Then the parts that are read later keep the extents that are known.
  for (int64_t at : llvm::seq(count.getOffset()))
    state = addPart(at, state);
  return state[0];
}

ListType getListType(Tensor list) {
  Type type = Value(list).getType();
  if (!list.isList())
    list.builder().fail(typeOf(list),
                        "a list is needed, but the operand is {0}",
                        describeType(type));
  return llvm::cast<ListType>(type);
}

Extent listLength(Tensor list) { return getListType(list).getLength(); }

Tensor widenList(Tensor list, TensorType element) {
  ListType type = getListType(list);
  TensorType wider = ListType::join(type.getElement(), element);
  if (!wider)
    list.builder().fail({list},
                        "a list's elements must have one rank and type, but "
                        "{0} meets {1}",
                        describeType(type.getElement()), describeType(element));
  return wider == type.getElement() ? list : createOn<ListCastOp>(list, wider);
}

/// The element at `index`, if the few ops that last changed `list` tell it.
static Tensor findElement(Tensor list, const Extent &index) {
  constexpr int kMaxSteps = 64;
  TensorBuilder &builder = list.builder();
  for (int step = 0; step < kMaxSteps && index.isConstant(); ++step) {
    Operation *op = Value(list).getDefiningOp();
    if (!isa_and_present<ListCastOp, ListResizeOp, ListSetOp, ListUnstackOp>(
            op) ||
        index.getOffset() < 0 ||
        Condition::atLeast(listLength(list), index + 1).decide() != true)
      break;
    list = builder.wrap(op->getOperand(0));
    if (isa<ListUnstackOp>(op))
      return squeeze(narrow(list, 0, index, 1), 0);
    auto set = dyn_cast<ListSetOp>(op);
    if (set && set.getIndex().front() == index)
      return builder.wrap(set.getValue());
    if (set && !set.getIndex().front().isConstant())
      break;
  }
  return {};
}

Tensor listGet(Tensor list, const Extent &index) {
  if (Tensor element = findElement(list, index))
    return element;
  return createOn<ListGetOp>(list, ArrayRef(index), makeRaggedSymbols(list));
}

Tensor listSet(Tensor list, const Extent &index, Tensor value, bool grow) {
  if (grow)
    list = listResize(list, max(listLength(list), index + 1));
  list = widenList(list, getTensorType(value.shape(), value.element()));
  return createOn<ListSetOp>(list, ArrayRef(index), value);
}

Tensor listResize(Tensor list, const Extent &length) {
  if (length == listLength(list))
    return list;
  return createOn<ListResizeOp>(list, ArrayRef(length));
}

Tensor listPush(Tensor list, Tensor value) {
  return listSet(list, listLength(list), value, /*grow=*/true);
}

std::pair<Tensor, Tensor> listPop(Tensor list) {
  Extent last = listLength(list) - 1;
  Tensor element = listGet(list, last);
  return {listResize(list, last), element};
}

/// All the elements of a short list, if each can be found; otherwise none.
static Tensors findElements(Tensor list) {
  constexpr int64_t kMaxLength = 16;
  std::optional<int64_t> length = listLength(list).getConstant();
  if (!length || *length > kMaxLength)
    return {};
  Tensors elements;
  for (int64_t index : llvm::seq(*length))
    if (!elements.emplace_back(findElement(list, index)))
      return {};
  return elements;
}

Tensor listStack(Tensor list) {
  if (auto unstack = Value(list).getDefiningOp<ListUnstackOp>())
    return list.builder().wrap(unstack.getInput());
  if (Tensors elements = findElements(list); !elements.empty())
    return concat(
        llvm::map_to_vector(elements, [](Tensor x) { return unsqueeze(x, 0); }),
        0);
  return createOn<ListStackOp>(list, makeRaggedSymbols(list));
}

std::pair<Tensor, Tensor> listConcat(Tensor list) {
  TensorBuilder &builder = list.builder();
  ListType type = getListType(list);
  if (type.isRagged() && type.getElement().isDynamicDim(0)) {
    Tensors results =
        builder.createAll<ListConcatOp>(2, list, makeRaggedSymbols(list));
    return {results[0], results[1]};
  }
  Tensor stacked = listStack(list);
  builder.require(stacked.rank() > 1, rankOf(list),
                  "scalars have no axis to be joined along");
  Extent count = stacked.extent(0), each = stacked.extent(1);
  return {reshapeAxes(stacked, 0, 2, count * each),
          broadcastTo(builder.extent(each), count)};
}

} // namespace plumb

// Lowers lists to tensors.
//
// A uniform list is one tensor with a row for each element. If its length is
// open, it may have spare rows, and their number doubles when they run out.
//
// A ragged list appends each element that is written to a flat pool, which
// doubles too. Its rows then hold one more than the element's offset there, and
// its extents. Either way, a row of zeros is an unwritten element.

#include "Scalar.h"

using namespace mlir;

namespace plumb::lowering {

namespace {
enum Part : uint8_t { Rows, Pool, Used };

/// Where an element of a ragged list lies in the pool.
struct Entry {
  Extent offset;
  Shape shape;
};
} // namespace

static ListType getListType(Value original) {
  return cast<ListType>(original.getType());
}

size_t countListParts(ListType type) {
  return type.isBlank() ? 0 : type.isRagged() ? 3 : 1;
}

/// The shape of `count` rows.
static Shape getRowsShape(ListType type, const Extent &count) {
  if (type.isRagged())
    return {count, 1 + type.getElement().getRank()};
  Shape shape = getShape(type.getElement());
  shape.insert(shape.begin(), count);
  return shape;
}

static Shape getRowStart(ListType type, const Extent &row) {
  Shape starts(getRowsShape(type, 1).size(), 0);
  starts.front() = row;
  return starts;
}

static Values castRows(Lowering &l, ListType type, Values parts,
                       const Extent &length) {
  if (!type.isBlank())
    parts[Rows] = l.cast(parts[Rows], getRowsShape(type, length));
  return parts;
}

Values getListParts(Lowering &l, Value original, const Extent &length) {
  return castRows(l, getListType(original), l.lists.lookup(original), length);
}

void setListParts(Lowering &l, Value original, Values parts) {
  ListType type = getListType(original);
  l.lists[original] = castRows(l, type, std::move(parts), type.getLength());
}

static Value zeros(Lowering &l, ArrayRef<Extent> shape, Type element) {
  if (isEmpty(shape))
    return l.empty(shape, element);
  return l.fill(shape, l.neutral(ReduceKind::Sum, element));
}

/// `tensor` with an open first extent, whatever it holds.
static Value openUp(Lowering &l, Value tensor) {
  SmallVector<int64_t> sizes(cast<ShapedType>(tensor.getType()).getShape());
  sizes.front() = ShapedType::kDynamic;
  return l.make<tensor::CastOp>(
      RankedTensorType::get(sizes, getElementType(tensor)), tensor);
}

/// `tensor`, or a longer copy if it has fewer rows than `needed` has.
static Value reserve(Lowering &l, Value tensor, const Shape &needed) {
  tensor = openUp(l, tensor);
  Shape old = needed, grown = needed;
  old.front() = l.adopt(tensor::DimOp::create(l, tensor, l.size(0)));
  grown.front() = max(needed.front(), old.front() * 2);
  auto grow = [&] {
    Value longer = zeros(l, grown, getElementType(tensor));
    return Values{l.update(longer, Shape(old.size(), 0), tensor, old)};
  };
  return l.branch(Scalar(l, l.size(old.front())) < l.size(needed.front()), grow,
                  [&] { return Values{tensor}; })[0];
}

//===----------------------------------------------------------------------===//
// Making lists
//===----------------------------------------------------------------------===//

static void createUnwritten(Lowering &l, Value original) {
  ListType type = getListType(original);
  if (type.isBlank())
    return;
  Type element = type.getElement().getElementType();
  Shape rows = getRowsShape(type, type.getLength());
  if (!type.isRagged())
    return setListParts(l, original, {zeros(l, rows, element)});
  setListParts(l, original,
               {zeros(l, rows, l.getI64Type()),
                openUp(l, zeros(l, Extent(1), element)), l.size(0)});
}

void lower(Lowering &l, ListCreateOp op) { createUnwritten(l, op); }

void lower(Lowering &l, ListUnstackOp op) {
  setListParts(l, op, {l.get(op.getInput())});
}

/// The first `count` rows.
static Value takeRows(Lowering &l, Value original, const Extent &count) {
  ListType type = getListType(original);
  return l.slice(l.lists[original][Rows], getRowStart(type, 0),
                 getRowsShape(type, count));
}

void lower(Lowering &l, ListCastOp op) {
  ListType from = op.getList().getType(), to = op.getType();
  if (from.isBlank() || to.getLength() == 0)
    return createUnwritten(l, op);
  if (from.isRagged() || from == to)
    return setListParts(l, op, l.lists.lookup(op.getList()));

  Shape element = getShape(from.getElement());
  Shape all = getRowsShape(from, from.getLength());
  Value pool =
      l.reshape(takeRows(l, op.getList(), from.getLength()), all, product(all));
  Value table = l.empty(getRowsShape(to, to.getLength()), l.getI64Type());
  table = l.map({}, table, [&](ValueRange) -> Value {
    Scalar cell = Scalar(l, l.index(0)) * l.size(product(element)) + 1;
    for (auto [axis, extent] : llvm::enumerate(element))
      cell =
          Scalar(l, l.index(1)).equals(axis + 1).select(l.size(extent), cell);
    return cell.toI64();
  });
  setListParts(l, op, {table, openUp(l, pool), l.size(product(all))});
}

/// How much of the pool is in use without the element at `index`. Only its end
/// can be given back, which is what a stack needs.
static Value giveBack(Lowering &l, Value original, const Extent &index) {
  const Values parts = l.lists.lookup(original);
  auto cell = [&](int64_t column) {
    return load(l, parts[Rows], {l.size(index), l.size(column)}).toIndex();
  };
  Scalar start = cell(0) - 1, count(l, l.size(1));
  for (int64_t axis : llvm::seq(getListType(original).getElement().getRank()))
    count = count * cell(axis + 1);
  return (start + count).equals(parts[Used]).select(start, parts[Used]);
}

void lower(Lowering &l, ListResizeOp op) {
  ListType type = op.getList().getType();
  if (type.isBlank())
    return;
  Values parts = l.lists.lookup(op.getList());
  Type element = getElementType(parts[Rows]);
  Extent length = op.getType().getLength();
  Extent kept = min(length, type.getLength());
  Shape rows = getRowsShape(type, length);
  if (type.isRagged() && length + 1 == type.getLength())
    parts[Used] = giveBack(l, op.getList(), length);
  if (length.isConstant()) {
    Value old = takeRows(l, op.getList(), kept);
    parts[Rows] = l.update(zeros(l, rows, element), getRowStart(type, 0), old,
                           getRowsShape(type, kept));
  } else if (length != kept) {
    // A spare row may still hold an element that was dropped.
    Shape added = getRowsShape(type, length - kept);
    Value longer = reserve(l, parts[Rows], rows);
    parts[Rows] = l.update(longer, getRowStart(type, kept),
                           zeros(l, added, element), added);
  }
  setListParts(l, op, parts);
}

void lower(Lowering &l, ListSetOp op) {
  ListType type = op.getType();
  Values parts = l.lists.lookup(op.getList());
  Shape shape = getShape(op.getValue());
  Value value = l.get(op.getValue());
  Extent index = op.getIndex().front();
  if (!type.isRagged()) {
    Shape row = getRowsShape(type, 1);
    return setListParts(l, op,
                        {l.update(parts[Rows], getRowStart(type, index),
                                  l.reshape(value, shape, row), row)});
  }
  Extent used = l.adopt(Scalar(l, parts[Used]).max(0)), count = product(shape);
  Value pool = reserve(l, parts[Pool], {used + count});
  parts[Pool] = l.update(pool, used, l.reshape(value, shape, count), count);
  parts[Used] = l.size(used + count);
  shape.insert(shape.begin(), used + 1);
  for (auto [column, extent] : llvm::enumerate(shape))
    parts[Rows] = store(l, parts[Rows], {l.size(index), l.size(column)},
                        Scalar(l, l.size(extent)).toI64());
  setListParts(l, op, parts);
}

//===----------------------------------------------------------------------===//
// Reading lists
//===----------------------------------------------------------------------===//

static Entry readEntry(Lowering &l, Value original, Value index) {
  Value table = l.lists[original][Rows];
  auto cell = [&](int64_t column) {
    return load(l, table, {index, l.size(column)}).toIndex();
  };
  Scalar marker = cell(0);
  l.check(marker > 0, "an element of the list is read, but was never written");
  Entry entry{l.adopt((marker - 1).max(0)), {}};
  for (int64_t size : getListType(original).getElement().getShape())
    entry.shape.push_back(
        ShapedType::isDynamic(size)
            ? l.adopt(cell(std::ssize(entry.shape) + 1).max(0))
            : size);
  return entry;
}

/// Defines the symbols that `shape` has where the elements may differ.
static void defineRagged(Lowering &l, ListType type, ArrayRef<Extent> shape,
                         ValueRange sizes) {
  for (auto [axis, extent, size] : llvm::enumerate(shape, sizes))
    if (type.getElement().isDynamicDim(axis))
      l.define(extent, Scalar(l, size).max(0));
}

static Values getSizes(Lowering &l, ArrayRef<Extent> shape) {
  return llvm::map_to_vector(shape,
                             [&](const Extent &each) { return l.size(each); });
}

static Value readFlat(Lowering &l, Value original, const Entry &entry) {
  return l.slice(l.lists[original][Pool], entry.offset, product(entry.shape));
}

void lower(Lowering &l, ListGetOp op) {
  Value list = op.getList();
  ListType type = getListType(list);
  Extent index = op.getIndex().front();
  Shape from = getRowsShape(type, 1), shape = getShape(op);
  Value element;
  if (type.isRagged()) {
    Entry entry = readEntry(l, list, l.size(index));
    defineRagged(l, type, shape, getSizes(l, entry.shape));
    from = {product(shape)};
    element = readFlat(l, list, {entry.offset, shape});
  } else {
    element = l.slice(l.lists[list][Rows], getRowStart(type, index), from);
  }
  l.getMapping().map(op.getResult(), l.reshape(element, from, shape));
}

/// The extents that all elements of a ragged list share, or zeros if there are
/// none. With `sumsFirst`, their first extents may differ, and are added up.
static Values measureElements(Lowering &l, Value original, bool sumsFirst) {
  ListType type = getListType(original);
  Values none(type.getElement().getRank(), l.size(0));
  if (type.getLength() == 0)
    return none;
  return l.repeat(l.size(type.getLength()), none, [&](Value i, ValueRange old) {
    Values sizes = getSizes(l, readEntry(l, original, i).shape);
    for (size_t axis : llvm::seq<size_t>(sumsFirst, sizes.size()))
      if (type.getElement().isDynamicDim(axis))
        l.check(Scalar(l, i).equals(0) |
                    Scalar(l, old[axis]).equals(sizes[axis]),
                "the list's elements differ on axis " + Twine(axis));
    if (sumsFirst)
      sizes.front() = Scalar(l, old.front()) + sizes.front();
    return sizes;
  });
}

/// The elements of a ragged list, one after another, as a tensor of `shape`.
static Value joinElements(Lowering &l, Value original, const Shape &shape) {
  ListType type = getListType(original);
  Type element = type.getElement().getElementType();
  if (type.getLength() == 0)
    return l.empty(shape, element);
  Values inits = {l.empty(product(shape), element), l.size(0)};
  Values joined =
      l.repeat(l.size(type.getLength()), inits, [&](Value i, ValueRange old) {
        Entry entry = readEntry(l, original, i);
        Extent start = l.adopt(Scalar(l, old[1]).max(0));
        Extent count = product(entry.shape);
        return Values{
            l.update(old[0], start, readFlat(l, original, entry), count),
            l.size(start + count)};
      });
  return l.reshape(joined.front(), product(shape), shape);
}

void lower(Lowering &l, ListStackOp op) {
  Value list = op.getList();
  ListType type = getListType(list);
  if (!type.isRagged())
    return l.getMapping().map(op.getResult(),
                              takeRows(l, list, type.getLength()));
  Shape shape = getShape(op);
  defineRagged(l, type, ArrayRef(shape).drop_front(),
               measureElements(l, list, /*sumsFirst=*/false));
  l.getMapping().map(op.getResult(), joinElements(l, list, shape));
}

void lower(Lowering &l, ListConcatOp op) {
  Value list = op.getList();
  ListType type = getListType(list);
  Shape shape = getShape(op.getResult()), column = {type.getLength(), 1};
  defineRagged(l, type, shape, measureElements(l, list, /*sumsFirst=*/true));
  l.getMapping().map(op.getResult(), joinElements(l, list, shape));
  Value lengths = l.slice(l.lists[list][Rows], {0, 1}, column);
  l.getMapping().map(op.getLengths(),
                     l.reshape(lengths, column, type.getLength()));
}

} // namespace plumb::lowering

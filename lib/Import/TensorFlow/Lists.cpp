// TensorArrays and TensorLists.
//
// TensorFlow changes a TensorArray in place, and orders the changes by a dummy
// "flow" that goes from each to the next. Here the flow is the list itself, and
// the handle only leads to the array's attributes.

#include "ControlFlow.h"
#include "TensorData.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/List.h"
#include "plumb/Import/Reduction.h"

using namespace mlir;

namespace plumb::tf_import {

//===----------------------------------------------------------------------===//
// Declared shapes
//===----------------------------------------------------------------------===//

/// The shape of a list's elements, with -1 for an extent that is not declared.
/// Nothing if the rank is not.
using Declared = std::optional<Shape>;

static Declared getDeclared(const Node &node) {
  const proto::AttrValue *value = node.source.findAttribute("element_shape");
  if (!value || !value->has_shape() || value->shape().unknown_rank())
    return std::nullopt;
  return readShape(value->shape());
}

static Declared getDeclared(const Node &node, size_t index) {
  Tensor shape = node.input(index);
  return shape.rank() == 1 ? getKnownExtents(Value(shape)) : std::nullopt;
}

/// Makes the open extents of `x` after its first `leading` axes the constants
/// that are declared.
static Tensor refine(Tensor x, int64_t leading, const Declared &declared) {
  if (!declared || x.rank() != leading + std::ssize(*declared))
    return x;
  Shape shape = x.shape();
  Extent count = product(ArrayRef(shape).take_front(leading));
  for (auto [extent, wanted] :
       llvm::zip(llvm::drop_begin(shape, leading), *declared)) {
    if (extent.isConstant() || !wanted.isConstant() || wanted == -1)
      continue;
    x.builder().require(
        Condition::equal(extent, wanted).unlessZero(count), {x},
        "the list's elements are declared as {0}, but one has the extent {1}",
        toString(*declared), extent);
    extent = wanted;
  }
  return reshape(x, shape);
}

static Tensor createDeclared(const Node &node, const Extent &length,
                             StringRef typeAttribute,
                             const Declared &declared) {
  Tensor list = createList(node.builder, length, node.getType(typeAttribute));
  bool isFixed = declared && llvm::all_of(*declared, [](const Extent &extent) {
                   return extent.isConstant() && extent != -1;
                 });
  return isFixed ? shapeBlankList(list, *declared) : list;
}

/// Lets a list to which nothing has been written be read.
static Tensor shapeForReading(Tensor list, Declared declared) {
  if (!declared)
    return list;
  if (listLength(list) == 0)
    llvm::replace(*declared, Extent(-1), Extent(0));
  return llvm::is_contained(*declared, -1) ? list
                                           : shapeBlankList(list, *declared);
}

//===----------------------------------------------------------------------===//
// Several elements at once
//===----------------------------------------------------------------------===//

/// Whether `indices` is known to be 0, 1, 2 and so on.
static bool countsUp(Tensor indices) {
  indices.requireRank(1, "the indices");
  Value value = indices;
  if (std::optional<Shape> known = getKnownExtents(value))
    return llvm::equal(*known, llvm::seq<int64_t>(std::ssize(*known)));
  while (auto cast = value.getDefiningOp<CastOp>()) {
    if (!isIndexType(cast.getTo()))
      return false;
    value = cast.getInput();
  }
  return bool(value.getDefiningOp<IotaOp>());
}

static Extent measureAt(Tensor vector, const Extent &index) {
  return measureExtent(narrow(vector, 0, index, 1), "an index");
}

static void requireLength(Tensor list, const Extent &count) {
  list.builder().require(Condition::atLeast(listLength(list), count), {list},
                         "the list has {0} elements, but {1} are asked for",
                         listLength(list), count);
}

static Tensor readOne(Tensor list, const Extent &index,
                      const Declared &declared) {
  return refine(listGet(shapeForReading(list, declared), index), 0, declared);
}

static Tensor readAll(Tensor list, const Declared &declared) {
  return refine(listStack(shapeForReading(list, declared)), 1, declared);
}

static Tensor readSome(Tensor list, Tensor indices, const Declared &declared) {
  Extent count = indices.extent(0);
  if (countsUp(indices)) {
    requireLength(list, count);
    return readAll(listResize(list, count), declared);
  }
  Tensor blank = createList(list.builder(), count, list.element());
  Tensors picked =
      buildFor(count, blank, [&](const Extent &at, ArrayRef<Tensor> so) {
        Tensor element = readOne(list, measureAt(indices, at), declared);
        return Tensors{listSet(so[0], at, element)};
      });
  return readAll(picked[0], declared);
}

static Tensors readJoined(Tensor list, Declared declared) {
  if (declared && !declared->empty() && !getListType(list).isBlank())
    declared->front() = -1;
  auto [joined, lengths] = listConcat(shapeForReading(list, declared));
  if (declared && !declared->empty())
    declared->erase(declared->begin());
  return {refine(joined, 1, declared), lengths};
}

static Tensor writeSome(Tensor list, Tensor indices, Tensor rows, bool grow) {
  Extent count = rows.extent(0), length = listLength(list);
  bool isInOrder = countsUp(indices);
  list.builder().require(Condition::equal(indices.extent(0), count),
                         {extentOf(indices, 0), extentOf(rows, 0)},
                         "there are {0} indices for {1} rows",
                         indices.extent(0), count);
  if (isInOrder &&
      (length == count || length == 0 || getListType(list).isBlank())) {
    if (!grow)
      requireLength(list, count);
    return listResize(unstackToList(rows), grow ? max(length, count) : length);
  }
  return buildFor(count, list, [&](const Extent &at, ArrayRef<Tensor> so) {
    Tensor row = squeeze(narrow(rows, 0, at, 1), 0);
    return Tensors{listSet(so[0], measureAt(indices, at), row, grow)};
  })[0];
}

static Tensor getLength(Tensor list) {
  TensorBuilder &builder = list.builder();
  return cast(builder.extent(listLength(list)), builder.ops.getI32Type());
}

//===----------------------------------------------------------------------===//
// TensorArray
//===----------------------------------------------------------------------===//

static bool isArray(const GraphNode &node) {
  return node.is({"TensorArrayV2", "TensorArrayV3"});
}

static Data createArray(Node &node) {
  return {Unusable{&node.source, "a TensorArray's handle is no tensor"},
          createDeclared(node, node.extent(0, "the size"), "dtype",
                         getDeclared(node))};
}

namespace {
/// An op's first input is the handle, and its last is the flow.
struct Array {
  explicit Array(Node &node)
      : creator(node.scope, findCreator(node)),
        list(node.input(node.countInputs() - 1)),
        grows(creator.getFlag("dynamic_size")), declared(getDeclared(creator)) {
    // A read may declare what was unknown when the array was made.
    if (Declared own = getDeclared(node))
      declared = own;
  }

  static const GraphNode &findCreator(Node &node) {
    Datum datum = node.datum(0);
    const auto *handle = std::get_if<Unusable>(&datum);
    node.builder.require(handle && isArray(*handle->origin), {},
                         "the first input must be a TensorArray's handle");
    return *handle->origin;
  }

  Node creator;
  Tensor list;
  bool grows;
  Declared declared;
};
} // namespace

static void addArrayHandlers(HandlerTable &table) {
  auto add = [&](StringRef name, Results (*handler)(Node &, const Array &)) {
    for (StringRef version : {"V2", "V3"})
      table[("TensorArray" + name + version).str()] = [=](Node &node) {
        return handler(node, Array(node));
      };
  };
  addHandler(table, {"TensorArrayV2", "TensorArrayV3"}, createArray);
  addHandler(table, {"TensorArrayCloseV2", "TensorArrayCloseV3"},
             [](Node &) { return Data(); });
  add("Size", [](Node &, const Array &array) -> Results {
    return getLength(array.list);
  });
  add("Read", [](Node &node, const Array &array) -> Results {
    return readOne(array.list, node.extent(1, "the index"), array.declared);
  });
  add("Write", [](Node &node, const Array &array) -> Results {
    Extent index = node.extent(1, "the index");
    return listSet(array.list, index, refine(node.input(2), 0, array.declared),
                   array.grows);
  });
  add("Gather", [](Node &node, const Array &array) -> Results {
    return readSome(array.list, node.input(1), array.declared);
  });
  add("Scatter", [](Node &node, const Array &array) -> Results {
    return writeSome(array.list, node.input(1), node.input(2), array.grows);
  });
  add("Concat", [](Node &, const Array &array) -> Results {
    return readJoined(array.list, array.declared);
  });
  add("Split", [](Node &node, const Array &) -> Results {
    return splitToList(node.input(1), node.input(2));
  });
}

void linkTensorArrays(Graph &graph) {
  for (GraphNode &node : graph.nodes) {
    if (!node.op.starts_with("TensorArray") || node.inputs.size() < 2)
      continue;
    GraphNode *array = skipForwarding(node.inputs[0]).node;
    if (array->op != "TensorArrayV2")
      continue;
    // The first edges on the way back to the constant may be in a loop.
    Port *edge = &node.inputs.back();
    for (size_t step = 0; step < graph.nodes.size(); ++step) {
      GraphNode &source = *edge->node;
      if (source.inputs.empty() ||
          !(getForwarded(*edge) || source.isMerge() || isExit(source)))
        break;
      edge = &source.inputs[source.inputs.size() > 1 &&
                            source.inputs[0] == getBackEdge(source)];
    }
    if (edge->node->op == "Const")
      *edge = {array, 1};
  }
}

//===----------------------------------------------------------------------===//
// TensorList
//===----------------------------------------------------------------------===//

static Tensor reserve(Node &node, const Extent &length) {
  return createDeclared(node, length, "element_dtype", getDeclared(node, 0));
}

static Tensors popBack(Node &node) {
  Declared declared = getDeclared(node, 1);
  auto [rest, last] = listPop(shapeForReading(node.input(), declared));
  return {rest, refine(last, 0, declared)};
}

static Tensor scatterToNewList(Node &node) {
  Tensor rows = node.input(0);
  Extent length;
  if (node.countInputs() > 3)
    length = max(node.extent(3, "the length", Sign::Any), 0);
  return writeSome(createList(node.builder, length, rows.element()),
                   node.input(1), rows, /*grow=*/true);
}

static Tensor getElementShape(Node &node) {
  TensorType element = getListType(node.input()).getElement();
  Tensor shape = node.builder.extent(-1);
  if (element.hasRank()) {
    Shape extents = getShape(element);
    llvm::replace(extents, Extent(ShapedType::kDynamic), Extent(-1));
    shape = node.builder.extents(extents);
  }
  return cast(shape, node.getType("shape_type"));
}

static void addTensorListHandlers(HandlerTable &table) {
  table["EmptyTensorList"] = [](Node &node) { return reserve(node, 0); };
  table["TensorListReserve"] = [](Node &node) {
    return reserve(node, node.extent(1, "the length"));
  };
  table["TensorListFromTensor"] = [](Node &node) {
    return unstackToList(node.input());
  };
  table["TensorListLength"] = [](Node &node) {
    return getLength(node.input());
  };
  table["TensorListElementShape"] = getElementShape;
  table["TensorListResize"] = [](Node &node) {
    return listResize(node.input(), node.extent(1, "the length"));
  };
  table["TensorListGetItem"] = [](Node &node) {
    return readOne(node.input(), node.extent(1, "the index"),
                   getDeclared(node, 2));
  };
  table["TensorListSetItem"] = [](Node &node) {
    return listSet(node.input(), node.extent(1, "the index"), node.input(2),
                   node.getFlag("resize_if_index_out_of_bounds"));
  };
  table["TensorListPushBack"] = [](Node &node) {
    return listPush(node.input(), node.input(1));
  };
  table["TensorListPopBack"] = popBack;
  table["TensorListStack"] = [](Node &node) {
    return readAll(node.input(), getDeclared(node, 1));
  };
  table["TensorListGather"] = [](Node &node) {
    return readSome(node.input(), node.input(1), getDeclared(node, 2));
  };
  table["TensorListConcat"] = [](Node &node) {
    return readJoined(node.input(), getDeclared(node));
  };
  table["TensorListConcatV2"] = [](Node &node) {
    return readJoined(node.input(), getDeclared(node, 1));
  };
  table["TensorListSplit"] = [](Node &node) {
    return splitToList(node.input(0), node.input(2));
  };
  addHandler(table, {"TensorListScatter", "TensorListScatterV2"},
             scatterToNewList);
  table["TensorListScatterIntoExistingList"] = [](Node &node) {
    return writeSome(node.input(0), node.input(2), node.input(1),
                     /*grow=*/true);
  };
}

void addListHandlers(HandlerTable &table) {
  addArrayHandlers(table);
  addTensorListHandlers(table);
}

} // namespace plumb::tf_import

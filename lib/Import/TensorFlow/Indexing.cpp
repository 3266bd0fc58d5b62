// TensorFlow's ops that pick elements by their indices.

#include "Node.h"

#include "plumb/Import/Serial.h"

using namespace mlir;

namespace plumb::tf_import {

static Tensor asIndices(Tensor x) {
  return x.isFloat() ? x : cast(x, x.builder().ops.getI64Type());
}

static Tensor importGather(Node &node) {
  Tensor indices = node.input(1);
  if (indices.element().isInteger(16))
    indices = asIndices(indices);
  int64_t batch = node.getInt("batch_dims", 0);
  if (batch < 0)
    batch += indices.rank();
  return gather(node.input(0), indices,
                node.countInputs() > 2 ? node.integer(2, "the axis") : batch,
                batch);
}

static Tensor importGatherND(Node &node) {
  node.choose<bool>("bad_indices_policy",
                    {{"", true}, {"DEFAULT", true}, {"ERROR", true}});
  Tensor x = node.input(0), indices = node.input(1);
  if (indices.extent(-1) != 0)
    return gatherND(x, indices, 0);
  Shape shape = indices.shape();
  shape.pop_back();
  shape.append(x.shape());
  return broadcastTo(x, shape);
}

static Tensor importOneHot(Node &node) {
  Tensor hot = oneHot(asIndices(node.input(0)), node.extent(1, "the depth"),
                      node.getInt("axis", -1));
  return select(hot, node.input(2), node.input(3));
}

static Tensor reverseSequence(Node &node) {
  return reverseWithin(node.input(0), asIndices(node.input(1)),
                       node.getInt("batch_dim", 0), node.getInt("seq_dim"));
}

//===----------------------------------------------------------------------===//
// Diagonals
//===----------------------------------------------------------------------===//

static Tensor getOffsets(Tensor matrices) {
  return diagonalOffsets(matrices.builder(), matrices.extent(-2),
                         matrices.extent(-1));
}

static Tensor bandPart(Node &node) {
  Tensor x = node.input(0), offsets = getOffsets(x);
  Tensor lower = asIndices(node.input(1)), upper = asIndices(node.input(2));
  return select(((lower < 0) | (-offsets <= lower)) &
                    ((upper < 0) | (offsets <= upper)),
                x, 0);
}

/// Which diagonal is meant. The first versions of the ops lack the operand.
static int64_t readOffset(Node &node, size_t index) {
  if (node.countInputs() <= index)
    return 0;
  Axes offsets = node.integers(index, "the diagonal");
  if (offsets.empty() || !llvm::all_equal(offsets) ||
      !llvm::isInt<32>(offsets.front()))
    node.builder.refuse({}, "only one diagonal is supported, not {0}",
                        toString(offsets));
  return offsets.front();
}

static Tensor setDiagonal(Tensor matrices, Tensor values, int64_t offset) {
  // An element's place on the diagonal is its row above the main diagonal, and
  // its column below.
  int64_t along = offset >= 0 ? -2 : -1;
  values = padAxis(values, -1, 0, matrices.extent(along) - values.extent(-1));
  return select(equal(getOffsets(matrices), offset),
                unsqueeze(values, -3 - along), matrices);
}

static Tensor matrixDiagonal(Node &node) {
  Tensor values = node.input(0),
         filler = node.builder.scalar(values.element(), 0);
  int64_t offset = readOffset(node, 1);
  Extent rows = -1, columns = -1, length = values.extent(-1);
  if (node.countInputs() > 1) {
    rows = node.extent(2, "the number of rows");
    columns = node.extent(3, "the number of columns");
    filler = node.input(4);
  }
  if (rows == -1 && columns == -1)
    rows = columns = length + std::abs(offset);
  Shape shape = {rows == -1 ? length + max(-offset, 0) : rows,
                 columns == -1 ? length + max(offset, 0) : columns};
  return setDiagonal(broadcastTo(filler, shape), values, offset);
}

static Tensor matrixDiagonalPart(Node &node) {
  Tensor x = node.input(0);
  int64_t offset = readOffset(node, 1);
  Extent rows = x.extent(-2), columns = x.extent(-1);
  Extent top = max(-offset, 0), left = max(offset, 0);
  Tensor steps = node.builder.iota(min(rows - top, columns - left));
  Tensor positions = steps * node.builder.extent(columns + 1) +
                     node.builder.extent(top * columns + left);
  return gather(reshapeAxes(x, x.rank() - 2, 2, rows * columns), positions, -1);
}

void addIndexingHandlers(HandlerTable &table) {
  addHandler(table, {"Gather", "GatherV2", "ResourceGather"}, importGather);
  addHandler(table, {"GatherNd", "ResourceGatherNd"}, importGatherND);
  table["OneHot"] = importOneHot;
  table["ReverseSequence"] = reverseSequence;
  table["MatrixBandPart"] = bandPart;
  addHandler(table, {"MatrixDiag", "MatrixDiagV2", "MatrixDiagV3"},
             matrixDiagonal);
  addHandler(table, {"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"},
             matrixDiagonalPart);
  addHandler(table, {"MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"},
             [](Node &n) {
               return setDiagonal(n.input(0), n.input(1), readOffset(n, 2));
             });
}

} // namespace plumb::tf_import

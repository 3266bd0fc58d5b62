// Tries edits of slices and reshapes.

#include "Repairs.h"

#include "plumb/Import/Log.h"
#include "plumb/Support/Source.h"

using namespace mlir;

namespace plumb {

/// An edit of the builder's node, if one of `kind` is being tried.
static std::optional<Edit> startEdit(TensorBuilder &builder, Edit::Kind kind) {
  if (!builder.repair || builder.repair->wanted.kind != kind)
    return std::nullopt;
  SmallVector<SourceNode, 1> nodes = getSourceNodes(builder.loc);
  return nodes.empty() ? std::nullopt
                       : std::optional(Edit{kind, nodes.front().name.str()});
}

/// A loop's body is imported more than once.
static void record(Repair &repair, const Edit &edit) {
  if (llvm::none_of(repair.made, [&](const Edit &made) {
        return made.target == edit.target && made.axis == edit.axis;
      }))
    repair.made.push_back(edit);
}

SliceRange repairRange(Tensor x, const SliceRange &range) {
  std::optional<Edit> edit = startEdit(x.builder(), Edit::Kind::SliceBounds);
  if (!edit || edit->target != x.builder().repair->wanted.target ||
      !range.start.isConstant() || !range.stop.isConstant())
    return range;
  Extent size = x.extent(range.axis);
  Extent distance =
      resolveIndex(range.stop, size) - resolveIndex(range.start, size);
  if (Condition::atLeast(range.step > 0 ? -distance : distance, 1).decide() !=
      true)
    return range;

  int64_t start = range.stop.getOffset(), stop = range.start.getOffset();
  if (range.step < 0) {
    // An index of -1 is the last element, so none is just before the first.
    start = Condition::atLeast(start, size).decide() == true ? -1 : start - 1;
    stop = stop > 0 || (stop < 0 && stop > -kMaxElements)
               ? stop - 1
               : std::numeric_limits<int32_t>::min();
  }
  edit->values = {start, stop};
  edit->axis = x.axis(range.axis);
  record(*x.builder().repair, *edit);
  return {range.axis, start, stop, range.step};
}

Shape repairShape(Tensor x, Shape shape) {
  std::optional<Edit> edit = startEdit(x.builder(), Edit::Kind::ReshapeShape);
  Extent total = product(x.shape());
  if (!edit || shape.empty() || !total.isConstant() ||
      !llvm::all_of(shape, std::mem_fn(&Extent::isConstant)))
    return shape;
  Repair &repair = *x.builder().repair;
  Extent *wildcard = llvm::find(shape, -1);
  Extent asked = product(shape);
  if (wildcard == shape.end()) {
    if (asked == total || asked * repair.newBatch != total * repair.oldBatch)
      return shape;
  } else {
    if (shape.front() != repair.oldBatch || x.rank() == 0 ||
        x.extent(0) != repair.newBatch)
      return shape;
    *wildcard = floorDiv(total * repair.oldBatch, -asked * repair.newBatch);
  }
  shape.front() = -1;
  for (const Extent &extent : shape)
    edit->values.push_back(extent.getOffset());
  record(repair, *edit);
  return shape;
}

} // namespace plumb

// The windows of ONNX's convolutions and pools, for the handlers that share
// them.

#ifndef PLUMB_LIB_IMPORT_ONNX_WINDOW_H
#define PLUMB_LIB_IMPORT_ONNX_WINDOW_H

#include "Node.h"

#include "plumb/Import/Spatial.h"

namespace plumb::onnx_import {

/// How many axes the first input has after its batch and channels.
size_t getSpatialRank(Node &node);

/// The window that `weight` and the attributes describe, before any SAME
/// padding.
SlidingWindow readKernel(Node &node, Tensor weight);

/// The window of `weight` over the node's first input, with its padding.
SlidingWindow readConvWindow(Node &node, Tensor weight);

/// The node's pool on `x`, which has the shape of its first input.
Tensor applyPool(Node &node, PoolKind kind, Tensor x);

/// The input's index on a spatial `axis`, with a row for each element of a
/// window of `sizes`, and a column for each of the windows in `counts`.
Tensor getWindowPlaces(TensorBuilder &builder, const SlidingWindow &window,
                       llvm::ArrayRef<Extent> sizes,
                       llvm::ArrayRef<Extent> counts, int64_t axis);

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_WINDOW_H

// What ops on codes share with the convolutions and pools of numbers.

#ifndef PLUMB_LIB_IMPORT_ONNX_SPATIAL_H
#define PLUMB_LIB_IMPORT_ONNX_SPATIAL_H

#include "Node.h"

#include "plumb/Import/Spatial.h"

namespace plumb::onnx_import {

/// The window of `weight` over the node's first input, with its padding.
SlidingWindow readConvWindow(Node &node, Tensor weight);

/// The node's pool on `x`, which has the shape of its first input.
Tensor applyPool(Node &node, PoolKind kind, Tensor x);

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_SPATIAL_H

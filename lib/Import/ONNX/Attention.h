// The steps that ONNX's attention shares with onnxruntime's. Queries, keys and
// values are `[batch, heads, sequence, size]`.

#ifndef PLUMB_LIB_IMPORT_ONNX_ATTENTION_H
#define PLUMB_LIB_IMPORT_ONNX_ATTENTION_H

#include "Node.h"

namespace plumb::onnx_import {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

/// From `[batch, sequence, heads * size]`, and back.
Tensor splitHeads(Tensor x, const Extent &heads);
Tensor joinHeads(Tensor x);

/// `past` may be null.
Tensor appendToPast(Tensor past, Tensor fresh);

/// The product of each query and key, as `[batch, heads, queries, keys]`.
/// Without a `scale`, it is divided by the root of the heads' size.
Tensor computeScores(Tensor query, Tensor key, std::optional<double> scale);
/// Applies the node's `softcap`, if it has one.
Tensor capScores(Node &node, Tensor scores);
/// Masks the keys after each query, of which the first is at `pastLength`.
Tensor maskFuture(Tensor scores, Tensor pastLength);
/// The sum of the values for each query, in the type of `weights`.
Tensor weighValues(Tensor weights, Tensor value);

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_ATTENTION_H

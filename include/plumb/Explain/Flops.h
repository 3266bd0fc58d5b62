// Counts the arithmetic in a model's products, convolutions and recurrent
// layers. A multiply and an add are two operations.

#ifndef PLUMB_EXPLAIN_FLOPS_H
#define PLUMB_EXPLAIN_FLOPS_H

#include "mlir/IR/BuiltinOps.h"

namespace plumb {

struct Flops {
  /// Nothing if it depends on an open extent, a branch or a loop.
  std::optional<double> count;
  /// "8.18 G", "21.2 M x tokens + 9.22 k x tokens x tokens" or "depends on
  /// height, width".
  std::string text;
};

Flops countFlops(mlir::ModuleOp module);

} // namespace plumb

#endif // PLUMB_EXPLAIN_FLOPS_H

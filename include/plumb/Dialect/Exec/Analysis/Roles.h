// What part an op on tensors can play in a kernel, judged by its structure.

#ifndef PLUMB_DIALECT_EXEC_ANALYSIS_ROLES_H
#define PLUMB_DIALECT_EXEC_ANALYSIS_ROLES_H

#include "plumb/Dialect/Exec/Analysis/ExtentAnalysis.h"

namespace plumb::exec {

/// All but the first are also the families of kernels: a kernel takes the
/// highest role among its ops.
enum class Role : uint8_t {
  /// Computes nothing: a reshape, slice, transpose, broadcast or splat. Each
  /// reader gets its own copy.
  View,
  /// Computes each element by itself.
  Map,
  /// Any reduction that is none of the next three.
  Row,
  /// A reduction over a sliding window, channel by channel.
  Window,
  /// The first input, times a small constant matrix for each reduction loop.
  /// Those are the other inputs, and the kernel holds them as code.
  Transform,
  /// A sum of products in which the result's last axis runs through the second
  /// factor alone. That may be computed from several operands, as when weights
  /// are decoded.
  Contraction
};

/// Whether `op`, which may be null, gives a tensor that a kernel can compute.
/// Any other tensor lies in memory: an argument, a weight, or one of host code.
bool isFusible(mlir::Operation *op);

/// `op` must be fusible, and have passed `checkSupported`.
Role getRole(mlir::Operation *op, ExtentAnalysis &extents);

/// Whether a kernel is built around this one op.
inline bool isAnchor(Role role) { return role >= Role::Window; }

llvm::StringRef getFamilyName(Role role);

/// Reports an op that no kernel and no host code can hold.
mlir::LogicalResult checkSupported(mlir::Operation *op);

/// The op of a reduction's body that takes the accumulator and gives the next
/// one, if it is all that touches the accumulator and its order is free.
mlir::Operation *getCombiner(mlir::linalg::GenericOp op);

/// How a contraction's second operand is packed:
/// `[..., n floordiv width, ..., k floordiv group, n mod width, k mod group]`.
struct Panels {
  /// 0 if it is not packed.
  int64_t width = 0;
  /// With 1, the last axis is left out.
  int64_t group = 1;
};
Panels getPanels(mlir::linalg::GenericOp op);

/// The ops that could run at compile time: no argument, control flow or serial
/// code leads to them.
llvm::DenseSet<mlir::Operation *> findConstantOps(mlir::func::FuncOp host);

/// Whether `op` keeps its source's elements in their row-major order.
bool isReshape(mlir::Operation *op);
mlir::Value skipReshapes(mlir::Value tensor);

} // namespace plumb::exec

#endif // PLUMB_DIALECT_EXEC_ANALYSIS_ROLES_H

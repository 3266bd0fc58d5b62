// The `plumb_exec` dialect and its ops.

#ifndef PLUMB_DIALECT_EXEC_IR_EXECOPS_H
#define PLUMB_DIALECT_EXEC_IR_EXECOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "plumb/Dialect/Exec/IR/ExecOpsDialect.h.inc"
#include "plumb/Dialect/Exec/IR/ExecOpsEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "plumb/Dialect/Exec/IR/ExecOpsTypes.h.inc"

#define GET_OP_CLASSES
#include "plumb/Dialect/Exec/IR/ExecOps.h.inc"

namespace plumb::exec {

/// Marks a function as a kernel, and names the generator that it needs.
inline constexpr llvm::StringLiteral kFamilyAttr = "plumb_exec.family";
/// The arithmetic operations of one run of a kernel with static shapes.
inline constexpr llvm::StringLiteral kFlopsAttr = "plumb_exec.flops";

/// On a `memref.alloca` of a scheduled kernel: a thread finds it again in its
/// later calls of one launch. The first such buffer starts with an `i64` 0.
inline constexpr llvm::StringLiteral kKeptAttr = "plumb_exec.kept";

/// On a host function whose memory is planned: for each input and each result,
/// its attributes, with its tensor type under `kTypeAttr`.
inline constexpr llvm::StringLiteral kInputsAttr = "plumb_exec.inputs";
inline constexpr llvm::StringLiteral kResultsAttr = "plumb_exec.results";
inline constexpr llvm::StringLiteral kTypeAttr = "type";

/// The one function of `module` that is no kernel, or null after an error.
mlir::func::FuncOp getHostFunction(mlir::ModuleOp module);

/// The ops of `host` and of its loops and branches, in program order; not those
/// in the body of a linalg op.
llvm::SmallVector<mlir::Operation *> getHostOps(mlir::func::FuncOp host);

template <typename Op>
llvm::SmallVector<Op> getHostOps(mlir::func::FuncOp host) {
  llvm::SmallVector<Op> ops;
  for (mlir::Operation *op : getHostOps(host))
    if (auto wanted = llvm::dyn_cast<Op>(op))
      ops.push_back(wanted);
  return ops;
}

/// Erases the unused pure ops of `block` and its control flow, in one sweep.
void eraseDeadOps(mlir::Block &block);

/// How `element` is stored: booleans take a byte.
mlir::Type getStorageType(mlir::Type element);
int64_t getStorageBytes(mlir::Type element);

} // namespace plumb::exec

#endif // PLUMB_DIALECT_EXEC_IR_EXECOPS_H

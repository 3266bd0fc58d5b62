// The passes from linalg to `plumb_exec`.

#ifndef PLUMB_CONVERSION_LINALGTOEXEC_PASSES_TD
#define PLUMB_CONVERSION_LINALGTOEXEC_PASSES_TD

include "mlir/Pass/PassBase.td"

def PrepareLinalgPass : Pass<"plumb-prepare-linalg", "::mlir::ModuleOp"> {
  let summary = "Bring linalg to the form that kernels are made from";
  let description = [{
    Generalises named ops, turns `tensor.concat` into writes at offsets, and
    computes each `tensor.dim` from the function's arguments. Reports any op that
    the back ends do not support. A call of `@plumb_entropy` becomes
    `plumb_exec.entropy`.
  }];
  let dependentDialects = [
    "::plumb::exec::ExecDialect",
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];
}

def FormKernelsPass : Pass<"plumb-form-kernels", "::mlir::ModuleOp"> {
  let summary = "Fuse linalg ops into kernels";
  let description = [{
    Groups the ops that `--plumb-prepare-linalg` leaves, by their structure
    alone, and replaces each group by a `plumb_exec.dispatch`. Equal kernels
    become one function.

    - A contraction or a window takes the elementwise ops that follow it, a
      write into a concatenation, and padding that it can skip.
    - Reductions over the same rows share a kernel with the maps around them, so
      a softmax or a layer norm is one kernel however it was spelt.
    - Reshapes, slices, transposes and broadcasts become address arithmetic.
    - Ops on constants alone stay apart, so that they can run at compile time.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect", "::plumb::exec::ExecDialect"];
}

#endif // PLUMB_CONVERSION_LINALGTOEXEC_PASSES_TD

// The passes that lower `plumb` to upstream dialects.

#ifndef PLUMB_CONVERSION_PLUMBTOLINALG_PASSES_TD
#define PLUMB_CONVERSION_PLUMBTOLINALG_PASSES_TD

include "mlir/Pass/PassBase.td"

def ExpandRecurrent : Pass<"plumb-expand-recurrent", "::mlir::func::FuncOp"> {
  let summary = "Turns each `plumb.recurrent` into a loop";
  let description = [{
    One matmul ahead of the loop multiplies all steps' inputs. A step is then a
    matmul of the hidden state, and elementwise ops that write their row of the
    result in place. A GRU without a `reset_bias` needs a second matmul.
    `f16` and `bf16` layers are computed in `f32`.
  }];
  let dependentDialects = ["::plumb::PlumbDialect"];
}

def ConvertPlumbToLinalg
    : Pass<"convert-plumb-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Lowers `plumb` ops to `linalg` on tensors";
  let description = [{
    Leaves only upstream dialects, signless integers and tensors without an
    encoding. Nothing is fused: most ops become one `linalg.generic`, after a
    `linalg.fill` if they reduce and a `tensor.pad` if they have pads.

    - A symbol is the `tensor.dim` of the first argument that has it, or what
      its defining op gives. Every other size is computed from the symbols.
    - What an op's rule left open becomes a `cf.assert` ahead of it, which names
      the source node. So do a zero integer divisor and an index out of range;
      the op itself then cannot trap or read out of bounds.
    - `if` and `while` become `scf.if` and `scf.while`. Serial ops become loops
      over scalars, which update each tensor in one chain of `tensor.insert`s.
    - A list becomes a tensor with a row for each element, and a pool of their
      data if they differ in shape. Both double as they fill up.
    - `entropy` calls `@plumb_entropy`, a function `() -> i64` that is only
      declared.
    - Sums and products of `f16` and `bf16` accumulate in `f32`.
    - Arguments and results keep what their types lose, in the attributes
      `plumb.unsigned` and `plumb.dims`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

#endif // PLUMB_CONVERSION_PLUMBTOLINALG_PASSES_TD

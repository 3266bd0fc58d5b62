// The passes that write kernels for processors with vector registers.

#ifndef PLUMB_CODEGEN_VECTOR_PASSES_TD
#define PLUMB_CODEGEN_VECTOR_PASSES_TD

include "mlir/Pass/PassBase.td"

// The options are the members of `TargetDescription`.
class TargetPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let options = [
    Option<"vectorBytes", "vector-bytes", "int64_t", "32",
           "The size of a vector register">,
    Option<"vectorRegisters", "vector-registers", "int64_t", "16",
           "The number of vector registers">,
    Option<"l1Bytes", "l1-bytes", "int64_t", "32768",
           "The size of a core's first data cache">,
    Option<"l2Bytes", "l2-bytes", "int64_t", "524288",
           "The size of a core's second cache">,
    Option<"byteDot", "byte-dot", "::plumb::codegen::ByteDot",
           "::plumb::codegen::ByteDot::None",
           "The instruction for products of bytes: none, pairs, mixed or signed",
           [{::llvm::cl::values(
             clEnumValN(::plumb::codegen::ByteDot::None, "none", ""),
             clEnumValN(::plumb::codegen::ByteDot::Pairs, "pairs", ""),
             clEnumValN(::plumb::codegen::ByteDot::Mixed, "mixed", ""),
             clEnumValN(::plumb::codegen::ByteDot::Signed, "signed", ""))}]>,
    Option<"bf16Dot", "bf16-dot", "bool", "false",
           "Whether there is an instruction for products of `bf16`">
  ];
}

def NarrowProductsPass : Pass<"plumb-narrow-products", "::mlir::ModuleOp"> {
  let summary = "Round the operands of `f32` contractions to 16 bits";
  let description = [{
    Runs on linalg, for `--precision`. Sums, and all other ops, stay in `f32`.
  }];
  let options = [
    Option<"f16", "f16", "bool", "false", "Round to `f16` instead of `bf16`">,
    Option<"weightsOnly", "weights-only", "bool", "false",
           "Round only right operands that are constant">];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
}

def WinogradPass : TargetPass<"plumb-winograd"> {
  let summary = "Rewrite convolutions to take fewer multiplications";
  let description = [{
    Runs on linalg, before operands are packed. A `f32` convolution with constant
    weights and a stride of 1 or 2 becomes a transform of the input's tiles, a batch of
    matrix products, and a transform back. The weights are transformed by ordinary
    ops, and so at compile time.

    A cost model picks the tile on each axis, from F(2,2) to F(4,3) and F(2,5), or
    leaves the convolution alone. It counts the products, the transforms, and the
    time that the larger weights take to come from memory.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
}

def PackOperandsPass : TargetPass<"plumb-pack-operands"> {
  let summary = "Lay out the right operands of contractions in panels";
  let description = [{
    Runs on linalg, before kernels are formed. A panel is as wide as the register
    tile, and holds the whole reduction in the order that it is read. Packing is
    written as ordinary ops, so that of a constant happens at compile time. Other
    operands are packed only if enough rows share them.

    Where the target has a dot product for bytes or `bf16`, the factors that one
    instruction takes from a column lie side by side, and the left operand gets the
    type that it needs.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
}

def ChainKernelsPass : TargetPass<"plumb-chain-kernels"> {
  let summary = "Run neighbouring kernels together, a band of rows at a time";
  let description = [{
    Runs before memory is planned. Where a tensor with a static shape would
    overflow the second cache, and one kernel alone reads it, the two join a kernel
    of the family `chain`, which holds their dispatches. Such a tensor is then never
    whole in memory. This fuses Winograd's three steps, a depthwise convolution with
    its neighbours, the layers of an MLP, and attention.

    A chain needs enough bands to share among threads, each with enough rows to
    hide the reading of its weights.
  }];
  let dependentDialects = ["::plumb::exec::ExecDialect"];
}

def GenerateKernelsPass : TargetPass<"plumb-generate-kernels"> {
  let summary = "Write each kernel as vector loops over tiles";
  let description = [{
    Runs after memory is planned. The generator of each kernel's family cuts it
    into tiles, which are dealt into tasks of some minimum size. The kernel then
    takes flat memrefs and a range of tasks, and each `plumb_exec.launch` gets
    the number of tasks.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect", "::plumb::exec::ExecDialect"];
}

def ExpandMathPass : Pass<"plumb-expand-math"> {
  let summary = "Replace math functions by plain arithmetic";
  let description = [{
    Generated code has no libm. This pass writes `exp`, `log`, `sin`, `cos`,
    `tanh`, `erf`, `pow` and `remf` as polynomials and bit operations that work
    on whole vectors, and keep NaN and infinity. Types narrower than `f32` are
    computed in `f32`.

    Results are within a few units of the last place, except that `exp` gives 0
    below twice the smallest normal number, and `sin` and `cos` lose digits for
    arguments past a million.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def EmulateHalfFloatsPass : Pass<"plumb-emulate-half-floats", "::mlir::ModuleOp"> {
  let summary = "Replace the 16-bit floats that a processor lacks by integers";
  let description = [{
    Each op on `bf16` is computed in `f32`, and rounded by integer arithmetic.
    Values and buffers then hold `i16`, so that LLVM calls no library for them.
    Runs once the weights have left the module.
  }];
  let options = [Option<"includeF16", "include-f16", "bool", "false",
                        "Do the same for `f16`">];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

#endif // PLUMB_CODEGEN_VECTOR_PASSES_TD

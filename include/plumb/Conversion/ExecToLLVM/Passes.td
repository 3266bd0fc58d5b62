// The pass from scheduled kernels and their host function to the LLVM dialect.

#ifndef PLUMB_CONVERSION_EXECTOLLVM_PASSES_TD
#define PLUMB_CONVERSION_EXECTOLLVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def ExecToLLVMPass : Pass<"plumb-exec-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Turn the host function into an entry point that calls the host's table";
  let description = [{
    The host function becomes `@plumb_entry`, with the signature that
    `plumb/Runtime/Host.h` gives. Each launch passes its arguments in a block of
    8-byte words to a task function, which calls the kernel and lends it the
    thread's scratch memory for its large `memref.alloca`s. A failed `cf.assert`
    reports its message and returns. Kernels and scalar arithmetic are left for
    upstream's conversions.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect"];
}

#endif // PLUMB_CONVERSION_EXECTOLLVM_PASSES_TD

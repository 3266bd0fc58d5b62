// The passes that write kernels for GPUs, and the host code around them.

#ifndef PLUMB_CODEGEN_GPU_PASSES_TD
#define PLUMB_CODEGEN_GPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def DeferChecksPass : Pass<"plumb-defer-checks", "::mlir::ModuleOp"> {
  let summary = "Check data when the host has to wait for the device anyway";
  let description = [{
    Runs on linalg. A `cf.assert` on a boolean that a kernel computes, such as
    whether a gather's indices are in range, moves down to the next op that reads
    a tensor on the host, or to the end of its block. Kernels must be harmless
    without such a check; a gather clamps its indices.
  }];
}

// The options are the members of `DeviceDescription`.
def GenerateGPUKernelsPass : Pass<"plumb-generate-gpu-kernels", "::mlir::ModuleOp"> {
  let summary = "Write each kernel as the threads of a workgroup";
  let description = [{
    Runs after memory is planned. Each kernel becomes a `gpu.func` on flat
    memrefs, and each `plumb_exec.launch` a `plumb_exec.enqueue`.

    An `index` in the result has 32 bits. Indices that are read from tensors, or
    written to them, are `i64`. What depends on sizes alone is computed by the
    host, and passed as scalars.
  }];
  let options = [
    Option<"subgroupSize", "subgroup-size", "int64_t", "4",
           "The fewest threads in a subgroup">,
    Option<"maxThreads", "max-threads", "int64_t", "256",
           "The most threads in a workgroup">,
    Option<"sharedBytes", "shared-bytes", "int64_t", "32768",
           "The memory of a workgroup">,
    Option<"matrixCores", "matrix-cores", "bool", "false",
           "Multiply `f16` matrices with `gpu.subgroup_mma_compute`">,
    Option<"cores", "cores", "int64_t", "16", "The device's cores">,
    Option<"unroll", "unroll", "int64_t", "4", "The longest loop to unroll">,
    Option<"roundToF16", "round-to-f16", "bool", "false",
           "Let matrix cores take `f32` operands too">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
    "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def PlaceAccessesPass : Pass<"plumb-place-accesses", "::mlir::ModuleOp"> {
  let summary = "Say where host code needs tensors that may be on the device";
  let description = [{
    Puts a `plumb_exec.access` before the host's loads and stores. One serves a
    whole serial loop, and all else up to the next kernel, so that the host waits
    once for all of it.
  }];
}

#endif // PLUMB_CODEGEN_GPU_PASSES_TD

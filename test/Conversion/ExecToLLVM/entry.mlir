// RUN: plumb-opt %s --plumb-exec-to-llvm --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not='= plumb_exec.'

// CHECK-LABEL: llvm.func internal @kernel.task(%arg0: !llvm.ptr, %arg1: i64, %arg2: i64, %arg3: !llvm.ptr)
// CHECK: func.call @kernel(
// CHECK: func.func private @kernel(%arg0: memref<?xf32> {llvm.noalias}, %arg1: memref<?xf32> {llvm.noalias}
func.func private @kernel(%in: memref<?xf32>, %out: memref<?xf32>, %begin: index, %end: index)
    attributes {plumb_exec.family = "map"} {
  return
}

// CHECK: llvm.mlir.global private constant @[[MESSAGE:.*]]("the input is empty\00")
// CHECK: llvm.func @plumb_entry(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr, %arg3: !llvm.ptr) -> i32
// CHECK: %[[WORDS:.*]] = llvm.alloca
// CHECK: llvm.cond_br
// CHECK: %[[MEMORY:.*]] = llvm.call %{{.*}}(%arg0, {{.*}} -> !llvm.ptr
// CHECK: llvm.icmp "ne" %[[MEMORY]]
// CHECK: %[[TASK:.*]] = llvm.mlir.addressof @kernel.task
// CHECK: llvm.call %{{.*}}(%arg0, %[[TASK]], %[[WORDS]],
// CHECK: llvm.store %[[MEMORY]]
// CHECK: %[[DONE:.*]] = llvm.mlir.constant(0 : i32)
// CHECK-NEXT: llvm.return %[[DONE]]
// CHECK: llvm.mlir.addressof @[[MESSAGE]]
// CHECK: %[[FAILED:.*]] = llvm.mlir.constant(1 : i32)
// CHECK-NEXT: llvm.return %[[FAILED]]
func.func @main() attributes {plumb_exec.inputs = [], plumb_exec.results = []} {
  %c0 = arith.constant 0 : index
  %in, %n = plumb_exec.input 0 : index
  %filled = arith.cmpi ne, %n, %c0 : index
  cf.assert %filled, "the input is empty"
  %out = plumb_exec.result 0 bytes %n
  plumb_exec.launch @kernel(%in, %out) tasks %n : !plumb_exec.buffer, !plumb_exec.buffer
  plumb_exec.output 0 = %out[%n]
  return
}

// -----

// expected-error @below {{plan memory and generate kernels first}}
func.func @unplanned() {
  return
}

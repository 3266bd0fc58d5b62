// RUN: plumb-opt %s --split-input-file --plumb-to-linalg --plumb-prepare-linalg \
// RUN:   --plumb-form-kernels --plumb-chain-kernels | FileCheck %s

// CHECK-LABEL: @large
// CHECK-NEXT: plumb_exec.dispatch @chain_0(%arg0, %arg1, %arg2)
// CHECK-NEXT: return
// CHECK: func.func private @chain_0{{.*}}plumb_exec.family = "chain"
// CHECK-NEXT: %[[WIDE:.*]] = plumb_exec.dispatch @contraction_0(%arg0, %arg1)
// CHECK-NEXT: plumb_exec.dispatch @contraction_1(%[[WIDE]], %arg2)
func.func @large(%x: tensor<4000x16xf32>, %a: tensor<16x128xf32>, %b: tensor<128x16xf32>)
    -> tensor<4000x16xf32> {
  %0 = plumb.matmul %x, %a : (tensor<4000x16xf32>, tensor<16x128xf32>) -> tensor<4000x128xf32>
  %1 = plumb.matmul %0, %b : (tensor<4000x128xf32>, tensor<128x16xf32>) -> tensor<4000x16xf32>
  return %1 : tensor<4000x16xf32>
}

// -----

// CHECK-LABEL: @needed_whole
// CHECK-NOT: chain
func.func @needed_whole(%x: tensor<4000x16xf32>, %a: tensor<16x128xf32>, %b: tensor<16x4000xf32>)
    -> tensor<16x128xf32> {
  %0 = plumb.matmul %x, %a : (tensor<4000x16xf32>, tensor<16x128xf32>) -> tensor<4000x128xf32>
  %1 = plumb.matmul %b, %0 : (tensor<16x4000xf32>, tensor<4000x128xf32>) -> tensor<16x128xf32>
  return %1 : tensor<16x128xf32>
}

// RUN: plumb-opt %s --split-input-file --plumb-to-linalg --plumb-prepare-linalg \
// RUN:     --plumb-form-kernels --plumb-plan-memory \
// RUN:     --plumb-generate-gpu-kernels='subgroup-size=32 matrix-cores' \
// RUN:   | plumb-opt --split-input-file --cse \
// RUN:   | FileCheck %s --implicit-check-not=linalg.

!v = tensor<?x8xf32, #plumb.extents<n, 8>>
// An open extent is a scalar, and a thread moves four elements at once.
// CHECK-LABEL: @map(
// CHECK: plumb_exec.enqueue @kernels::@map_0({{.*}} scalars[
// CHECK: gpu.func @map_0({{.*}}memref<?xf32>, {{.*}}: i32) kernel
// CHECK: vector.load {{.*}} vector<4xf32>
// CHECK: math.exp {{.*}} : f32
// CHECK: vector.store
func.func @map(%a: !v) -> !v {
  %0 = plumb.exp %a : !v
  return %0 : !v
}

// -----

// Five shuffles cover a subgroup, and workgroup memory the rest of the team.
// CHECK-LABEL: @row(
// CHECK: gpu.func {{.*}} workgroup(
// CHECK-COUNT-5: gpu.shuffle xor
// CHECK-NOT: gpu.shuffle
// CHECK: gpu.barrier
func.func @row(%a: tensor<4x512xf32>) -> tensor<4x1xf32> {
  %0 = plumb.reduce sum %a axes [1] : (tensor<4x512xf32>) -> tensor<4x1xf32>
  return %0 : tensor<4x1xf32>
}

// -----

// The next stage is read before this one is multiplied, and the consumer follows
// in the same kernel.
// CHECK-LABEL: @product(
// CHECK: gpu.func @contraction_0(%[[A:[^:]*]]:
// CHECK: scf.for
// CHECK: vector.store {{.*}}workgroup
// CHECK: vector.load %[[A]]
// CHECK: gpu.barrier
// CHECK: arith.mulf
// CHECK: math.exp
// CHECK-NOT: gpu.func
func.func @product(%a: tensor<64x1024xf32>, %b: tensor<1024x64xf32>) -> tensor<64x64xf32> {
  %0 = plumb.matmul %a, %b : (tensor<64x1024xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
  %1 = plumb.exp %0 : tensor<64x64xf32>
  return %1 : tensor<64x64xf32>
}

// -----

!h = tensor<64x64xf16>
// CHECK-LABEL: @matrix_cores(
// CHECK-NOT: arith.mulf
// CHECK: gpu.subgroup_mma_compute {{.*}} -> !gpu.mma_matrix<16x16xf32, "COp">
func.func @matrix_cores(%a: !h, %b: !h) -> !h {
  %0 = plumb.matmul %a, %b : (!h, !h) -> !h
  return %0 : !h
}

// RUN: plumb-opt %s --plumb-defer-checks | FileCheck %s

// A check passes kernels, but not the host's next read.
// CHECK-LABEL: @main(
// CHECK-NEXT: tensor.pad
// CHECK: cf.assert {{.*}}, "first"
// CHECK-NEXT: tensor.extract {{.*}} : tensor<5xf32>
// CHECK-NEXT: tensor.from_elements
// CHECK-NEXT: tensor.extract
// CHECK-NEXT: cf.assert {{.*}}, "second"
// CHECK-NEXT: return
func.func @main(%ok: tensor<i1>, %x: tensor<4xf32>, %at: index, %fill: f32) -> tensor<f32> {
  %0 = tensor.extract %ok[] : tensor<i1>
  cf.assert %0, "first"
  %1 = tensor.pad %x low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %fill : f32
  } : tensor<4xf32> to tensor<5xf32>
  %2 = tensor.extract %1[%at] : tensor<5xf32>
  %3 = tensor.extract %ok[] : tensor<i1>
  cf.assert %3, "second"
  %4 = tensor.from_elements %2 : tensor<f32>
  return %4 : tensor<f32>
}

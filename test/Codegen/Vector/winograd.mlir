// RUN: plumb-opt %s --plumb-optimize --plumb-to-linalg \
// RUN:   --plumb-prepare-linalg --plumb-winograd --plumb-form-kernels | FileCheck %s

// F(4,3) on both axes has 6x6 points for each of the 8x8 tiles.
// CHECK-LABEL: @many_channels
// CHECK: plumb_exec.dispatch @transform_{{.*}} -> tensor<1x8x8x6x6x64xf32>
// CHECK: plumb_exec.dispatch @contraction_{{.*}} -> tensor<1x8x8x6x6x64xf32>
// CHECK: plumb_exec.dispatch @transform_{{.*}} -> tensor<1x32x32x64xf32>
func.func @many_channels(%x: tensor<1x34x34x64xf32>) -> tensor<1x32x32x64xf32> {
  %w = plumb.constant dense_resource<w> : tensor<3x3x64x64xf32>
  %0 = plumb.conv %x, %w strides [1, 1] dilations [1, 1] low <0, 0> high <0, 0>
      : (tensor<1x34x34x64xf32>, tensor<3x3x64x64xf32>) -> tensor<1x32x32x64xf32>
  return %0 : tensor<1x32x32x64xf32>
}

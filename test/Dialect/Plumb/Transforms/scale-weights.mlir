// RUN: plumb-opt %s --plumb-scale-weights | FileCheck %s

// CHECK-LABEL: @many_pixels
// CHECK: %[[W:.*]] = plumb.mul %arg2, {{.*}} : tensor<1x8x4xf32>
// CHECK: plumb.conv %arg0, %[[W]]
func.func @many_pixels(%x: tensor<1x50x8xf32>, %s: tensor<1x1x8xf32>, %w: tensor<1x8x4xf32>)
    -> tensor<1x50x4xf32> {
  %0 = plumb.broadcast %s to <1, 50, 8> : (tensor<1x1x8xf32>) -> tensor<1x50x8xf32>
  %1 = plumb.mul %0, %x : tensor<1x50x8xf32>
  %2 = plumb.conv %1, %w strides [1] dilations [1] low <0> high <0>
      : (tensor<1x50x8xf32>, tensor<1x8x4xf32>) -> tensor<1x50x4xf32>
  return %2 : tensor<1x50x4xf32>
}

// CHECK-LABEL: @few_pixels
// CHECK: plumb.conv %{{.*}}, %arg2
func.func @few_pixels(%x: tensor<1x5x8xf32>, %s: tensor<1x1x8xf32>, %w: tensor<1x8x4xf32>)
    -> tensor<1x5x4xf32> {
  %0 = plumb.broadcast %s to <1, 5, 8> : (tensor<1x1x8xf32>) -> tensor<1x5x8xf32>
  %1 = plumb.mul %0, %x : tensor<1x5x8xf32>
  %2 = plumb.conv %1, %w strides [1] dilations [1] low <0> high <0>
      : (tensor<1x5x8xf32>, tensor<1x8x4xf32>) -> tensor<1x5x4xf32>
  return %2 : tensor<1x5x4xf32>
}

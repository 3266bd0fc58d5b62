// RUN: plumb-opt %s --plumb-keep-quantized | FileCheck %s

// Unsigned weights around 128 become signed ones, and need no sums of the rows.
// CHECK-LABEL: @matmul
// CHECK: plumb.reduce sum {{.*}} axes [0]
// CHECK-NOT: plumb.reduce
// CHECK: plumb.matmul {{.*}} (tensor<4x64xui8>, tensor<64x8xi8>) -> tensor<4x8xi32>
// CHECK-NOT: plumb.dequantize
func.func @matmul(%x: tensor<4x64xui8>, %s: tensor<1x1xf32>, %zx: tensor<1x1xui8>) -> tensor<4x8xf32> {
  %w = plumb.constant dense<3> : tensor<64x8xui8>
  %zw = plumb.constant dense<128> : tensor<1x8xui8>
  %0 = plumb.dequantize %x, %s, %zx blocks [1, 1] : (tensor<4x64xui8>, tensor<1x1xf32>, tensor<1x1xui8>) -> tensor<4x64xf32>
  %1 = plumb.dequantize %w, %s, %zw blocks [1, 1] : (tensor<64x8xui8>, tensor<1x1xf32>, tensor<1x8xui8>) -> tensor<64x8xf32>
  %2 = plumb.matmul %0, %1 : (tensor<4x64xf32>, tensor<64x8xf32>) -> tensor<4x8xf32>
  return %2 : tensor<4x8xf32>
}

// CHECK-LABEL: @sum_may_overflow
// CHECK: plumb.matmul {{.*}} -> tensor<2x2xf32>
func.func @sum_may_overflow(%x: tensor<2x40000xi8>, %w: tensor<40000x2xi8>, %s: tensor<1x1xf32>, %z: tensor<1x1xi8>) -> tensor<2x2xf32> {
  %0 = plumb.dequantize %x, %s, %z blocks [1, 1] : (tensor<2x40000xi8>, tensor<1x1xf32>, tensor<1x1xi8>) -> tensor<2x40000xf32>
  %1 = plumb.dequantize %w, %s, %z blocks [1, 1] : (tensor<40000x2xi8>, tensor<1x1xf32>, tensor<1x1xi8>) -> tensor<40000x2xf32>
  %2 = plumb.matmul %0, %1 : (tensor<2x40000xf32>, tensor<40000x2xf32>) -> tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}

// CHECK-LABEL: @movement_stays_in_codes
// CHECK-NEXT: %[[MOVED:.*]] = plumb.transpose %arg0
// CHECK-NEXT: return %[[MOVED]]
func.func @movement_stays_in_codes(%x: tensor<2x3xi8>) -> tensor<3x2xi8> {
  %s = plumb.constant dense<0.1> : tensor<1x1xf32>
  %z = plumb.constant dense<5> : tensor<1x1xi8>
  %0 = plumb.dequantize %x, %s, %z blocks [1, 1] : (tensor<2x3xi8>, tensor<1x1xf32>, tensor<1x1xi8>) -> tensor<2x3xf32>
  %1 = plumb.transpose %0 [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %2 = plumb.quantize %1, %s, %z blocks [1, 1] : (tensor<3x2xf32>, tensor<1x1xf32>, tensor<1x1xi8>) -> tensor<3x2xi8>
  return %2 : tensor<3x2xi8>
}

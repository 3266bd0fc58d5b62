// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

func.func @broadcast_R1(%a: tensor<4xf32>) {
  // expected-error @below {{expected 1 extents, but found 2}}
  %0 = plumb.broadcast %a to <2, 4> : (tensor<4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @broadcast_R2(%a: tensor<2x3xf32>) {
  // expected-error @below {{2x3 cannot be broadcast to 2x6: axis 1 must be 1 or 6, but is 3}}
  %0 = plumb.broadcast %a to <2, 6> : (tensor<2x3xf32>) -> tensor<2x6xf32>
  return
}

// -----

func.func @reshape_R1(%a: tensor<2x3xf32>) {
  // expected-error @below {{2x3 has 6 elements, and cannot be reshaped to 5, which has 5}}
  %0 = plumb.reshape %a to <5> : (tensor<2x3xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @transpose_R1_repeat(%a: tensor<2x3xf32>) {
  // expected-error @below {{[0, 0] is no permutation of the input's 2 axes}}
  %0 = plumb.transpose %a [0, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @transpose_R1_range(%a: tensor<2x3xf32>) {
  // expected-error @below {{[0, -1] is no permutation of the input's 2 axes}}
  %0 = plumb.transpose %a [0, -1] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @transpose_R1_count(%a: tensor<2x3xf32>) {
  // expected-error @below {{[0] is no permutation of the input's 2 axes}}
  %0 = plumb.transpose %a [0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @slice_R1_starts(%a: tensor<4xf32>) {
  // expected-error @below {{expected 1 starts, but found 2}}
  %0 = plumb.slice %a starts <0, 0> sizes <2> steps [1] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @slice_R1_sizes(%a: tensor<4xf32>) {
  // expected-error @below {{expected 1 sizes, but found 0}}
  %0 = plumb.slice %a starts <0> sizes <> steps [1] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @slice_R1_steps(%a: tensor<4xf32>) {
  // expected-error @below {{expected 1 steps, but found 2}}
  %0 = plumb.slice %a starts <0> sizes <2> steps [1, 1] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @slice_R2_zero(%a: tensor<4xf32>) {
  // expected-error @below {{a step must be nonzero and within 2^40, but is 0}}
  %0 = plumb.slice %a starts <0> sizes <2> steps [0] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @slice_R2_huge(%a: tensor<4xf32>) {
  // expected-error @below {{a step must be nonzero and within 2^40, but is -1099511627777}}
  %0 = plumb.slice %a starts <0> sizes <2> steps [-1099511627777] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @slice_R3_forward(%a: tensor<4xf32>) {
  // expected-error @below {{the slice from 2 to 4 leaves axis 0, which has 4 elements}}
  %0 = plumb.slice %a starts <2> sizes <2> steps [2] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @slice_R3_backward(%a: tensor<4xf32>) {
  // expected-error @below {{the slice from 0 to -1 leaves axis 0, which has 4 elements}}
  %0 = plumb.slice %a starts <0> sizes <2> steps [-1] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @concat_R1_nothing() {
  // expected-error @below {{there is nothing to join}}
  %0 = "plumb.concat"() <{axis = 0}> : () -> tensor<0xf32>
  return
}

// -----

func.func @concat_R1_element(%a: tensor<4xf32>, %b: tensor<4xi8>) {
  // expected-error @below {{the operands must have one element type, but are float32 and int8}}
  %0 = plumb.concat %a, %b axis 0 : (tensor<4xf32>, tensor<4xi8>) -> tensor<8xf32>
  return
}

// -----

func.func @concat_R2_rank(%a: tensor<4xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{the operands must have one rank, but have 1 and 2}}
  %0 = plumb.concat %a, %b axis 0 : (tensor<4xf32>, tensor<2x3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @concat_R2_axis(%a: tensor<4xf32>, %b: tensor<4xf32>) {
  // expected-error @below {{a tensor of rank 1 has no axis -1}}
  %0 = plumb.concat %a, %b axis -1 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @concat_R3(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>) {
  // expected-error @below {{the operands must agree on axis 1, but have 3 and 4}}
  %0 = plumb.concat %a, %b axis 0 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @pad_R1_shape(%a: tensor<4xf32>, %b: tensor<1xf32>) {
  // expected-error @below {{the padding value must be a scalar, but is 1}}
  %0 = plumb.pad constant %a, %b low <0> high <0> : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @pad_R1_element(%a: tensor<4xf32>, %b: tensor<i64>) {
  // expected-error @below {{the operands must have one element type, but are float32 and int64}}
  %0 = plumb.pad constant %a, %b low <0> high <0> : (tensor<4xf32>, tensor<i64>) -> tensor<4xf32>
  return
}

// -----

func.func @pad_R2_count(%a: tensor<4xf32>, %b: tensor<f32>) {
  // expected-error @below {{expected 1 high pads, but found 2}}
  %0 = plumb.pad edge %a, %b low <0> high <0, 0> : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @pad_R2_negative(%a: tensor<4xf32>, %b: tensor<f32>) {
  // expected-error @below {{pads cannot be negative, but axis 0 has -1 and 1}}
  %0 = plumb.pad edge %a, %b low <-1> high <1> : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @pad_R3(%a: tensor<0xf32>, %b: tensor<f32>) {
  // expected-error @below {{axis 0 is empty, so it has no wrap padding}}
  %0 = plumb.pad wrap %a, %b low <4> high <0> : (tensor<0xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @gather_R1(%a: tensor<4xf32>, %b: tensor<4xui8>) {
  // expected-error @below {{the indices must be int32 or int64, but are uint8}}
  %0 = plumb.gather %a[%b] axis 0 : (tensor<4xf32>, tensor<4xui8>) -> tensor<4xf32>
  return
}

// -----

func.func @gather_R2_axis(%a: tensor<4xf32>, %b: tensor<4xi64>) {
  // expected-error @below {{a tensor of rank 1 has no axis 1}}
  %0 = plumb.gather %a[%b] axis 1 : (tensor<4xf32>, tensor<4xi64>) -> tensor<4xf32>
  return
}

// -----

func.func @gather_R2_shared(%a: tensor<4xf32>, %b: tensor<4xi64>) {
  // expected-error @below {{1 axes cannot be shared by indices of rank 1 along axis 0}}
  %0 = plumb.gather %a[%b] axis 0 {batch_rank = 1} : (tensor<4xf32>, tensor<4xi64>) -> tensor<4xf32>
  return
}

// -----

func.func @gather_R3(%a: tensor<2x3xf32>, %b: tensor<4xi64>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 4}}
  %0 = plumb.gather %a[%b] axis 1 {batch_rank = 1} : (tensor<2x3xf32>, tensor<4xi64>) -> tensor<2xf32>
  return
}

// -----

func.func @gather_R4(%a: tensor<4xf32>) {
  %i = plumb.constant dense<[3, -5]> : tensor<2xi64>
  // expected-error @below {{index -5 is outside axis 0, which has 4 elements}}
  %0 = plumb.gather %a[%i] axis 0 : (tensor<4xf32>, tensor<2xi64>) -> tensor<2xf32>
  return
}

// -----

func.func @update_slice_R1(%a: tensor<4xf32>, %b: tensor<f32>) {
  // expected-error @below {{the operands must have one rank, but have 1 and 0}}
  %0 = plumb.update_slice %a at <0> = %b : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @update_slice_R2(%a: tensor<4xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{expected 1 starts, but found 2}}
  %0 = plumb.update_slice %a at <0, 0> = %b : (tensor<4xf32>, tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @update_slice_R3(%a: tensor<4xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{2 elements from 3 on leave axis 0, which has 4}}
  %0 = plumb.update_slice %a at <3> = %b : (tensor<4xf32>, tensor<2xf32>) -> tensor<4xf32>
  return
}

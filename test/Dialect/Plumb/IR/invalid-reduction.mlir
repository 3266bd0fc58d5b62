// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

func.func @reduce_R1_axis(%a: tensor<2x3xf32>) {
  // expected-error @below {{a tensor of rank 2 has no axis 2}}
  %0 = plumb.reduce sum %a axes [2] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @reduce_R1_order(%a: tensor<2x3xf32>) {
  // expected-error @below {{the axes must rise, but are [1, 0]}}
  %0 = plumb.reduce sum %a axes [1, 0] : (tensor<2x3xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @reduce_R2(%a: tensor<2xi1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.reduce product %a axes [0] : (tensor<2xi1>) -> tensor<1xi1>
  return
}

// -----

func.func @arg_reduce_R1(%a: tensor<4xf32>) {
  // expected-error @below {{a tensor of rank 1 has no axis 1}}
  %0 = plumb.arg_reduce max %a axis 1 : (tensor<4xf32>) -> tensor<1xi64>
  return
}

// -----

func.func @arg_reduce_R2(%a: tensor<4xf32>) {
  // expected-error @below {{the kind must be min or max, but is sum}}
  %0 = plumb.arg_reduce sum %a axis 0 : (tensor<4xf32>) -> tensor<1xi64>
  return
}

// -----

func.func @arg_reduce_R3(%a: tensor<0xf32>) {
  // expected-error @below {{axis 0 is empty, so it has no min}}
  %0 = plumb.arg_reduce min %a axis 0 : (tensor<0xf32>) -> tensor<1xi64>
  return
}

// -----

func.func @matmul_R1_mixed(%a: tensor<2x3xf32>, %b: tensor<3x3xf16>) {
  // expected-error @below {{the operands must have one element type, but are float32 and float16}}
  %0 = plumb.matmul %a, %b : (tensor<2x3xf32>, tensor<3x3xf16>) -> tensor<2x3xf32>
  return
}

// -----

func.func @matmul_R1_bool(%a: tensor<2x2xi1>, %b: tensor<2x2xi1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.matmul %a, %b : (tensor<2x2xi1>, tensor<2x2xi1>) -> tensor<2x2xi1>
  return
}

// -----

func.func @matmul_R2_vector(%a: tensor<4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @below {{a batch of matrices needs a like batch or one matrix on its right, but the operands are 4 and 4x4}}
  %0 = plumb.matmul %a, %b : (tensor<4xf32>, tensor<4x4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @matmul_R2_batch(%a: tensor<2x3xf32>, %b: tensor<5x3x3xf32>) {
  // expected-error @below {{one matrix on its right, but the operands are 2x3 and 5x3x3}}
  %0 = plumb.matmul %a, %b : (tensor<2x3xf32>, tensor<5x3x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @matmul_R3(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{the left operand's 3 columns must match the right's 2 rows (2x3 times 2x3)}}
  %0 = plumb.matmul %a, %b : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @matmul_R4(%a: tensor<5x2x3xf32>, %b: tensor<1x3x3xf32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 5 and 1}}
  %0 = plumb.matmul %a, %b : (tensor<5x2x3xf32>, tensor<1x3x3xf32>) -> tensor<5x2x3xf32>
  return
}

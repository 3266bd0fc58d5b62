// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

func.func @top_k_R1(%a: tensor<4xi1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.top_k %a k <1> : (tensor<4xi1>) -> tensor<1xi64>
  return
}

// -----

func.func @top_k_R2(%a: tensor<4xf32>) {
  // expected-error @below {{5 elements cannot be picked from 4}}
  %0 = plumb.top_k %a k <5> : (tensor<4xf32>) -> tensor<5xi64>
  return
}

// -----

func.func @nonzero_R1(%a: tensor<4xf32>) {
  // expected-error @below {{the elements must be booleans, but are float32}}
  %0 = plumb.nonzero %a as <n> : (tensor<4xf32>) -> tensor<?x1xi64, #plumb.extents<n, 1>>
  return
}

// -----

func.func @nonzero_R2(%a: tensor<4xi1>) {
  // expected-error @below {{only a bare symbol can be defined, but not 4}}
  %0 = plumb.nonzero %a as <4> : (tensor<4xi1>) -> tensor<4x1xi64>
  return
}

// -----

func.func @nms_R1_corners(%b: tensor<5x3xf32>, %s: tensor<5xf32>, %l: tensor<i64>, %t: tensor<f32>) {
  // expected-error @below {{a box must have 4 coordinates, but has 3}}
  %0:2 = plumb.nms %b, %s, %l, %t, %t, %t as <n>
      : (tensor<5x3xf32>, tensor<5xf32>, tensor<i64>, tensor<f32>, tensor<f32>, tensor<f32>)
      -> (tensor<?xi64, #plumb.extents<n>>, tensor<?xf32, #plumb.extents<n>>)
  return
}

// -----

func.func @nms_R1_count(%b: tensor<5x4xf32>, %s: tensor<6xf32>, %l: tensor<i64>, %t: tensor<f32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 5 and 6}}
  %0:2 = plumb.nms %b, %s, %l, %t, %t, %t as <n>
      : (tensor<5x4xf32>, tensor<6xf32>, tensor<i64>, tensor<f32>, tensor<f32>, tensor<f32>)
      -> (tensor<?xi64, #plumb.extents<n>>, tensor<?xf32, #plumb.extents<n>>)
  return
}

// -----

func.func @nms_R2(%b: tensor<5x4xf32>, %s: tensor<5xf32>, %l: tensor<i32>, %t: tensor<f32>) {
  // expected-error @below {{the limit must be int64, but is int32}}
  %0:2 = plumb.nms %b, %s, %l, %t, %t, %t as <n>
      : (tensor<5x4xf32>, tensor<5xf32>, tensor<i32>, tensor<f32>, tensor<f32>, tensor<f32>)
      -> (tensor<?xi64, #plumb.extents<n>>, tensor<?xf32, #plumb.extents<n>>)
  return
}

// -----

func.func @nms_R3(%b: tensor<5x4xf32>, %s: tensor<5xf32>, %l: tensor<i64>, %t: tensor<f64>) {
  // expected-error @below {{the operands must have one element type, but are float32 and float64}}
  %0:2 = plumb.nms %b, %s, %l, %t, %t, %t as <n>
      : (tensor<5x4xf32>, tensor<5xf32>, tensor<i64>, tensor<f64>, tensor<f64>, tensor<f64>)
      -> (tensor<?xi64, #plumb.extents<n>>, tensor<?xf32, #plumb.extents<n>>)
  return
}

// -----

func.func @nms_R4(%b: tensor<5x4xf32>, %s: tensor<5xf32>, %l: tensor<i64>, %t: tensor<f32>) {
  // expected-error @below {{expected 1 symbols, but found 2}}
  %0:2 = plumb.nms %b, %s, %l, %t, %t, %t as <n, m>
      : (tensor<5x4xf32>, tensor<5xf32>, tensor<i64>, tensor<f32>, tensor<f32>, tensor<f32>)
      -> (tensor<?xi64, #plumb.extents<n>>, tensor<?xf32, #plumb.extents<n>>)
  return
}

// -----

func.func @scatter_R1(%a: tensor<5x3xf32>, %i: tensor<2xf32>, %u: tensor<2x3xf32>) {
  // expected-error @below {{the indices must be a vector of int32 or int64, but are float32 2}}
  %0 = plumb.scatter %a[%i] by sum = %u : (tensor<5x3xf32>, tensor<2xf32>, tensor<2x3xf32>) -> tensor<5x3xf32>
  return
}

// -----

func.func @scatter_R2(%a: tensor<5x3xf32>, %i: tensor<2xi32>, %u: tensor<2x3xi32>) {
  // expected-error @below {{the operands must have one element type, but are float32 and int32}}
  %0 = plumb.scatter %a[%i] by sum = %u : (tensor<5x3xf32>, tensor<2xi32>, tensor<2x3xi32>) -> tensor<5x3xf32>
  return
}

// -----

func.func @scatter_R3(%a: tensor<5x3xf32>, %i: tensor<2xi32>, %u: tensor<2x4xf32>) {
  // expected-error @below {{the operands must agree on axis 1, but have 3 and 4}}
  %0 = plumb.scatter %a[%i] by sum = %u : (tensor<5x3xf32>, tensor<2xi32>, tensor<2x4xf32>) -> tensor<5x3xf32>
  return
}

// -----

func.func @scatter_R4(%a: tensor<5xi1>, %i: tensor<2xi32>, %u: tensor<2xi1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.scatter %a[%i] by sum = %u : (tensor<5xi1>, tensor<2xi32>, tensor<2xi1>) -> tensor<5xi1>
  return
}

// -----

func.func @scan_R1(%a: tensor<4xf32>) {
  // expected-error @below {{a tensor of rank 1 has no axis 1}}
  %0 = plumb.scan sum %a axis 1 : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @scan_R2(%a: tensor<4xi1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.scan sum %a axis 0 : (tensor<4xi1>) -> tensor<4xi1>
  return
}

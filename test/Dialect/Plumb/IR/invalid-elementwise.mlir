// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

func.func @abs_R3(%a: tensor<i1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.abs %a : tensor<i1>
  return
}

// -----

func.func @ceil_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.ceil %a : tensor<i32>
  return
}

// -----

func.func @cos_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.cos %a : tensor<i32>
  return
}

// -----

func.func @erf_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.erf %a : tensor<i32>
  return
}

// -----

func.func @exp_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.exp %a : tensor<i32>
  return
}

// -----

func.func @floor_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.floor %a : tensor<i32>
  return
}

// -----

func.func @log_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.log %a : tensor<i32>
  return
}

// -----

func.func @neg_R3(%a: tensor<i1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.neg %a : tensor<i1>
  return
}

// -----

func.func @not_R3(%a: tensor<f32>) {
  // expected-error @below {{the elements must be booleans or integers, but are float32}}
  %0 = plumb.not %a : tensor<f32>
  return
}

// -----

func.func @round_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.round %a : tensor<i32>
  return
}

// -----

func.func @sin_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.sin %a : tensor<i32>
  return
}

// -----

func.func @sqrt_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.sqrt %a : tensor<i32>
  return
}

// -----

func.func @tanh_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.tanh %a : tensor<i32>
  return
}

// -----

func.func @add_R1(%a: tensor<i32>, %b: tensor<ui32>) {
  // expected-error @below {{the operands must have one element type, but are int32 and uint32}}
  %0 = plumb.add %a, %b : (tensor<i32>, tensor<ui32>) -> tensor<i32>
  return
}

// -----

func.func @add_R2(%a: tensor<2xi32>, %b: tensor<1xi32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.add %a, %b : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @add_R3(%a: tensor<i1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.add %a, %a : tensor<i1>
  return
}

// -----

func.func @and_R1(%a: tensor<i1>, %b: tensor<i8>) {
  // expected-error @below {{the operands must have one element type, but are bool and int8}}
  %0 = plumb.and %a, %b : (tensor<i1>, tensor<i8>) -> tensor<i1>
  return
}

// -----

func.func @and_R2(%a: tensor<2xi1>, %b: tensor<1xi1>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.and %a, %b : (tensor<2xi1>, tensor<1xi1>) -> tensor<2xi1>
  return
}

// -----

func.func @and_R3(%a: tensor<f32>) {
  // expected-error @below {{the elements must be booleans or integers, but are float32}}
  %0 = plumb.and %a, %a : tensor<f32>
  return
}

// -----

func.func @div_R1(%a: tensor<i32>, %b: tensor<ui32>) {
  // expected-error @below {{the operands must have one element type, but are int32 and uint32}}
  %0 = plumb.div %a, %b : (tensor<i32>, tensor<ui32>) -> tensor<i32>
  return
}

// -----

func.func @div_R2(%a: tensor<2xi32>, %b: tensor<1xi32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.div %a, %b : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @div_R3(%a: tensor<i1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.div %a, %a : tensor<i1>
  return
}

// -----

func.func @max_R1(%a: tensor<i32>, %b: tensor<ui32>) {
  // expected-error @below {{the operands must have one element type, but are int32 and uint32}}
  %0 = plumb.max %a, %b : (tensor<i32>, tensor<ui32>) -> tensor<i32>
  return
}

// -----

func.func @max_R2(%a: tensor<2xi32>, %b: tensor<1xi32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.max %a, %b : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @max_R3(%a: tensor<i1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.max %a, %a : tensor<i1>
  return
}

// -----

func.func @min_R1(%a: tensor<i32>, %b: tensor<ui32>) {
  // expected-error @below {{the operands must have one element type, but are int32 and uint32}}
  %0 = plumb.min %a, %b : (tensor<i32>, tensor<ui32>) -> tensor<i32>
  return
}

// -----

func.func @min_R2(%a: tensor<2xi32>, %b: tensor<1xi32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.min %a, %b : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @min_R3(%a: tensor<i1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.min %a, %a : tensor<i1>
  return
}

// -----

func.func @mul_R1(%a: tensor<i32>, %b: tensor<ui32>) {
  // expected-error @below {{the operands must have one element type, but are int32 and uint32}}
  %0 = plumb.mul %a, %b : (tensor<i32>, tensor<ui32>) -> tensor<i32>
  return
}

// -----

func.func @mul_R2(%a: tensor<2xi32>, %b: tensor<1xi32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.mul %a, %b : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @mul_R3(%a: tensor<i1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.mul %a, %a : tensor<i1>
  return
}

// -----

func.func @or_R1(%a: tensor<i1>, %b: tensor<i8>) {
  // expected-error @below {{the operands must have one element type, but are bool and int8}}
  %0 = plumb.or %a, %b : (tensor<i1>, tensor<i8>) -> tensor<i1>
  return
}

// -----

func.func @or_R2(%a: tensor<2xi1>, %b: tensor<1xi1>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.or %a, %b : (tensor<2xi1>, tensor<1xi1>) -> tensor<2xi1>
  return
}

// -----

func.func @or_R3(%a: tensor<f32>) {
  // expected-error @below {{the elements must be booleans or integers, but are float32}}
  %0 = plumb.or %a, %a : tensor<f32>
  return
}

// -----

func.func @pow_R1(%a: tensor<f32>, %b: tensor<f16>) {
  // expected-error @below {{the operands must have one element type, but are float32 and float16}}
  %0 = plumb.pow %a, %b : (tensor<f32>, tensor<f16>) -> tensor<f32>
  return
}

// -----

func.func @pow_R2(%a: tensor<2xf32>, %b: tensor<1xf32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.pow %a, %b : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @pow_R3(%a: tensor<i32>) {
  // expected-error @below {{the elements must be floats, but are int32}}
  %0 = plumb.pow %a, %a : tensor<i32>
  return
}

// -----

func.func @rem_R1(%a: tensor<i32>, %b: tensor<ui32>) {
  // expected-error @below {{the operands must have one element type, but are int32 and uint32}}
  %0 = plumb.rem %a, %b : (tensor<i32>, tensor<ui32>) -> tensor<i32>
  return
}

// -----

func.func @rem_R2(%a: tensor<2xi32>, %b: tensor<1xi32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.rem %a, %b : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @rem_R3(%a: tensor<i1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.rem %a, %a : tensor<i1>
  return
}

// -----

func.func @sub_R1(%a: tensor<i32>, %b: tensor<ui32>) {
  // expected-error @below {{the operands must have one element type, but are int32 and uint32}}
  %0 = plumb.sub %a, %b : (tensor<i32>, tensor<ui32>) -> tensor<i32>
  return
}

// -----

func.func @sub_R2(%a: tensor<2xi32>, %b: tensor<1xi32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.sub %a, %b : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @sub_R3(%a: tensor<i1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.sub %a, %a : tensor<i1>
  return
}

// -----

func.func @xor_R1(%a: tensor<i1>, %b: tensor<i8>) {
  // expected-error @below {{the operands must have one element type, but are bool and int8}}
  %0 = plumb.xor %a, %b : (tensor<i1>, tensor<i8>) -> tensor<i1>
  return
}

// -----

func.func @xor_R2(%a: tensor<2xi1>, %b: tensor<1xi1>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 1}}
  %0 = plumb.xor %a, %b : (tensor<2xi1>, tensor<1xi1>) -> tensor<2xi1>
  return
}

// -----

func.func @xor_R3(%a: tensor<f32>) {
  // expected-error @below {{the elements must be booleans or integers, but are float32}}
  %0 = plumb.xor %a, %a : tensor<f32>
  return
}

// -----

func.func @add_R2_rank(%a: tensor<2xf32>, %b: tensor<f32>) {
  // expected-error @below {{the operands must have one shape, but are 2 and scalar}}
  %0 = plumb.add %a, %b : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @add_R2_open(%a: tensor<?xf32, #plumb.extents<n>>, %b: tensor<?xf32, #plumb.extents<n+1>>) {
  // expected-error @below {{the operands must agree on axis 0, but have n and n + 1}}
  %0 = plumb.add %a, %b : (tensor<?xf32, #plumb.extents<n>>, tensor<?xf32, #plumb.extents<n+1>>) -> tensor<?xf32, #plumb.extents<n>>
  return
}

// -----

func.func @compare_R1(%a: tensor<f32>, %b: tensor<f64>) {
  // expected-error @below {{the operands must have one element type, but are float32 and float64}}
  %0 = plumb.compare lt %a, %b : (tensor<f32>, tensor<f64>) -> tensor<i1>
  return
}

// -----

func.func @compare_R2(%a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 2 and 3}}
  %0 = plumb.compare lt %a, %b : (tensor<2xf32>, tensor<3xf32>) -> tensor<2xi1>
  return
}

// -----

func.func @select_R1(%a: tensor<i1>, %b: tensor<f32>, %c: tensor<bf16>) {
  // expected-error @below {{the operands must have one element type, but are float32 and bfloat16}}
  %0 = plumb.select %a, %b, %c : (tensor<i1>, tensor<f32>, tensor<bf16>) -> tensor<f32>
  return
}

// -----

func.func @select_R2(%a: tensor<1xi1>, %b: tensor<2xf32>, %c: tensor<2xf32>) {
  // expected-error @below {{the operands must agree on axis 0, but have 1 and 2}}
  %0 = plumb.select %a, %b, %c : (tensor<1xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @select_R3(%a: tensor<i8>, %b: tensor<f32>, %c: tensor<f32>) {
  // expected-error @below {{the condition must be bool, but is int8}}
  %0 = plumb.select %a, %b, %c : (tensor<i8>, tensor<f32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @bitcast_R1(%a: tensor<4xf32>) {
  // expected-error @below {{float32 and int64 must have one width}}
  %0 = plumb.bitcast %a to i64 : (tensor<4xf32>) -> tensor<4xi64>
  return
}

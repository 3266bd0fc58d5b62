// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

func.func @quantize_R1(%a: tensor<4xf16>, %b: tensor<1xf32>, %c: tensor<1xi8>) {
  // expected-error @below {{one element type, but are float16 and float32}}
  %0 = plumb.quantize %a, %b, %c blocks [1] : (tensor<4xf16>, tensor<1xf32>, tensor<1xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @quantize_Q1(%a: tensor<4xi32>, %b: tensor<1xi32>, %c: tensor<1xi8>) {
  // expected-error @below {{must be floats, but are int32}}
  %0 = plumb.quantize %a, %b, %c blocks [1] : (tensor<4xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @quantize_Q2(%a: tensor<4xf32>, %b: tensor<1xf32>, %c: tensor<1xi64>) {
  // expected-error @below {{small integers or narrow floats, but are int64}}
  %0 = plumb.quantize %a, %b, %c blocks [1] : (tensor<4xf32>, tensor<1xf32>, tensor<1xi64>) -> tensor<4xi64>
  return
}

// -----

func.func @quantize_Q3(%a: tensor<4xf32>, %b: tensor<1xf32>, %c: tensor<1xi8>) {
  // expected-error @below {{blocks must be between 1 and 2^40, but are [0]}}
  %0 = plumb.quantize %a, %b, %c blocks [0] : (tensor<4xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @dequantize_Q4(%a: tensor<5xi4>, %b: tensor<2xf32>, %c: tensor<1xi4>) {
  // expected-error @below {{axis 0 takes 1 or 3 scales, but there are 2}}
  %0 = plumb.dequantize %a, %b, %c blocks [2] : (tensor<5xi4>, tensor<2xf32>, tensor<1xi4>) -> tensor<5xf32>
  return
}

// -----

func.func @dequantize_R1(%a: tensor<4xi4>, %b: tensor<1xf32>, %c: tensor<1xui4>) {
  // expected-error @below {{one element type, but are int4 and uint4}}
  %0 = plumb.dequantize %a, %b, %c blocks [1] : (tensor<4xi4>, tensor<1xf32>, tensor<1xui4>) -> tensor<4xf32>
  return
}

// -----

func.func @unpack_R1(%a: tensor<4xi8>) {
  // expected-error @below {{packed data must be uint8 and have an axis, but is int8 4}}
  %0 = plumb.unpack %a to i4 : (tensor<4xi8>) -> tensor<8xi4>
  return
}

// -----

func.func @unpack_R2(%a: tensor<4xui8>) {
  // expected-error @below {{a byte cannot be split into elements of float8_e5m2}}
  %0 = plumb.unpack %a to f8E5M2 : (tensor<4xui8>) -> tensor<4xf8E5M2>
  return
}

// -----

func.func @cast_R1(%a: tensor<4xf32>) {
  // expected-error @below {{a cast to float16 cannot saturate}}
  %0 = plumb.cast %a to f16 {saturate} : (tensor<4xf32>) -> tensor<4xf16>
  return
}

// -----

func.func @cast_R1_rounding(%a: tensor<4xf32>) {
  // expected-error @below {{a cast to float8_e5m2 cannot round up}}
  %0 = plumb.cast %a to f8E5M2 up : (tensor<4xf32>) -> tensor<4xf8E5M2>
  return
}

// -----

func.func @compare_R1(%a: tensor<4xi4>, %b: tensor<4xi4>) {
  // expected-error @below {{but are int4, which must be cast first}}
  %0 = plumb.compare lt %a, %b : (tensor<4xi4>, tensor<4xi4>) -> tensor<4xi1>
  return
}

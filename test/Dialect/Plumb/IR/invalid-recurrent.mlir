// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

#tanh = #plumb.gate<tanh, 0.0 : f32, 0.0 : f32>
func.func @recurrent_R1(%x: tensor<5x2x2xf16>, %m: tensor<2x2xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{one element type, but are float16 and float32}}
  %0:2 = plumb.recurrent rnn %x, %m, %m, %b hidden %m {activations = [#tanh]} : (tensor<5x2x2xf16>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2x2xf32>) -> (tensor<5x2x2xf32>, tensor<2x2xf32>)
  return
}

// -----

#tanh = #plumb.gate<tanh, 0.0 : f32, 0.0 : f32>
func.func @recurrent_R2(%x: tensor<5x2x3xf32>, %m: tensor<2x2xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{the input matrix must be 3x2, but is 2x2}}
  %0:2 = plumb.recurrent rnn %x, %m, %m, %b hidden %m {activations = [#tanh]} : (tensor<5x2x3xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2x2xf32>) -> (tensor<5x2x2xf32>, tensor<2x2xf32>)
  return
}

// -----

#tanh = #plumb.gate<tanh, 0.0 : f32, 0.0 : f32>
func.func @recurrent_R3(%x: tensor<5x2x2xf32>, %m: tensor<2x2xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{the lengths must be int32 or int64, but are float32}}
  %0:2 = plumb.recurrent rnn %x, %m, %m, %b hidden %m lengths %b {activations = [#tanh]} : (tensor<5x2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> (tensor<5x2x2xf32>, tensor<2x2xf32>)
  return
}

// -----

#tanh = #plumb.gate<tanh, 0.0 : f32, 0.0 : f32>
func.func @recurrent_R4(%x: tensor<5x2x2xf32>, %m: tensor<2x2xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{only a GRU has a reset bias}}
  %0:2 = plumb.recurrent rnn %x, %m, %m, %b hidden %m reset_bias %b {activations = [#tanh]} : (tensor<5x2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> (tensor<5x2x2xf32>, tensor<2x2xf32>)
  return
}

// -----

func.func @recurrent_R5(%x: tensor<5x2x2xf32>, %m: tensor<2x2xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{expected 1 activations, but found 0}}
  %0:2 = plumb.recurrent rnn %x, %m, %m, %b hidden %m {activations = []} : (tensor<5x2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2x2xf32>) -> (tensor<5x2x2xf32>, tensor<2x2xf32>)
  return
}

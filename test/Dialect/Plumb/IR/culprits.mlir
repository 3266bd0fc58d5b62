// RUN: plumb-opt %s -split-input-file -verify-diagnostics

// expected-note @below {{float32 comes from input '%arg0' (2 elements)}}
func.func @type(%a: tensor<2xf32>,
                // expected-note @below {{uint8 comes from input '%arg1' (2 elements): int8 > uint8 at 'line 7'}}
                %b: tensor<2xi8>) {
  %0 = plumb.cast %b to ui8 : (tensor<2xi8>) -> tensor<2xui8>
  %1 = plumb.exp %a : tensor<2xf32>
  // expected-error @below {{the operands must have one element type, but are float32 and uint8}}
  %2 = plumb.add %1, %0 : (tensor<2xf32>, tensor<2xui8>) -> tensor<2xf32>
  return
}

// -----

// Only the steps that changed the extent are listed, and a product is taken apart.
// expected-note @below {{3 comes from input '%arg0' (2x6): 6 > 3 at 'line 22'}}
// expected-note @below {{2 comes from input '%arg0' (2x6)}}
func.func @extent(%x: tensor<2x6xf32>,
                  // expected-note @below {{8 comes from input '%arg1' (8x4)}}
                  %w: tensor<8x4xf32>) {
  %0 = plumb.slice %x starts <0, 0> sizes <2, 3> steps [1, 2] : (tensor<2x6xf32>) -> tensor<2x3xf32>
  %1 = plumb.exp %0 : tensor<2x3xf32>
  // expected-note @below {{6 comes from 'line 25' (plumb.reshape), as 2 x 3}}
  %2 = plumb.reshape %1 to <1, 6> : (tensor<2x3xf32>) -> tensor<1x6xf32>
  // expected-error @below {{the left operand's 6 columns must match the right's 8 rows}}
  %3 = plumb.matmul %2, %w : (tensor<1x6xf32>, tensor<8x4xf32>) -> tensor<1x4xf32>
  return
}

// -----

// A trace leaves a loop through the value that starts it.
// expected-note @below {{3 comes from input '%arg1' (2x6): 6 > 3 at 'line}}
func.func @loop(%c: tensor<i1>, %x: tensor<2x6xf32>,
                // expected-note @below {{4 comes from input '%arg2' (4x3)}}
                %w: tensor<4x3xf32>) {
  %0 = plumb.slice %x starts <0, 0> sizes <2, 3> steps [1, 2] : (tensor<2x6xf32>) -> tensor<2x3xf32>
  %1 = plumb.while %0 : (tensor<2x3xf32>) -> tensor<2x3xf32> {
  ^bb0(%s: tensor<2x3xf32>):
    plumb.yield %c : tensor<i1>
  } do {
  ^bb0(%s: tensor<2x3xf32>):
    // expected-error @below {{the left operand's 3 columns must match the right's 4 rows}}
    %2 = plumb.matmul %s, %w : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
    plumb.yield %2 : tensor<2x3xf32>
  }
  return
}

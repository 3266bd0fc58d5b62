// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

func.func @conv_R1_mixed(%a: tensor<1x5x4xf32>, %b: tensor<1x4x4xi8>) {
  // expected-error @below {{the operands must have one element type, but are float32 and int8}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <0> high <0> : (tensor<1x5x4xf32>, tensor<1x4x4xi8>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_R1_bool(%a: tensor<1x5x4xi1>, %b: tensor<1x4x4xi1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <0> high <0> : (tensor<1x5x4xi1>, tensor<1x4x4xi1>) -> tensor<1x5x4xi1>
  return
}

// -----

func.func @conv_R1_rank(%a: tensor<1x5x4xf32>, %b: tensor<4x4xf32>) {
  // expected-error @below {{the input and the weight must have one rank, but are 1x5x4 and 4x4}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <0> high <0> : (tensor<1x5x4xf32>, tensor<4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_R2_zero(%a: tensor<1x5x4xf32>, %b: tensor<1x4x4xf32>) {
  // expected-error @below {{groups must be between 1 and 2^40, but are [0]}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <0> high <0> {groups = 0} : (tensor<1x5x4xf32>, tensor<1x4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_R2_divides(%a: tensor<1x5x4xf32>, %b: tensor<1x4x4xf32>) {
  // expected-error @below {{4 output channels do not divide into 3 groups}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <0> high <0> {groups = 3} : (tensor<1x5x4xf32>, tensor<1x4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_R3(%a: tensor<1x5x4xf32>, %b: tensor<1x4x4xf32>) {
  // expected-error @below {{the weight takes 8 channels in 2 groups, but the input has 4}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <0> high <0> {groups = 2} : (tensor<1x5x4xf32>, tensor<1x4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_R3_channels_first(%a: tensor<1x5x4xf32>, %b: tensor<1x4x4xf32>) {
  // expected-error @below {{the weight takes 4 channels, but the input has 5}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <0> high <0> {channels_first} : (tensor<1x5x4xf32>, tensor<1x4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_W1_rank(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{the input needs a batch, channels and a spatial axis, but is 2x3}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <0> high <0> : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @conv_W1_strides(%a: tensor<1x5x4xf32>, %b: tensor<1x4x4xf32>) {
  // expected-error @below {{expected 1 strides, but found 2}}
  %0 = plumb.conv %a, %b strides [1, 1] dilations [1] low <0> high <0> : (tensor<1x5x4xf32>, tensor<1x4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_W1_low(%a: tensor<1x5x4xf32>, %b: tensor<1x4x4xf32>) {
  // expected-error @below {{expected 1 low pads, but found 0}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <> high <0> : (tensor<1x5x4xf32>, tensor<1x4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_W2_window(%a: tensor<1x5x4xf32>, %b: tensor<0x4x4xf32>) {
  // expected-error @below {{a window cannot be empty, but is 0}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <0> high <0> : (tensor<1x5x4xf32>, tensor<0x4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_W2_stride(%a: tensor<1x5x4xf32>, %b: tensor<1x4x4xf32>) {
  // expected-error @below {{strides must be between 1 and 2^40, but are [0]}}
  %0 = plumb.conv %a, %b strides [0] dilations [1] low <0> high <0> : (tensor<1x5x4xf32>, tensor<1x4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_W2_pad(%a: tensor<1x5x4xf32>, %b: tensor<1x4x4xf32>) {
  // expected-error @below {{pads cannot be negative, but one is -1}}
  %0 = plumb.conv %a, %b strides [1] dilations [1] low <0> high <-1> : (tensor<1x5x4xf32>, tensor<1x4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @conv_W3(%a: tensor<1x5x4xf32>, %b: tensor<3x4x4xf32>) {
  // expected-error @below {{a window of 7 does not fit its 6 padded input}}
  %0 = plumb.conv %a, %b strides [1] dilations [3] low <1> high <0> : (tensor<1x5x4xf32>, tensor<3x4x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @pool_R1_max(%a: tensor<1x5x4xi1>) {
  // expected-error @below {{the elements must be numbers, but are bool}}
  %0 = plumb.pool max %a window [1] strides [1] dilations [1] low <0> high <0> : (tensor<1x5x4xi1>) -> tensor<1x5x4xi1>
  return
}

// -----

func.func @pool_R1_average(%a: tensor<1x5x4xi8>) {
  // expected-error @below {{the elements must be floats, but are int8}}
  %0 = plumb.pool average %a window [1] strides [1] dilations [1] low <0> high <0> : (tensor<1x5x4xi8>) -> tensor<1x5x4xi8>
  return
}

// -----

func.func @pool_R2(%a: tensor<1x5x4xf32>) {
  // expected-error @below {{expected 1 window sizes, but found 2}}
  %0 = plumb.pool max %a window [1, 1] strides [1] dilations [1] low <0> high <0> : (tensor<1x5x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @pool_W1_rank(%a: tensor<2x3xf32>) {
  // expected-error @below {{the input needs a batch, channels and a spatial axis, but is 2x3}}
  %0 = plumb.pool max %a window [1] strides [1] dilations [1] low <0> high <0> : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @pool_W1_dilations(%a: tensor<1x5x4xf32>) {
  // expected-error @below {{expected 1 dilations, but found 2}}
  %0 = plumb.pool max %a window [1] strides [1] dilations [1, 1] low <0> high <0> : (tensor<1x5x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @pool_W1_high(%a: tensor<1x5x4xf32>) {
  // expected-error @below {{expected 1 high pads, but found 2}}
  %0 = plumb.pool max %a window [1] strides [1] dilations [1] low <0> high <0, 0> : (tensor<1x5x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @pool_W2_window(%a: tensor<1x5x4xf32>) {
  // expected-error @below {{a window cannot be empty, but is -1}}
  %0 = plumb.pool max %a window [-1] strides [1] dilations [1] low <0> high <0> : (tensor<1x5x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @pool_W2_dilation(%a: tensor<1x5x4xf32>) {
  // expected-error @below {{dilations must be between 1 and 2^40, but are [-1]}}
  %0 = plumb.pool max %a window [1] strides [1] dilations [-1] low <0> high <0> : (tensor<1x5x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @pool_W3(%a: tensor<1x5x4xf32>) {
  // expected-error @below {{a window of 8 does not fit its 5 input}}
  %0 = plumb.pool max %a window [8] strides [1] dilations [1] low <0> high <0> : (tensor<1x5x4xf32>) -> tensor<1x5x4xf32>
  return
}

// -----

func.func @resize_R1_extents(%a: tensor<4xf32>) {
  // expected-error @below {{expected 1 extents, but found 2}}
  %0 = plumb.resize floor asymmetric %a to <8, 8> scales [0.0] : (tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @resize_R1_scales(%a: tensor<4xf32>) {
  // expected-error @below {{expected 1 scales, but found 2}}
  %0 = plumb.resize floor asymmetric %a to <8> scales [1.0, 2.0] : (tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @resize_R1_negative(%a: tensor<4xf32>) {
  // expected-error @below {{a scale must be finite and not negative, but is -2}}
  %0 = plumb.resize floor asymmetric %a to <8> scales [-2.0] : (tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @resize_R2(%a: tensor<4xui8>) {
  // expected-error @below {{the elements must be floats, but are uint8}}
  %0 = plumb.resize linear asymmetric %a to <8> scales [0.0] : (tensor<4xui8>) -> tensor<8xf32>
  return
}

// -----

func.func @resize_R3(%a: tensor<0xf32>) {
  // expected-error @below {{axis 0 is empty, and cannot be resized to 8}}
  %0 = plumb.resize floor asymmetric %a to <8> scales [0.0] : (tensor<0xf32>) -> tensor<8xf32>
  return
}

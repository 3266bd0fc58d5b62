// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

func.func @G1_open_extent_without_encoding(%a: tensor<?xf32>) {
  // expected-error @below {{needs a #plumb.extents encoding on each tensor with an open extent}}
  %0 = plumb.neg %a : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @G1_negative_extent() {
  // expected-error @below {{an extent cannot be negative, but one is -n - 1}}
  %0 = plumb.iota <-n - 1> axis 0 : tensor<1xi64>
  return
}

// -----

func.func @G2_too_many_axes(%a: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) {
  // expected-error @below {{a tensor may have 16 axes, but this one has 17}}
  %0 = plumb.neg %a : (tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) -> tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>
  return
}

// -----

func.func @G2_too_many_elements(%a: tensor<1x1xf32>) {
  // expected-error @below {{a tensor may have 2^40 elements, but this one is 1048576x1048577}}
  %0 = plumb.broadcast %a to <1048576, 1048577> : (tensor<1x1xf32>) -> tensor<1048576x1048577xf32>
  return
}

// -----

func.func @G3_declared_type(%a: tensor<2x3xf32>) {
  // expected-error @below {{gives 'tensor<3x2xf32>', but is declared to give 'tensor<2x3xf32>'}}
  %0 = plumb.transpose %a [1, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @G3_declared_extent(%a: tensor<?xf32, #plumb.extents<n>>) {
  // expected-error @below {{but is declared to give 'tensor<?xf32, #plumb.extents<m>>'}}
  %0 = plumb.neg %a : (tensor<?xf32, #plumb.extents<n>>) -> tensor<?xf32, #plumb.extents<m>>
  return
}

// -----

// expected-error @below {{the encoding has 1 extents, but the tensor has rank 2}}
func.func private @G1_encoding_rank(tensor<?x2xf32, #plumb.extents<n>>)

// -----

// expected-error @below {{the extent 2 must be written 2 in the tensor's shape}}
func.func private @G1_encoding_disagrees(tensor<?x?xf32, #plumb.extents<n, 2>>)

// -----

// expected-error @below {{a static tensor has no encoding}}
func.func private @G1_static_encoding(tensor<2xf32, #plumb.extents<2>>)

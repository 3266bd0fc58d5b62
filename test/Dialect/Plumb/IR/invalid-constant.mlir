// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

func.func @constant_R1_sparse() {
  // expected-error @below {{the value must be dense, or a resource that holds float32 2}}
  %0 = plumb.constant sparse<[[0]], [1.0]> : tensor<2xf32>
  return
}

// -----

func.func @constant_R1_short_resource() {
  // expected-error @below {{the value must be dense, or a resource that holds float32 2}}
  %0 = plumb.constant dense_resource<short> : tensor<2xf32>
  return
}
{-# dialect_resources: { builtin: { short: "0x0400000000000000" } } #-}

// -----

func.func @extents_R1_count() {
  // expected-error @below {{2 extents cannot be held as int64 3}}
  %0 = plumb.extents <n, 2> : tensor<3xi64>
  return
}

// -----

func.func @extents_R1_element() {
  // expected-error @below {{1 extents cannot be held as int8 1}}
  %0 = plumb.extents <n> : tensor<1xi8>
  return
}

// -----

func.func @iota_R1() {
  // expected-error @below {{the shape 2x3 has no axis 2}}
  %0 = plumb.iota <2, 3> axis 2 : tensor<2x3xi64>
  return
}

// -----

func.func @require_R1() {
  // expected-error @below {{expected 1 extent, but found 2}}
  plumb.require <n, m>, "two"
  return
}

// -----

func.func @require_R2() {
  // expected-error @below {{k is beyond the axis}}
  plumb.require <-n - 1>, "k is beyond the axis"
  return
}

// -----

func.func @require_R2_zero() {
  // expected-error @below {{the split leaves a rest}}
  plumb.require zero <n + 1>, "the split leaves a rest"
  return
}

// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

func.func @measure_R1(%a: tensor<1xf32>) {
  // expected-error @below {{extents must come from at most 128 int32 or int64 values, but come from float32 1}}
  plumb.measure %a as <n> : tensor<1xf32>
  return
}

// -----

func.func @measure_R2_count(%a: tensor<2xi32>) {
  // expected-error @below {{expected 2 symbols, but found 1}}
  plumb.measure %a as <n> : tensor<2xi32>
  return
}

// -----

func.func @measure_R2_bare(%a: tensor<1xi32>) {
  // expected-error @below {{only a bare symbol can be defined, but not n + 1}}
  plumb.measure %a as <n + 1> : tensor<1xi32>
  return
}

// -----

func.func @check_R1(%a: tensor<1xi32>) {
  // expected-error @below {{the elements must be booleans, but are int32}}
  plumb.check %a, "holds" : tensor<1xi32>
  return
}

// -----

func.func @if_R1(%c: tensor<2xi1>, %a: tensor<2xf32>) {
  // expected-error @below {{a condition must be one bool, but is bool 2}}
  %0 = plumb.if %c : (tensor<2xi1>) -> tensor<2xf32> {
    plumb.yield %a : tensor<2xf32>
  } else {
    plumb.yield %a : tensor<2xf32>
  }
  return
}

// -----

func.func @if_R2_count(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{expected 1 values, but found 0}}
  %0 = plumb.if %c : (tensor<i1>) -> tensor<2xf32> {
    plumb.yield %a : tensor<2xf32>
  } else {
    plumb.yield
  }
  return
}

// -----

func.func @if_R2_type(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{tensor<2xf32> cannot stand for tensor<i1>}}
  %0 = plumb.if %c : (tensor<i1>) -> tensor<2xf32> {
    plumb.yield %a : tensor<2xf32>
  } else {
    plumb.yield %c : tensor<i1>
  }
  return
}

// -----

func.func @if_R3(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{an extent that is 3 on one path must be that or a symbol, but is 2}}
  %0 = plumb.if %c : (tensor<i1>) -> tensor<2xf32> {
    plumb.yield %a : tensor<2xf32>
  } else {
    plumb.yield %b : tensor<3xf32>
  }
  return
}

// -----

func.func @while_R1(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{a condition must be one bool, but is float32 2}}
  %0 = plumb.while %a : (tensor<2xf32>) -> tensor<?xf32, #plumb.extents<n>> {
  ^bb0(%x: tensor<?xf32, #plumb.extents<n>>):
    plumb.yield %a : tensor<2xf32>
  } do {
  ^bb0(%x: tensor<?xf32, #plumb.extents<n>>):
    plumb.yield %a : tensor<2xf32>
  }
  return
}

// -----

func.func @while_R2(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{tensor<2xi32> cannot stand for tensor<2xf32>}}
  %0 = plumb.while %a : (tensor<2xf32>) -> tensor<?xf32, #plumb.extents<n>> {
  ^bb0(%x: tensor<?xf32, #plumb.extents<n>>):
    plumb.yield %c : tensor<i1>
  } do {
  ^bb0(%x: tensor<2xi32>):
    plumb.yield %a : tensor<2xf32>
  }
  return
}

// -----

func.func @while_R3(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{an extent that is 3 on one path must be that or a symbol, but is 2}}
  %0 = plumb.while %a : (tensor<2xf32>) -> tensor<?xf32, #plumb.extents<n>> {
  ^bb0(%x: tensor<?xf32, #plumb.extents<n>>):
    plumb.yield %c : tensor<i1>
  } do {
  ^bb0(%x: tensor<2xf32>):
    plumb.yield %b : tensor<3xf32>
  }
  return
}

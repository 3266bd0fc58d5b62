// RUN: plumb-opt %s --split-input-file --verify-diagnostics=only-expected
// Each function breaks the rule whose number it carries.

func.func @create_R1() {
  // expected-error @below {{an extent cannot be negative, but one is -1}}
  %0 = plumb.list_create : !plumb.list<-1, tensor<4xf32>>
  return
}

// -----

func.func @unstack_R1(%a: tensor<f32>) {
  // expected-error @below {{a tensor of rank 0 has no axis 0}}
  %0 = plumb.list_unstack %a : (tensor<f32>) -> !plumb.list<2, tensor<4xf32>>
  return
}

// -----

func.func @cast_R1(%l: !plumb.list<2, tensor<?xf32>>) {
  // expected-error @below {{a list of tensor<4xf32> cannot hold tensor<?xf32>}}
  %0 = plumb.list_cast %l to tensor<4xf32> : (!plumb.list<2, tensor<?xf32>>) -> !plumb.list<2, tensor<4xf32>>
  return
}

// -----

func.func @resize_R1(%l: !plumb.list<2, tensor<4xf32>>) {
  // expected-error @below {{expected 1 length, but found 2}}
  %0 = plumb.list_resize %l to <1, 2> : (!plumb.list<2, tensor<4xf32>>) -> !plumb.list<2, tensor<4xf32>>
  return
}

// -----

func.func @set_R1(%l: !plumb.list<2, tensor<4xf32>>, %a: tensor<4xf32>) {
  // expected-error @below {{index 2 is outside the list, which has 2 elements}}
  %0 = plumb.list_set %l at <2> = %a : (!plumb.list<2, tensor<4xf32>>, tensor<4xf32>) -> !plumb.list<2, tensor<4xf32>>
  return
}

// -----

func.func @set_R2(%l: !plumb.list<2, tensor<4xf32>>, %a: tensor<3xf32>) {
  // expected-error @below {{a list of tensor<4xf32> cannot hold tensor<3xf32>}}
  %0 = plumb.list_set %l at <0> = %a : (!plumb.list<2, tensor<4xf32>>, tensor<3xf32>) -> !plumb.list<2, tensor<4xf32>>
  return
}

// -----

func.func @get_R1(%l: !plumb.list<2, tensor<4xf32>>) {
  // expected-error @below {{index -1 is outside the list, which has 2 elements}}
  %0 = plumb.list_get %l at <-1> as <> : (!plumb.list<2, tensor<4xf32>>) -> tensor<4xf32>
  return
}

// -----

func.func @get_R2(%l: !plumb.list<2, tensor<*xf32>>) {
  // expected-error @below {{the list's elements have no shape, since none has been written}}
  %0 = plumb.list_get %l at <0> as <> : (!plumb.list<2, tensor<*xf32>>) -> tensor<4xf32>
  return
}

// -----

func.func @get_R3(%l: !plumb.list<2, tensor<?xf32>>) {
  // expected-error @below {{expected 1 symbols, but found 0}}
  %0 = plumb.list_get %l at <0> as <> : (!plumb.list<2, tensor<?xf32>>) -> tensor<4xf32>
  return
}

// -----

func.func @stack_R1(%l: !plumb.list<2, tensor<*xf32>>) {
  // expected-error @below {{the list's elements have no shape, since none has been written}}
  %0 = plumb.list_stack %l as <> : (!plumb.list<2, tensor<*xf32>>) -> tensor<2x4xf32>
  return
}

// -----

func.func @stack_R2(%l: !plumb.list<2, tensor<4xf32>>) {
  // expected-error @below {{expected 0 symbols, but found 1}}
  %0 = plumb.list_stack %l as <n> : (!plumb.list<2, tensor<4xf32>>) -> tensor<2x4xf32>
  return
}

// -----

func.func @concat_R1(%l: !plumb.list<2, tensor<4xf32>>) {
  // expected-error @below {{the elements must be free to differ on axis 0, but are tensor<4xf32>}}
  %0:2 = plumb.list_concat %l as <> : (!plumb.list<2, tensor<4xf32>>) -> (tensor<8xf32>, tensor<2xi64>)
  return
}

// -----

func.func @concat_R2(%l: !plumb.list<2, tensor<?xf32>>) {
  // expected-error @below {{only a bare symbol can be defined, but not 8}}
  %0:2 = plumb.list_concat %l as <8> : (!plumb.list<2, tensor<?xf32>>) -> (tensor<8xf32>, tensor<2xi64>)
  return
}

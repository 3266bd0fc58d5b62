// RUN: plumb-opt %s --plumb-place-accesses | FileCheck %s --implicit-check-not=access

// CHECK: %[[A:.*]] = plumb_exec.input 0
// CHECK: %[[B:.*]] = plumb_exec.input 1
// CHECK: %[[C:.*]] = plumb_exec.heap
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %a = plumb_exec.input 0
  %b = plumb_exec.input 1
  %c = plumb_exec.heap bytes %c8

  // One wait serves a load and a whole loop, with the buffer that it carries.
  // CHECK-NEXT: plumb_exec.access reads(%[[A]], %[[B]]) writes(%[[C]])
  %x = plumb_exec.load %a[%c0] : i8
  %d = scf.for %i = %c0 to %c8 step %c1 iter_args(%to = %c) -> !plumb_exec.buffer {
    %y = plumb_exec.load %b[%i] : i8
    plumb_exec.store %y, %to[%i] : i8
    scf.yield %to : !plumb_exec.buffer
  }

  // Memory that a loop gets is announced within it.
  // CHECK: %[[E:.*]] = plumb_exec.heap
  // CHECK-NEXT: plumb_exec.access writes(%[[E]])
  scf.for %i = %c0 to %c8 step %c1 {
    %e = plumb_exec.heap bytes %c8
    plumb_exec.store %x, %e[%i] : i8
    plumb_exec.release %e
  }
  return
}

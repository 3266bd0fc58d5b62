// RUN: plumb-opt %s --plumb-expand-math | FileCheck %s \
// RUN:   --implicit-check-not='math.{{exp|log|sin|cos|tanh|erf|powf|fma}}' \
// RUN:   --implicit-check-not=arith.remf --implicit-check-not=vector.extract

!v = vector<8xf32>
// CHECK-LABEL: @whole_vectors
// CHECK: arith.mulf {{.*}} : vector<8xf32>
func.func @whole_vectors(%a: !v) -> !v {
  %0 = math.exp %a : !v
  %1 = math.log %0 : !v
  %2 = math.sin %1 : !v
  %3 = math.cos %2 : !v
  %4 = math.tanh %3 : !v
  %5 = math.erf %4 : !v
  %6 = math.powf %5, %a : !v
  %7 = arith.remf %6, %a : !v
  return %7 : !v
}

// CHECK-LABEL: @narrow_floats_are_widened
// CHECK: arith.extf %arg0 : f16 to f32
// CHECK: arith.truncf {{.*}} : f32 to f16
func.func @narrow_floats_are_widened(%a: f16) -> f16 {
  %0 = math.exp %a : f16
  return %0 : f16
}

// CHECK-LABEL: @truncation_passes_f32
// CHECK-NEXT: arith.truncf %arg0 : f64 to f32
// CHECK: arith.truncf {{.*}} : f32 to f16
func.func @truncation_passes_f32(%a: f64) -> f16 {
  %0 = arith.truncf %a : f64 to f16
  return %0 : f16
}

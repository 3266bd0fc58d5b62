// All ops of the `plumb` dialect, one file for each family.

#ifndef PLUMB_DIALECT_PLUMB_IR_PLUMBOPS_TD
#define PLUMB_DIALECT_PLUMB_IR_PLUMBOPS_TD

include "plumb/Dialect/Plumb/IR/ConstantOps.td"
include "plumb/Dialect/Plumb/IR/ControlOps.td"
include "plumb/Dialect/Plumb/IR/ElementwiseOps.td"
include "plumb/Dialect/Plumb/IR/ListOps.td"
include "plumb/Dialect/Plumb/IR/MovementOps.td"
include "plumb/Dialect/Plumb/IR/QuantizationOps.td"
include "plumb/Dialect/Plumb/IR/RecurrentOps.td"
include "plumb/Dialect/Plumb/IR/ReductionOps.td"
include "plumb/Dialect/Plumb/IR/SerialOps.td"
include "plumb/Dialect/Plumb/IR/SpatialOps.td"

#endif // PLUMB_DIALECT_PLUMB_IR_PLUMBOPS_TD

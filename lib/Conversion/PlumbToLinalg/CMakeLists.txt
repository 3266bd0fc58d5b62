plumb_add_library(PlumbToLinalg
  ConstantOps.cpp
  ControlOps.cpp
  ElementwiseOps.cpp
  ExpandRecurrent.cpp
  Heap.cpp
  ListOps.cpp
  Lowering.cpp
  MovementOps.cpp
  PlumbToLinalg.cpp
  QuantizationOps.cpp
  ReductionOps.cpp
  Resize.cpp
  SerialOps.cpp
  SpatialOps.cpp
  Suppression.cpp
  LINK PlumbDialect PlumbImport)

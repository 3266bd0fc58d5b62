plumb_add_library(PlumbVectorCodegen
  ContractionGenerator.cpp
  EmulateHalfFloats.cpp
  ExpandMath.cpp
  GenerateKernels.cpp
  Generator.cpp
  MapGenerator.cpp
  MathFunctions.cpp
  PackOperands.cpp
  RegisterTile.cpp
  RowGenerator.cpp
  ToomCook.cpp
  TransformGenerator.cpp
  WindowGenerator.cpp
  Winograd.cpp
  LINK PlumbCodegen)

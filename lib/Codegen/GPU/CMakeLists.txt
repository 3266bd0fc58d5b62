plumb_add_library(PlumbGPUCodegen
  ContractionGenerator.cpp
  DeferChecks.cpp
  GenerateKernels.cpp
  MapGenerator.cpp
  PlaceAccesses.cpp
  RowGenerator.cpp
  ThreadEmitter.cpp
  TileProduct.cpp
  Tiling.cpp
  LINK PlumbCodegen)

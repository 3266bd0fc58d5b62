plumb_add_library(PlumbImportONNX
  Attention.cpp
  Contrib.cpp
  Elementwise.cpp
  ExternalData.cpp
  Graph.cpp
  Handlers.cpp
  Import.cpp
  Movement.cpp
  Node.cpp
  Normalization.cpp
  Reduction.cpp
  Schemas.cpp
  Scope.cpp
  Spatial.cpp
  TensorData.cpp
  TypeSearch.cpp
  LINK PlumbImport ONNX::onnx)

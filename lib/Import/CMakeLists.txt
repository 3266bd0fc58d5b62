plumb_add_library(PlumbImport
  Control.cpp
  Einsum.cpp
  Elementwise.cpp
  Files.cpp
  Fourier.cpp
  List.cpp
  Measure.cpp
  ModelBuilder.cpp
  Movement.cpp
  Names.cpp
  Options.cpp
  Quantization.cpp
  Random.cpp
  Recovery.cpp
  Reduction.cpp
  Repairs.cpp
  Serial.cpp
  Spatial.cpp
  TensorBuilder.cpp
  LINK PlumbDialect PlumbFileKind)

add_subdirectory(ONNX)
add_subdirectory(TensorFlow)

plumb_add_library(PlumbSupport
  Code.cpp Extent.cpp ExtentBuilder.cpp FloatFormats.cpp Source.cpp Text.cpp)

plumb_add_library(PlumbFileKind NO_MLIR FileKind.cpp)

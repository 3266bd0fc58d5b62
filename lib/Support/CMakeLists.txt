plumb_add_library(PlumbSupport Extent.cpp ExtentBuilder.cpp Source.cpp)

plumb_add_library(PlumbFileKind NO_MLIR FileKind.cpp)

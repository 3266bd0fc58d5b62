find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LibZip REQUIRED IMPORTED_TARGET libzip)

plumb_add_library(PlumbRuntimeTools NO_MLIR
  CommandLine.cpp
  Commands.cpp
  Compare.cpp
  Npy.cpp
  ProfileReport.cpp
  TensorFile.cpp
  LINK PlumbRuntime CLI11::CLI11 PkgConfig::LibZip)
target_link_libraries(PlumbRuntimeTools PRIVATE nlohmann_json::nlohmann_json)

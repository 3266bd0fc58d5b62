# Finds LLVM, MLIR, protobuf and ONNX. Defines the target PlumbMLIR; importers
# link ONNX::onnx.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Plumb needs MLIR 22, but ${MLIR_DIR} has "
                      "${LLVM_PACKAGE_VERSION}; set MLIR_DIR")
endif()
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})

# The package's component targets name static archives. Linking the shared
# libraries instead is what lets a stock mlir-opt load the plugin.
add_library(PlumbMLIR INTERFACE)
target_link_libraries(PlumbMLIR INTERFACE MLIR LLVM)
target_include_directories(PlumbMLIR SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/include)

find_package(Threads REQUIRED)
find_package(Protobuf REQUIRED)

set(PLUMB_DEPS ${PROJECT_SOURCE_DIR}/.deps)
if(DEFINED ENV{PLUMB_DEPS})
  set(PLUMB_DEPS $ENV{PLUMB_DEPS})
endif()
find_package(ONNX 1.24 QUIET CONFIG HINTS ${PLUMB_DEPS})
if(NOT ONNX_FOUND)
  execute_process(
    COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER}
            ${PROJECT_SOURCE_DIR}/utils/build-onnx.sh ${PLUMB_DEPS}
    COMMAND_ERROR_IS_FATAL ANY)
  find_package(ONNX 1.24 REQUIRED CONFIG HINTS ${PLUMB_DEPS})
endif()

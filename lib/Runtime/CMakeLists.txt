find_package(nlohmann_json 3.11 REQUIRED)
find_path(PLUMB_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(PLUMB_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)

plumb_add_library(PlumbRuntime NO_MLIR
  Artifact.cpp
  Bench.cpp
  Buffer.cpp
  Device/CUDA.cpp
  Device/Device.cpp
  Device/DeviceProgram.cpp
  Device/Offload.cpp
  Device/Vulkan.cpp
  File.cpp
  Heap.cpp InputChecker.cpp
  Machine.cpp
  Metadata.cpp
  Model.cpp
  Peak.cpp
  Tensor.cpp
  ThreadPool.cpp
  LINK PlumbFileKind Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(PlumbRuntime PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(PlumbRuntime SYSTEM PRIVATE
  ${PLUMB_VULKAN_INCLUDE_DIR} ${PLUMB_XXHASH_INCLUDE_DIR})
set_source_files_properties(Peak.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast")
if(NOT CMAKE_BUILD_TYPE)
  target_compile_options(PlumbRuntime PRIVATE -O2)
endif()

add_library(plumb-runtime SHARED CAPI.cpp)
target_include_directories(plumb-runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(plumb-runtime PRIVATE PlumbRuntime)
target_link_options(plumb-runtime PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_subdirectory(Tools)

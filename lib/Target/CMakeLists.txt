add_subdirectory(CPU)
add_subdirectory(GPU)
add_subdirectory(CUDA)
add_subdirectory(Vulkan)

plumb_add_library(PlumbTarget Target.cpp
  LINK PlumbCPUTarget PlumbCUDATarget PlumbVulkanTarget)

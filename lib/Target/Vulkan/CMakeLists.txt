find_package(SPIRV-Tools REQUIRED CONFIG)

plumb_add_library(PlumbVulkanTarget ToSPIRV.cpp VulkanTarget.cpp
  LINK PlumbGPUTarget SPIRV-Tools-static)

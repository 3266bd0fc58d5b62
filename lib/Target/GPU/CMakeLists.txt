plumb_add_library(PlumbGPUTarget GPUTarget.cpp
  LINK PlumbCPUTarget PlumbGPUCodegen PlumbRuntime)

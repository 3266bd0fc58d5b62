find_package(LLD REQUIRED CONFIG HINTS ${LLVM_DIR}/../lld)

plumb_add_library(PlumbCPUTarget CPUTarget.cpp Link.cpp LowerDots.cpp
  MachineCode.cpp Processor.cpp
  LINK PlumbExecToLLVM PlumbVectorCodegen lldCommon lldELF)

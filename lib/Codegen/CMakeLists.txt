plumb_add_library(PlumbCodegen EmitLoops.cpp EmitValues.cpp Formula.cpp
  LINK PlumbExecAnalysis)

add_subdirectory(GPU)
add_subdirectory(Vector)

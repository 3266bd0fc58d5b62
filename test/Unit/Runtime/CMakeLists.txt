plumb_add_unittest(RuntimeTests NO_MLIR
  ArtifactTest.cpp
  CAPITest.cpp
  CommandsTest.cpp
  FileTest.cpp
  ModelTest.cpp
  OffloadTest.cpp
  TestSupport.cpp
  ThreadPoolTest.cpp
  LINK PlumbRuntimeTools plumb-runtime)
# Optimising GoogleTest's macros takes far longer than running them.
target_compile_options(RuntimeTests PRIVATE -O0)

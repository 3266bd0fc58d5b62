# With PLUMB_FUZZ these are libFuzzer programs; otherwise they replay files.

plumb_add_library(PlumbFuzzHarness NO_MLIR Harness.cpp LINK PlumbRuntime)
if(NOT PLUMB_FUZZ)
  target_sources(PlumbFuzzHarness PRIVATE Replay.cpp)
endif()

function(plumb_add_fuzzer name)
  plumb_add_tool(fuzz-${name} ${ARGN})
  target_link_libraries(fuzz-${name} PRIVATE PlumbFuzzHarness)
  set_target_properties(fuzz-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(PlumbTests fuzz-${name})
  if(PLUMB_FUZZ)
    # The harness has what libFuzzer and the sanitizers look up.
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer
                        LINKER:--undefined=LLVMFuzzerTestOneInput)
  endif()
endfunction()

plumb_add_fuzzer(npy NO_MLIR NpyFuzzer.cpp LINK PlumbRuntimeTools)
plumb_add_fuzzer(artifact NO_MLIR ArtifactFuzzer.cpp)
target_include_directories(fuzz-artifact SYSTEM PRIVATE
  ${PLUMB_XXHASH_INCLUDE_DIR})

# Objects, since only libFuzzer asks for the mutator.
add_library(PlumbFuzzModels OBJECT)
plumb_configure_target(PlumbFuzzModels Models.cpp Mutator.cpp
  LINK PlumbImport protobuf::libprotobuf)

plumb_add_fuzzer(onnx ONNXFuzzer.cpp LINK PlumbFuzzModels PlumbImportONNX)
set(tensorflow LINK PlumbFuzzModels PlumbImportTensorFlow)
plumb_add_fuzzer(graphdef GraphDefFuzzer.cpp ${tensorflow})
plumb_add_fuzzer(checkpoint CheckpointFuzzer.cpp ${tensorflow})
plumb_add_fuzzer(tfjs WebModelFuzzer.cpp ${tensorflow})

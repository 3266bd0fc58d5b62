plumb_add_library(PlumbRegistration Registration.cpp
  LINK
  PlumbDialect
  PlumbExecToLLVM
  PlumbExecTransforms
  PlumbGPUCodegen
  PlumbLinalgToExec
  PlumbToLinalg
  PlumbTransforms
  PlumbVectorCodegen
)

plumb_add_library(PlumbDriver
  Package.cpp
  Pipeline.cpp
  Scratch.cpp
  LINK
  PlumbRegistration
  PlumbRuntime
  PlumbTarget
)

plumb_add_library(PlumbCompiler
  Compilation.cpp
  CompileOptions.cpp
  Compiler.cpp
  Inspect.cpp
  JSON.cpp
  LINK
  PlumbDriver
  PlumbExplain
  PlumbImportONNX
  PlumbImportTensorFlow
  PlumbRuntimeTools
)

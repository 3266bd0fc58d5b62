# The package, in build/python/plumb. It is built for the interpreter that
# -DPython_EXECUTABLE names, which must have nanobind and NumPy.
if(NOT Python_EXECUTABLE)
  message(STATUS "Set Python_EXECUTABLE to build the Python package")
  return()
endif()

find_package(Python 3.11 REQUIRED
  COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/plumb)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE Arrays.cpp Module.cpp)
target_link_libraries(_native PRIVATE PlumbCompiler Python::NumPy)
target_compile_definitions(_native PRIVATE PLUMB_VERSION="${PROJECT_VERSION}")
# The onnx and onnxruntime packages hold ONNX and protobuf of other versions.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

foreach(file __init__.py _containers.py _findings.py _native.pyi onnx_backend.py
  py.typed)
  configure_file(plumb/${file} ${package}/${file} COPYONLY)
endforeach()

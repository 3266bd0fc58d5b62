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
function(plumb_add_extension name source library)
  nanobind_add_module(${name} NB_SUPPRESS_WARNINGS NOMINSIZE
    Arrays.cpp Bridge.cpp ${source})
  target_link_libraries(${name} PRIVATE ${library} Python::NumPy)
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
endfunction()
plumb_add_extension(_compiler CompilerModule.cpp PlumbCompiler)
plumb_add_extension(_runtime RuntimeModule.cpp PlumbRuntime)
target_compile_definitions(_runtime PRIVATE PLUMB_VERSION="${PROJECT_VERSION}")
if(NOT CMAKE_BUILD_TYPE)
  target_compile_options(_runtime PRIVATE -O2)
  target_compile_definitions(_runtime PRIVATE NDEBUG)
endif()

foreach(file __init__.py _compiler.pyi _containers.py _findings.py _runtime.pyi
  onnx_backend.py py.typed)
  configure_file(plumb/${file} ${package}/${file} COPYONLY)
endforeach()

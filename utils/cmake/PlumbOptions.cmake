# Compiler and linker settings for the whole project.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# CMAKE_POSITION_INDEPENDENT_CODE would give executables -fPIE, and then they
# could not share the libraries' precompiled header.
add_compile_options(-fPIC -Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers)

# The default build keeps assertions and is quick to compile. The compiler's
# time goes to LLVM's own libraries, so more optimisation buys little.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O1)
endif()

if(PLUMB_FUZZ)
  add_compile_options(-gline-tables-only -fno-sanitize-recover=all
                      -fsanitize=address,undefined,fuzzer-no-link)
  add_link_options(-fsanitize=address,undefined)
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld PLUMB_HAVE_LLD)
if(PLUMB_HAVE_LLD)
  add_link_options(-fuse-ld=lld)
endif()

# These settings let checkouts in different folders share one cache; see
# PlumbPrecompiledHeader.cmake.
find_program(PLUMB_CCACHE ccache)
if(PLUMB_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_PCH_EXTSUM=1
      CCACHE_SLOPPINESS=pch_defines,time_macros ${PLUMB_CCACHE})
endif()

# Compiler and linker settings for the whole project.

# Clang needs GCC 16's standard library too.
include(CheckSourceCompiles)
set(CMAKE_CXX_STANDARD 23)
check_source_compiles(CXX [[
  #include <version>
  static_assert(_GLIBCXX_RELEASE >= 16);
  #ifdef __clang__
  static_assert(__clang_major__ >= 22);
  #endif
  int main() {}]] PLUMB_HAVE_COMPILER)
if(NOT PLUMB_HAVE_COMPILER)
  message(FATAL_ERROR "Plumb needs GCC 16, or clang 22 with GCC 16's libstdc++, "
                      "but ${CMAKE_CXX_COMPILER} is neither; set CXX")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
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

# Debian keeps the unversioned name of lld in LLVM's own folder.
find_program(PLUMB_LLD ld.lld HINTS /usr/lib/llvm-22/bin)
if(PLUMB_LLD)
  cmake_path(GET PLUMB_LLD PARENT_PATH folder)
  add_link_options(-B${folder})
  set(CMAKE_LINKER_TYPE LLD)
endif()

# These settings let checkouts in different folders share one cache; see
# PlumbPrecompiledHeader.cmake.
find_program(PLUMB_CCACHE ccache)
if(PLUMB_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_PCH_EXTSUM=1
      CCACHE_SLOPPINESS=pch_defines,time_macros ${PLUMB_CCACHE})
endif()

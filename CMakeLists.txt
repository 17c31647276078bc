cmake_minimum_required(VERSION 3.28)
project(mechgraph VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of the time goes to the headers of JSON, Eigen and libtorch, so a folder's files are compiled and linted together.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several sources as one")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# No code reads floating-point exception flags, and keeping them exact stops loops with a comparison from vectorising.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -fno-trapping-math")

option(MECHGRAPH_WERROR "Treat warnings as errors" "$ENV{MECHGRAPH_WERROR}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -Wno-overlength-strings
                    $<$<BOOL:${MECHGRAPH_WERROR}>:-Werror>)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)
add_subdirectory(lib)
add_subdirectory(apps/mechgraph)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

install(DIRECTORY configs examples slurm DESTINATION share/mechgraph)

cmake_minimum_required(VERSION 3.22...3.28)
project(mechgraph VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of the time goes to the headers of JSON, Eigen and libtorch, so a folder's files are compiled and linted together.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several sources as one")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(MECHGRAPH_COLD_OPTIMIZATION -O1 CACHE STRING "For drivers and tests: see mechgraph_precompile")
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

# On Arm, char is unsigned by default.
add_compile_options(-fsigned-char)

# By default GCC spends a tenth of its time on collecting its garbage.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1000000>)

option(MECHGRAPH_SANITIZE "With Clang: the address and undefined-behaviour sanitizers, and libFuzzer's probes")
if(MECHGRAPH_SANITIZE)
  # libFuzzer's tracing of comparisons would make the tests several times slower.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fsanitize-coverage=inline-8bit-counters,pc-table)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -Wno-pass-failed")
  add_compile_options(${sanitizers})
  add_link_options(${sanitizers})
endif()

option(MECHGRAPH_CORE_ONLY "Only the mathematics, with its tests and its benchmark: see cmake/core.sh")
include(CTest)
include(cmake/dependencies.cmake)
# A precompiled header fits only sources that have its options, so all have the same. Eigen's own threads would make sums
# depend on their number.
add_compile_options(-fopenmp -pthread)
add_compile_definitions(EIGEN_DONT_PARALLELIZE)
include(cmake/layers.cmake)
add_subdirectory(lib)
if(NOT MECHGRAPH_CORE_ONLY)
  add_subdirectory(apps/mechgraph)
endif()

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

install(DIRECTORY configs examples slurm DESTINATION share/mechgraph)

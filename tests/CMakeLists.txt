find_package(GTest REQUIRED CONFIG)

add_library(test_support STATIC support/files.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC base GTest::gmock)
target_compile_definitions(test_support PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
add_library(mpi_main STATIC support/mpi_main.cpp)
target_link_libraries(mpi_main PUBLIC test_support parallel)

# One node and more ranks than cores, also as root. Naming the transports saves a second at each start.
set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm
                    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)

add_custom_target(tests_without_libtorch)

# mechgraph_test(FOLDER [NO_LIBTORCH] USES library... [RANKS count...])
#
# One program for the folder, and one test for each number of ranks: a program that links libtorch takes a second to
# start, which is too long to pay for each case. Those with NO_LIBTORCH run under the sanitizers too.
function(mechgraph_test folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_LIBTORCH" "" "USES;RANKS")
  string(REPLACE "/" "_" name ${folder}_test)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${arg_USES} test_support $<IF:$<BOOL:${arg_RANKS}>,mpi_main,GTest::gtest_main>)
  if(arg_NO_LIBTORCH)
    add_dependencies(tests_without_libtorch ${name})
    set(label no-libtorch)
  endif()
  if(NOT arg_RANKS)
    add_test(NAME ${folder} COMMAND ${name} --gtest_brief=1)
    set_tests_properties(${folder} PROPERTIES TIMEOUT 900 LABELS "${label}" ENVIRONMENT "${mpi_environment}")
  endif()
  foreach(ranks IN LISTS arg_RANKS)
    add_test(NAME ${folder}/ranks-${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:${name}> --gtest_brief=1)
    set_tests_properties(${folder}/ranks-${ranks} PROPERTIES TIMEOUT 300 LABELS "${label}"
                         ENVIRONMENT "${mpi_environment};OMP_NUM_THREADS=$<IF:$<EQUAL:${ranks},1>,2,1>")
  endforeach()
endfunction()

mechgraph_test(base NO_LIBTORCH USES base OpenMP::OpenMP_CXX)
mechgraph_test(parallel NO_LIBTORCH USES parallel RANKS 1 2 3 4)
mechgraph_test(storage NO_LIBTORCH USES storage RANKS 1 3)
mechgraph_test(hub NO_LIBTORCH USES hub)
mechgraph_test(text NO_LIBTORCH USES text hub ZLIB::ZLIB zstd::libzstd_shared RANKS 1 3)
mechgraph_test(model USES model)
mechgraph_test(similarity NO_LIBTORCH USES similarity RANKS 1 2 3 4)
mechgraph_test(features/formats USES features_formats)
mechgraph_test(features/dictionary USES features_dictionary)
mechgraph_test(features/activations USES features_importing RANKS 1 2 3 4)
mechgraph_test(features/graphs NO_LIBTORCH USES features_kernels RANKS 1 2 3 4)
mechgraph_test(features/kernels NO_LIBTORCH USES features_kernels)
mechgraph_test(features/studies USES features_studies)
mechgraph_test(circuits USES circuits_studies)
mechgraph_test(circuits/analysis USES circuits_analysis RANKS 1 3)
mechgraph_test(sweep USES sweep)
add_library(parsers STATIC fuzz/parsers.cpp)
target_link_libraries(parsers PUBLIC test_support PRIVATE sweep slurm)
mechgraph_test(parsers USES parsers)
mechgraph_test(cli USES storage circuits_graph Boost::headers)
add_dependencies(cli_test mechgraph)
target_compile_definitions(cli_test PRIVATE PROGRAM="$<TARGET_FILE:mechgraph>" MPIEXEC="${MPIEXEC_EXECUTABLE}"
                                            CONFIGS="${PROJECT_SOURCE_DIR}/configs")
set_tests_properties(cli PROPERTIES TIMEOUT 1800)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(name as_a_user docs)
  add_test(NAME python/${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/python/test_${name}.py
                                       $<TARGET_FILE:mechgraph>)
  set_tests_properties(python/${name} PROPERTIES ENVIRONMENT "${mpi_environment}")
endforeach()

# As on a processor without bf16 or AVX-512.
foreach(name model features_dictionary circuits)
  add_test(NAME ${name}/avx2 COMMAND ${name}_test --gtest_brief=1)
  set_tests_properties(${name}/avx2 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)
endforeach()

# Only Clang links it, but any build compiles and lints it.
add_library(fuzzer_entry OBJECT fuzz/fuzzer.cpp)
target_link_libraries(fuzzer_entry PUBLIC parsers)
if(MECHGRAPH_SANITIZE)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_entry -fsanitize=fuzzer)
endif()

add_executable(bench_gemm bench/gemm.cpp)
target_link_libraries(bench_gemm PRIVATE model)
add_executable(bench_circuits bench/circuits.cpp)
target_link_libraries(bench_circuits PRIVATE circuits_pipeline)
add_executable(bench_tokenizer bench/tokenizer.cpp)
target_link_libraries(bench_tokenizer PRIVATE text)
add_executable(bench_map bench/map.cpp)
target_link_libraries(bench_map PRIVATE features_kernels)
add_custom_target(benchmarks DEPENDS mechgraph bench_gemm bench_circuits bench_tokenizer bench_map)

add_library(test_support STATIC support/files.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC base GTest::gmock)
target_compile_definitions(test_support PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
mechgraph_precompile(test_support COLD)

# Shared, so that the tests of the commands can preload it into the program.
add_library(stand_in SHARED stand_in/device.cpp stand_in/kernels.cpp)
target_include_directories(stand_in PUBLIC .)
target_link_libraries(stand_in PUBLIC libtorch)
add_library(torch_main STATIC support/torch_main.cpp)
target_link_libraries(torch_main PUBLIC test_support engine_compute stand_in)
mechgraph_precompile(torch_main COLD)

# One node and more ranks than cores, also as root. Naming the transports saves a second at each start. Tests run
# side by side, so none may keep a core to itself, or spin while it waits. UCX spins for 0.4 s as it hooks mmap.
set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm
                    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe UCX_MEM_EVENTS=no
                    PRTE_MCA_hwloc_default_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 OMP_WAIT_POLICY=passive)

add_custom_target(sanitized_tests)

# mechgraph_test(FOLDER [SANITIZED [BUT pattern...]] [TORCH] USES library... [RANKS count... | SHARDS count]
#                [ISAS name... ISA_CASES filter])
#
# One program for the folder, and one test for each number of ranks: a program that links libtorch takes a second to
# start, which is too long to pay for each case. Programs with TORCH can use the stand-in accelerator. SHARDS deals the
# cases out to tests that run side by side. For each of the ISAS, the ISA_CASES run once more under that
# MECHGRAPH_MAX_ISA.
#
# Programs with SANITIZED run under the sanitizers too, on one and three ranks. BUT names the cases that are left out
# there because they are slow. They still run in the ordinary build.
function(mechgraph_test folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SANITIZED;TORCH" "SHARDS;ISA_CASES" "BUT;USES;RANKS;ISAS")
  string(REPLACE "/" "_" name ${folder}_test)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  set(main GTest::gtest_main)
  if(arg_RANKS)
    set(main mpi_main)
  elseif(arg_TORCH)
    set(main torch_main)
  endif()
  target_link_libraries(${name} PRIVATE ${arg_USES} test_support ${main})
  mechgraph_precompile(${name} COLD)
  if(arg_SANITIZED)
    add_dependencies(sanitized_tests ${name})
    set(label sanitized)
  endif()
  set(flags --gtest_brief=1)
  if(MECHGRAPH_SANITIZE)
    list(REMOVE_ITEM arg_RANKS 2 4)
    list(JOIN arg_BUT ":" left_out)
    list(APPEND flags --gtest_filter=-${left_out})
    # GoogleTest leaves out all the patterns that follow the first "-".
    if(arg_ISA_CASES MATCHES "-")
      string(APPEND arg_ISA_CASES ":${left_out}")
    else()
      string(APPEND arg_ISA_CASES "-${left_out}")
    endif()
  endif()
  foreach(isa IN LISTS arg_ISAS)
    add_test(NAME ${folder}/${isa} COMMAND ${name} --gtest_brief=1 --gtest_filter=${arg_ISA_CASES})
    set_tests_properties(${folder}/${isa} PROPERTIES TIMEOUT 900 LABELS "${label}"
                         ENVIRONMENT "${mpi_environment};MECHGRAPH_MAX_ISA=${isa}")
  endforeach()
  if(arg_SHARDS)
    foreach(number RANGE 1 ${arg_SHARDS})
      math(EXPR shard "${number} - 1")
      add_test(NAME ${folder}/${number} COMMAND ${name} ${flags})
      # COST starts these long ones first.
      set_tests_properties(${folder}/${number} PROPERTIES TIMEOUT 1500 COST 300 LABELS "${label}"
                           ENVIRONMENT "${mpi_environment};GTEST_TOTAL_SHARDS=${arg_SHARDS};GTEST_SHARD_INDEX=${shard}")
    endforeach()
  elseif(NOT arg_RANKS)
    add_test(NAME ${folder} COMMAND ${name} ${flags})
    set_tests_properties(${folder} PROPERTIES TIMEOUT 900 LABELS "${label}" ENVIRONMENT "${mpi_environment}")
  endif()
  foreach(ranks IN LISTS arg_RANKS)
    add_test(NAME ${folder}/ranks-${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:${name}> ${flags})
    set_tests_properties(${folder}/ranks-${ranks} PROPERTIES TIMEOUT 300 LABELS "${label}"
                         ENVIRONMENT "${mpi_environment};OMP_NUM_THREADS=$<IF:$<EQUAL:${ranks},1>,2,1>")
  endforeach()
endfunction()

mechgraph_test(core SANITIZED BUT InTurn.CodesOfEveryFamily* Taps.EachSeesAmongAllOthers* Cache.PromptsOfUnequalLength*
               TORCH USES engine_self_check engine_generation
               ISAS avx2 sse2 ISA_CASES -Accelerator.*:SelfCheck.*:InTurn.*:Generation.*)
mechgraph_test(stand_in/checks TORCH USES engine_self_check)
add_executable(bench_core EXCLUDE_FROM_ALL bench/core.cpp)
target_link_libraries(bench_core PRIVATE engine_self_check engine_tracing stand_in)
mechgraph_precompile(bench_core HOT)
if(MECHGRAPH_CORE_ONLY)
  return()
endif()

target_link_libraries(test_support PUBLIC io)
add_library(mpi_main STATIC support/mpi_main.cpp)
target_link_libraries(mpi_main PUBLIC test_support job_ranks)
mechgraph_precompile(mpi_main COLD)

mechgraph_test(base SANITIZED USES base OpenMP::OpenMP_CXX)
mechgraph_test(statistics SANITIZED USES engine_probes)
mechgraph_test(parallel SANITIZED USES job_ranks RANKS 1 2 3 4)
mechgraph_test(storage SANITIZED USES job_storage RANKS 1 3)
mechgraph_test(job SANITIZED USES job RANKS 1 3)
mechgraph_test(hub SANITIZED USES load_hub)
mechgraph_test(text SANITIZED USES load_text load_hub)
mechgraph_test(corpus SANITIZED USES load_corpus ZLIB::ZLIB zstd::libzstd_shared RANKS 1 3)
mechgraph_test(model SANITIZED BUT Transformer.RealModels* TORCH USES load_models ISAS avx2 ISA_CASES Transformer.Every*)
mechgraph_test(similarity SANITIZED USES similarity RANKS 1 2 3 4 ISAS avx2 sse2 ISA_CASES *)
mechgraph_test(features/formats USES load_dictionaries)
mechgraph_test(features/dictionary SANITIZED TORCH USES load_dictionaries DNNL::dnnl ISAS avx2 sse2 ISA_CASES TiledEncoder.*)
mechgraph_test(features/activations USES features_importing RANKS 1 2 3 4)
mechgraph_test(features/graphs SANITIZED USES features_kernels RANKS 1 2 3 4)
mechgraph_test(features/kernels SANITIZED USES features_kernels)
mechgraph_test(features/profiles SANITIZED USES features_profiles RANKS 1 3)
mechgraph_test(features/motifs SANITIZED USES features_motifs RANKS 1 3)
mechgraph_test(features/results USES features_results)
mechgraph_test(features/descriptions SANITIZED USES features_descriptions)
mechgraph_test(features/studies USES features_studies)
mechgraph_test(circuits TORCH USES circuits_studies)
mechgraph_test(circuits/masked SANITIZED BUT Tiny/Masked.ABatchEqualsTheOracle* Later/Masked.ABatchEqualsTheOracle*
               TORCH USES engine_edges load_models SHARDS 2 ISAS avx2 sse2 ISA_CASES Wide/*)
mechgraph_test(circuits/analysis USES circuits_analysis load_models stand_in RANKS 1 3)
mechgraph_test(attribution TORCH USES effects_pipeline engine_self_check)
mechgraph_test(attribution/graphs TORCH USES attribute_pipeline live_model engine_self_check)
mechgraph_test(sweep USES sweep)
mechgraph_test(slurm USES slurm)
add_library(parsers STATIC fuzz/parsers.cpp)
target_link_libraries(parsers PUBLIC test_support PRIVATE sweep slurm features_descriptions attribute_pipeline)
mechgraph_precompile(parsers COLD)
mechgraph_test(parsers USES parsers)
mechgraph_test(cli USES commands engine_edges load_models load_hub circuits_results Boost::headers SHARDS 4)
add_dependencies(cli_test mechgraph stand_in)
target_compile_definitions(cli_test PRIVATE STAND_IN="$<TARGET_FILE:stand_in>"
                                                  PROGRAM="$<TARGET_FILE:mechgraph>" MPIEXEC="${MPIEXEC_EXECUTABLE}"
                                                  CONFIGS="${PROJECT_SOURCE_DIR}/configs")

foreach(name answers as_a_user circuit_tracer columnar_files contrast descriptions docs hub_data_sets motifs probes serve statistics tokens)
  add_test(NAME python/${name} COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/python/test_${name}.py
                                       $<TARGET_FILE:mechgraph>)
  set_tests_properties(python/${name} PROPERTIES ENVIRONMENT "${mpi_environment}")
endforeach()

# Only Clang links it, but any build compiles and lints it.
add_library(fuzzer_entry OBJECT fuzz/fuzzer.cpp)
target_link_libraries(fuzzer_entry PUBLIC parsers)
mechgraph_precompile(fuzzer_entry COLD)
if(MECHGRAPH_SANITIZE)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_entry -fsanitize=fuzzer)
endif()

# They are linted with the rest, and built only by `./dev bench`.
add_custom_target(benchmarks DEPENDS mechgraph bench_core)
set(benchmarks gemm circuits tokenizer documents map train families rounding)
set(layers engine_model circuits_pipeline load_text load_documents features_kernels engine_dictionary load_models load_dictionaries)
foreach(name layer IN ZIP_LISTS benchmarks layers)
  add_executable(bench_${name} EXCLUDE_FROM_ALL bench/${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE ${layer})
  mechgraph_precompile(bench_${name} HOT)
  add_dependencies(benchmarks bench_${name})
endforeach()

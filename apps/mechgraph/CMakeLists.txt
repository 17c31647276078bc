# A library, so that the tests can run the program without loading it again for each call.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(commands STATIC ${sources})
target_include_directories(commands PUBLIC .)
target_link_libraries(commands PRIVATE features_studies features_probes features_queries features_importing features_training effects_pipeline sweep slurm
                                       live_calls live_server features_descriptions report_export report_findings report_attribution report_sweep engine_self_check
                                       Boost::program_options)
mechgraph_precompile(commands COLD)
mechgraph_embed(commands completion_function ${CMAKE_CURRENT_SOURCE_DIR}/completion.bash)

add_executable(mechgraph ../main.cpp)
target_link_libraries(mechgraph PRIVATE commands)
add_custom_command(TARGET mechgraph POST_BUILD COMMAND mechgraph completion > ${CMAKE_CURRENT_BINARY_DIR}/completion)

install(TARGETS mechgraph)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/completion DESTINATION share/bash-completion/completions RENAME mechgraph)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(mechgraph ${sources})
target_include_directories(mechgraph PRIVATE .)
target_link_libraries(mechgraph PRIVATE features_studies features_queries features_importing features_training circuits_studies sweep slurm
                                        Boost::program_options)
install(TARGETS mechgraph)

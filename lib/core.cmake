# The layers that need only libtorch, fmt and nlohmann's JSON, and so make the core-only build.

mechgraph_layer(base PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS MECHGRAPH_VERSION="${PROJECT_VERSION}")
mechgraph_layer(engine/spec USES base)
mechgraph_layer(engine/codes USES base)
mechgraph_layer(engine/statistics USES base)
mechgraph_layer(engine/recipe USES engine_spec)
mechgraph_layer(engine/edge_graph USES base)
mechgraph_layer(engine/prompts USES base)
mechgraph_layer(engine/attribution_graph USES base)

mechgraph_layer(engine/compute USES engine_codes engine_spec PUBLIC libtorch OpenMP::OpenMP_CXX PRIVATE ${CMAKE_DL_LIBS})
# A square root that may set errno is not vectorised.
set_source_files_properties(engine/compute/row_updates.cpp engine/compute/int16_matrix.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno SKIP_PRECOMPILE_HEADERS ON)
if(TARGET DNNL::dnnl)
  target_link_libraries(engine_compute PRIVATE DNNL::dnnl)
  target_compile_definitions(engine_compute PRIVATE MECHGRAPH_HAS_ONEDNN)
else()
  # The CPU then runs libtorch's kernels too.
  set_source_files_properties(engine/compute/cpu_ops.cpp engine/compute/onednn.cpp engine/compute/screened_encoder.cpp
                              engine/compute/seven_bit_matrix.cpp engine/compute/tiled_encoder.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
mechgraph_layer(engine/probes COLD USES engine_compute engine_statistics)
mechgraph_layer(engine/layers USES engine_compute)
mechgraph_layer(engine/model USES engine_layers)
mechgraph_layer(engine/dictionary USES engine_recipe engine_model)
mechgraph_layer(engine/generation USES engine_dictionary)
mechgraph_layer(engine/edges USES engine_edge_graph engine_prompts engine_model)
mechgraph_layer(engine/edge_search USES engine_edges)
mechgraph_layer(engine/effects USES engine_dictionary engine_edges)
mechgraph_layer(engine/tracing USES engine_attribution_graph engine_effects)
mechgraph_layer(engine/self_check COLD USES engine_dictionary engine_edges)

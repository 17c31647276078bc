# The layers that need only libtorch, fmt and nlohmann's JSON, and so make the core-only build.

mechgraph_layer(base PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS MECHGRAPH_VERSION="${PROJECT_VERSION}")
mechgraph_layer(architecture USES base)
mechgraph_layer(features/codes USES base)
mechgraph_layer(features/recipe USES architecture)
mechgraph_layer(circuits/graph USES base)
mechgraph_layer(circuits/prompts USES base)

mechgraph_layer(compute USES architecture features_codes PUBLIC libtorch OpenMP::OpenMP_CXX PRIVATE DNNL::dnnl)
mechgraph_layer(model USES compute)
mechgraph_layer(features/dictionary USES features_recipe model)
mechgraph_layer(circuits/masked USES circuits_graph circuits_prompts model)
mechgraph_layer(circuits/methods USES circuits_masked)

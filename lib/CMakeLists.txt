# A layer uses only layers above it in this file. docs/development.md says what belongs in each.

mechgraph_layer(base PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE OpenSSL::Crypto utf8proc::utf8proc)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS MECHGRAPH_VERSION="${PROJECT_VERSION}")
mechgraph_layer(parallel USES base PUBLIC MPI::MPI_CXX)
mechgraph_layer(storage USES parallel PRIVATE HighFive::HighFive HDF5::HDF5 Threads::Threads)
mechgraph_layer(hub USES base PRIVATE CURL::libcurl)
mechgraph_layer(text USES parallel PRIVATE PCRE2::8BIT utf8proc::utf8proc)
target_compile_definitions(text PRIVATE PCRE2_CODE_UNIT_WIDTH=8)
file(GLOB mixed_templates CONFIGURE_DEPENDS text/templates/mixed/*.txt)
mechgraph_embed(text mixed_templates ${mixed_templates})
mechgraph_layer(model USES hub PUBLIC libtorch OpenMP::OpenMP_CXX PRIVATE DNNL::dnnl)
mechgraph_layer(similarity USES parallel PUBLIC Eigen3::Eigen OpenMP::OpenMP_CXX PRIVATE arpack)
# Eigen's own threads would make sums depend on their number.
target_compile_definitions(similarity PUBLIC EIGEN_DONT_PARALLELIZE)

mechgraph_layer(features/codes USES base)
mechgraph_layer(features/dictionary USES features_codes model)
mechgraph_layer(features/activations USES features_codes storage text)
mechgraph_layer(features/graphs USES features_activations PUBLIC OpenMP::OpenMP_CXX)
mechgraph_layer(features/kernels USES features_graphs similarity)
mechgraph_layer(features/pipeline USES features_dictionary features_kernels)
mechgraph_layer(features/training USES features_pipeline)

mechgraph_layer(report USES features_pipeline)
mechgraph_embed(report style ${CMAKE_CURRENT_SOURCE_DIR}/report/style.css)

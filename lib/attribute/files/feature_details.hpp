#pragma once

#include "features/queries/contexts.hpp"

namespace mechgraph {

inline constexpr const char* feature_details_format = "mechgraph.attribution-feature";

/// What circuit-tracer's viewer shows of a feature: its contexts, its logits and its histogram. The run has profiles.
/// Without `contexts`, which are the run's, there are no examples.
Json feature_details(const RunReader& run, std::optional<ContextDescriber>& contexts, const std::string& transcoder,
                     FeatureId feature);

}  // namespace mechgraph

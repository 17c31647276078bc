#pragma once

#include <optional>

#include "engine/attribution_graph/attribution_graph.hpp"

// With everything frozen, the prediction is exact. Otherwise it misses what the graph leaves out: attention patterns,
// errors and norms that change, and features that switch on.

namespace mechgraph {

/// Holds a feature at one position at a value, whether or not it is active there.
struct FeatureClamp {
  Index layer, position, feature;
  float value;
};

/// Clamps that are applied together. No two hold the same feature at the same position.
using Intervention = std::vector<FeatureClamp>;

/// Multiplies the activations of these features of a graph.
Intervention scaled_features(const AttributionGraph& graph, const std::vector<Index>& nodes, float factor);

/// What the graph says that its logits gain. With `is_direct`, the other features keep their values. Without, each
/// changes by what its edges bring it, but not to below 0. None if a clamped feature is not in the graph.
std::optional<std::vector<double>> predicted_change(const AttributionGraph& graph, const Intervention& intervention,
                                                    bool is_direct);

/// For each feature, what it adds to each logit along all of its paths, as if no feature could switch off.
std::vector<std::vector<double>> total_effects(const AttributionGraph& graph);

}  // namespace mechgraph

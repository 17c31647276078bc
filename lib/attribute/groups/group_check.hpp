#pragma once

#include "attribute/results/graph_results.hpp"
#include "base/ragged.hpp"
#include "engine/attribution_graph/attribution_graph.hpp"
#include "similarity/labels.hpp"

namespace mechgraph {

/// Whether members of one group move the logits alike more often than those of random groups with the same layers and
/// positions. Each feature has its group, and a row with what ablating it alone does to some logits.
/// None if no two features share a group.
/// A feature's change is that of the 100 likeliest logits. The random groups come from 199 shuffles.
std::optional<GroupCheck> check_groups(const std::vector<GraphNode>& features, const Labels& groups,
                                       const Ragged<float>& changes);

}  // namespace mechgraph

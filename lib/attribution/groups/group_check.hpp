#pragma once

#include "attribution/graph/attribution_graph.hpp"
#include "base/json.hpp"
#include "base/ragged.hpp"
#include "similarity/labels.hpp"

namespace mechgraph {

/// Whether members of one group move the logits alike more often than those of random groups with the same layers and
/// positions. Each feature has its group, and a row with what ablating it alone does to some logits.
/// Gives `features`, the `pairs` within groups, the shares that are `alike` and alike by `chance`, and a `p_value`.
/// Null if there is no such pair.
Json check_groups(const std::vector<GraphNode>& features, const Labels& groups, const Ragged<float>& changes);

/// The same over the pairs of several graphs, but without a p-value.
Json pooled_check(const std::vector<Json>& checks);

}  // namespace mechgraph

#pragma once

#include <functional>

#include "attribute/results/own_groups.hpp"
#include "engine/attribution_graph/pruning.hpp"
#include "similarity/feature_map.hpp"

namespace mechgraph {

/// Kept features of one position that fire on alike text, and have alike edges and effects; or that the user has
/// grouped.
struct Supernode {
  /// Node numbers, the most influential first.
  std::vector<Index> members;
  /// The magnitudes of the flows that leave it, in all and straight to a logit.
  double flow = 0;
  double direct_flow = 0;
  /// Empty unless the user has named it.
  std::string name;
};

/// What a feature's run knows of it.
struct FeatureTraits {
  std::int32_t family = unassigned;
  /// The feature's role map. May be empty.
  std::vector<MapEntry> roles;
};

using TraitsOf = std::function<FeatureTraits(const GraphNode&)>;

/// At most `count` supernodes, by falling flow. A feature that fits none stays outside. docs/methods.md has the method.
std::vector<Supernode> find_supernodes(const AttributionGraph& graph, const std::vector<double>& influence,
                                       const PrunedGraph& pruned, const TraitsOf& traits_of, Index count);

/// The user's groups in their order, each with those of its features that pruning has kept. One without any is left
/// out.
std::vector<Supernode> own_supernodes(const AttributionGraph& graph, const std::vector<double>& influence,
                                      const PrunedGraph& pruned, const OwnGroups& own);

/// Of the two parts that `find_supernodes` would join last to make a group of these members, the one without the first.
std::vector<Index> lesser_part(const AttributionGraph& graph, const std::vector<double>& influence,
                               const PrunedGraph& pruned, const TraitsOf& traits_of, const std::vector<Index>& members);

/// For each node of the graph, the number of its supernode.
Labels supernode_labels(const AttributionGraph& graph, const std::vector<Supernode>& supernodes);

/// The feature nodes that pruning kept, the most influential first.
std::vector<Index> kept_features(const AttributionGraph& graph, const std::vector<double>& influence,
                                 const PrunedGraph& pruned);

}  // namespace mechgraph

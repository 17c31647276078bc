#pragma once

#include <functional>

#include "attribute/results/own_groups.hpp"
#include "engine/attribution_graph/pruning.hpp"
#include "similarity/feature_map.hpp"

// A feature's vector has five parts, and is then scaled to length 1: its role map (length 1), the signed flows of its
// 64 largest edges in (1) and out (1), what it adds to each logit along all paths less 0.8 times the mean of those (2),
// and an entry for its family (0.5). These lengths were chosen on six prompts that are not in examples/prompts.txt.
//
// The features of each position are merged by Ward's rule, weighted by their influence. Over all positions the cheapest
// merges are made until the wanted number is left, so an influential position gets many groups and an idle one none.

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

/// At most `count` supernodes, by falling flow. A feature that fits none stays outside.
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

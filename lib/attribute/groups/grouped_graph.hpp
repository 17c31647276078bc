#pragma once

#include "attribute/groups/supernodes.hpp"
#include "attribute/results/graph_results.hpp"
#include "dictionary_set/names/feature_names.hpp"

namespace mechgraph {

/// A graph as people read it: pruned, and with its features in supernodes.
struct GroupedGraph {
  /// With the user's `own` groups, none is made automatically.
  GroupedGraph(AttributionGraph whole, PruningThresholds thresholds, const TraitsOf& traits_of, Index groups,
               const std::optional<OwnGroups>& own = {});

  AttributionGraph graph;
  std::vector<double> influence;
  PrunedGraph pruned;
  std::vector<Supernode> supernodes;
  /// For each node, the number of its supernode.
  Labels labels;
};

/// Tells a logit node from the others: its token's id, or both ids of a difference.
std::string logit_id(const GraphNode& node);

// `names` has the transcoder of layer L as its dictionary number L.

FeatureTraits traits_in_run(const FeatureNames& names, const GraphNode& node);

/// Fills in all that needs no model. `promoted` starts with a list for each
/// supernode, of the tokens whose logits it raises most.
DescribedGraph describe_graph(const GroupedGraph& grouped, const std::vector<std::vector<TokenId>>& promoted,
                              FeatureNames& names, const Vocabulary& vocabulary);

}  // namespace mechgraph

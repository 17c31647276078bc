#pragma once

#include "attribution/groups/supernodes.hpp"
#include "attribution/results/feature_names.hpp"

namespace mechgraph {

/// A graph as people read it: pruned, and with its features in supernodes.
struct GroupedGraph {
  GroupedGraph(AttributionGraph whole, PruningThresholds thresholds, const TraitsOf& traits_of, Index groups);

  AttributionGraph graph;
  std::vector<double> influence;
  PrunedGraph pruned;
  std::vector<Supernode> supernodes;
  /// For each node.
  Labels labels;
};

// Among the names, a layer's transcoder is the dictionary of that number.

FeatureTraits traits_in_run(const FeatureNames& names, const GraphNode& node);

/// All of SLUG.groups.json that needs no model, as docs/files.md describes it. `promoted` starts with a list for each
/// supernode, of the tokens whose logits it raises most.
Json describe_graph(const GroupedGraph& grouped, const std::vector<std::vector<TokenId>>& promoted, FeatureNames& names,
                    const Vocabulary& vocabulary);

}  // namespace mechgraph

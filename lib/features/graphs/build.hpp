#pragma once

#include <vector>

#include "features/graphs/excerpts.hpp"
#include "features/graphs/selection.hpp"

namespace mechgraph {

struct BuiltGraphs {
  /// Those rows of `mine`, with only their edges.
  std::vector<FeatureGraph> edges_of(Range rows) const;

  /// The selected features of this rank's block of the dictionary, by rising id. Their edges would take more room than
  /// all else, so only their number is kept, and they are found again as they are written.
  std::vector<FeatureGraph> mine;
  std::vector<Index> edge_counts;
  /// For every feature of the dictionary. Replicated.
  std::vector<Verdict> verdicts;
  Excerpts excerpts;
  GraphSettings settings;
  Index vocabulary_size;
};

/// Gives graphs that have their events, whose surroundings are in `excerpts`, their nodes, edges and roles.
void fill_graphs(std::span<FeatureGraph> graphs, const Excerpts& excerpts, const Activations& activations,
                 const GraphSettings& settings);

/// Collective. Refuses settings under which no feature is eligible. Before it builds a graph, `approve` may refuse the
/// number of selected features.
BuiltGraphs build_graphs(const Communicator& comm, const Activations& activations, const SelectSettings& select,
                         const GraphSettings& settings, const std::function<void(Index)>& approve = {});

}  // namespace mechgraph

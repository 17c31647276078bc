#pragma once

#include <vector>

#include "features/graphs/excerpts.hpp"
#include "features/graphs/selection.hpp"

namespace mechgraph {

struct BuiltGraphs {
  /// The graphs at `rows` of `mine`, with only their edges.
  std::vector<FeatureGraph> edges_of(Range rows) const;

  /// The selected features of this rank's block of the dictionary, by rising id. Their edges would take more room than
  /// all else, so only their number is kept, and they are found again as they are written.
  std::vector<FeatureGraph> mine;
  std::vector<Index> edge_counts;
  /// A verdict for every feature of the dictionary, the same on every rank.
  std::vector<Verdict> verdicts;
  Excerpts excerpts;
  GraphSettings settings;
  Index vocabulary_size;
};

/// Adds nodes, edges and roles to graphs that have only their events. `excerpts` has the text around those events.
void fill_graphs(std::span<FeatureGraph> graphs, const Excerpts& excerpts, const Activations& activations,
                 const GraphSettings& settings);

/// Collective. Refuses settings under which no feature is eligible. Before it builds a graph, `approve` may refuse the
/// number of selected features.
BuiltGraphs build_graphs(const Communicator& comm, const Activations& activations, const SelectSettings& select,
                         const GraphSettings& settings, const std::function<void(Index)>& approve = {});

}  // namespace mechgraph

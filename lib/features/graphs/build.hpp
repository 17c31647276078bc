#pragma once

#include <vector>

#include "features/graphs/excerpts.hpp"
#include "features/graphs/selection.hpp"

namespace mechgraph {

struct BuiltGraphs {
  /// The selected features of this rank's block of the dictionary, by rising id.
  std::vector<FeatureGraph> mine;
  /// For every feature of the dictionary. Replicated.
  std::vector<Verdict> verdicts;
};

/// Gives graphs that have their events, whose surroundings are in `excerpts`, their nodes, edges and roles.
void fill_graphs(std::vector<FeatureGraph>& graphs, const Excerpts& excerpts, const Activations& activations,
                 const GraphSettings& settings);

/// Collective. Refuses settings under which no feature is eligible.
BuiltGraphs build_graphs(const Communicator& comm, const Activations& activations, const SelectSettings& select,
                         const GraphSettings& settings);

}  // namespace mechgraph

#pragma once

#include <vector>

#include "features/activations/activations.hpp"
#include "features/graphs/graph.hpp"
#include "features/graphs/selection.hpp"

namespace mechgraph {

struct BuiltGraphs {
  /// The selected features of this rank's block of the dictionary, by rising id.
  std::vector<FeatureGraph> mine;
  /// For every feature of the dictionary. Replicated.
  std::vector<Verdict> verdicts;
};

/// Collective. Refuses settings under which no feature is eligible.
BuiltGraphs build_graphs(const Communicator& comm, const Activations& activations, const SelectSettings& select,
                         const GraphSettings& settings);

}  // namespace mechgraph

#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "features/graphs/graph_file.hpp"
#include "similarity/labels.hpp"
#include "similarity/neighbors.hpp"

namespace mechgraph {

struct FamilySettings {
  std::optional<double> resolution;
  Index resamples = 20;

  Options options();
};

/// Groups of similar features, for those who do not know how many to ask for. They are numbered by size.
struct Families {
  /// By feature.
  Labels labels;
  /// By family.
  std::vector<std::string> names;
  /// By family and by feature, from 0 to 1. Both are empty unless the families are a consensus.
  std::vector<double> stability;
  std::vector<double> membership;

  Index size() const { return group_count(labels); }
  /// `family`, `name`, `size` and `stability`.
  Json describe(Index family) const;
};

/// The communities of a map's neighbour graph. They have no names yet.
Families plain_families(const NeighborLists& neighbors, const FamilySettings& settings, Index seed);

/// Collective. The consensus of the communities of role graphs that are rebuilt from resampled documents. `mine` is
/// this rank's share of the graphs, in order, of which only the events are read. Every rank gets the result, which has
/// no names yet.
Families consensus_families(const Communicator& comm, const Activations& activations,
                            const std::vector<FeatureGraph>& mine, const GraphSettings& graphs,
                            const FamilySettings& settings, Index seed);

}  // namespace mechgraph

#pragma once

#include "features/activations/activations.hpp"
#include "features/activations/contexts.hpp"
#include "features/graphs/graph.hpp"

namespace mechgraph {

/// Counts from 0 up to a power of two, which doubles when a value passes it. So it needs no first pass, and does not
/// depend on the order of the values.
struct Histogram {
  void add(float value);

  double bin_width = 0x1p-60;
  std::array<Index, 32> counts{};
};

/// What only the activations tell of a feature.
struct Profile {
  struct PlacedContext : Context {
    Index position;  ///< of its centre
  };

  /// The strongest first. A window that occurs again is taken once.
  std::vector<PlacedContext> contexts;
  Histogram histogram;
};

/// Collective. Two passes over the corpus, one of them over the tokens alone. `mine` has ids and events; the ranks' ids
/// rise in rank order.
std::vector<Profile> profile_features(const Communicator& comm, const Activations& activations,
                                      const std::vector<FeatureGraph>& mine, Index radius, Index contexts);

}  // namespace mechgraph

#pragma once

#include <span>
#include <vector>

#include "features/activations/activations.hpp"
#include "features/graphs/position_set.hpp"

namespace mechgraph {

/// The tokens around an event, clipped to its document.
struct Window {
  std::span<const TokenId> tokens;
  Index center;  ///< the event's index in `tokens`
  Index document;
};

/// The stretches of the corpus that lie near this rank's events. That is never more than the corpus, nor more than the
/// windows together.
class Excerpts {
 public:
  /// Collective: a pass over the tokens.
  Excerpts(const Communicator& comm, const Activations& activations, const PositionSet& positions, Index radius);
  Excerpts(const Communicator& comm, const Activations& activations, const std::vector<FeatureGraph>& graphs,
           Index radius)
      : Excerpts(comm, activations, PositionSet(graphs), radius) {}

  /// `position` must be an event's, and `radius` at most the one that the excerpts were read with.
  Window window(Index position, Index radius) const;
  std::vector<Window> windows(const FeatureGraph& graph, Index radius) const;

 private:
  void start_run(Index position, Index document);

  /// A run is consecutive positions of one document.
  Ragged<TokenId> runs_;
  std::vector<Index> run_starts_;
  std::vector<Index> run_documents_;
};

}  // namespace mechgraph

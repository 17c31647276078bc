#pragma once

#include "features/codes/codes.hpp"
#include "features/codes/spliced_loss.hpp"
#include "parallel/communicator.hpp"

namespace mechgraph {

/// What a dictionary's codes on a text add up to. It does not grow with the text.
struct CodeTally {
  explicit CodeTally(Index d_sae) : firings(d_sae) {}

  void add(const Encoded& encoded);
  /// Collective. `tokens`, `outlier_tokens`, `l0`, `dead_latents` and `explained_variance`, over all ranks' text.
  Json scores(const Communicator& comm) const;

  std::vector<Index> firings;
  Index tokens = 0;
  Reconstruction reconstruction;
};

/// Collective. As `SplicedLoss::to_json`, over all ranks' text.
Json score_loss(const Communicator& comm, SplicedLoss loss);

}  // namespace mechgraph

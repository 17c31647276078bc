#pragma once

#include "engine/codes/codes.hpp"
#include "engine/codes/dictionary_scores.hpp"
#include "job/ranks/communicator.hpp"

namespace mechgraph {

/// What a dictionary's codes on a text add up to. It does not grow with the text.
struct CodeTally {
  explicit CodeTally(Index d_sae) : firings(d_sae) {}

  void add(const Encoded& encoded);
  /// Collective. The scores over all ranks' text.
  CodeScores scores(const Communicator& comm) const;

  std::vector<Index> firings;
  Index tokens = 0;
  Reconstruction reconstruction;
};

/// Collective. Sums the ranks' losses, and gives their scores.
SplicedScores score_loss(const Communicator& comm, SplicedLoss loss);

}  // namespace mechgraph

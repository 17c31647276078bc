#pragma once

#include "features/motifs/fitter.hpp"
#include "similarity/labels.hpp"

namespace mechgraph {

/// What gets motifs: single features, or groups of them. A target's activation is the sum of its members' positive
/// activations, each times its scale.
struct MotifTargets {
  struct Membership {
    std::int32_t target;
    float scale;
  };

  /// For each feature id, the targets that it is a member of.
  Ragged<Membership> of_feature;
  /// For each target, an upper bound on the number of tokens on which it is active.
  std::vector<Index> counts;
};

/// Collective. The motifs of this rank's block of the targets, which do not depend on the ranks. It passes over the
/// activations once, or as often as it takes to hold at most about `most_hits` of them at a time.
std::vector<ScoredMotif> fit_motifs(const Communicator& comm, const Activations& activations, const MotifText& text,
                                    const MotifTargets& targets, const MotifSettings& settings,
                                    std::optional<Index> most_hits = {});

}  // namespace mechgraph

#pragma once

#include "features/motifs/search.hpp"
#include "features/motifs/trial.hpp"

namespace mechgraph {

/// A found motif, cut to size with the help of text that the search has not seen.
struct PrunedMotif {
  /// `choice` is the trial of `found` on `Part::choose`.
  PrunedMotif(FoundMotif found, const MotifTrial& choice, Index most_items);

  Rules whole;
  /// The motif's shortest useful form: a few of its items, with weights of their own.
  Rules brief;
  /// The value from which on a prediction of `whole`, taken as yes or no, correlates best with the activations.
  float cutoff;
};

}  // namespace mechgraph

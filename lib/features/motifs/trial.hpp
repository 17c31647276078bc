#pragma once

#include "features/motifs/matcher.hpp"
#include "features/motifs/motif_text.hpp"

namespace mechgraph {

/// A motif's items on every token of some held-out text.
struct MotifTrial {
  MotifTrial(const MotifText& text, const PartHits& evidence, const Rules& rules, MotifMatcher& matcher);

  /// Pearson's correlation of the activations with the predictions of `rules`: the trial's own, or others that have
  /// their first items. It is 0 for predictions that do not vary, and NaN for activations that do not.
  double correlation(const Rules& rules) const;

  std::vector<Stratum> strata;
  /// For each hit, its place in `strata`.
  std::vector<std::int32_t> stratum_of;
  double tokens = 0, sum = 0, squares = 0;
};

}  // namespace mechgraph

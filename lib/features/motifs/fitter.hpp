#pragma once

#include "features/motifs/matcher.hpp"
#include "features/motifs/sample.hpp"
#include "features/motifs/settings.hpp"

// The search goes a third past `motif.items`. The items that are worth least, on its own text and on the part that
// chooses together, are then dropped. A motif holds if its score reaches `motif.min-score`, its name's score two thirds
// of that, and it beats chance by a Poisson test. A frequent feature reads only a sample of each part, with about
// 2,000, 600 and 1,400 of its activations, or eight times as many tokens if that is more.

namespace mechgraph {

/// Fits, chooses and scores one motif after another. Each thread needs its own.
class MotifFitter {
 public:
  /// The text must outlive it.
  MotifFitter(const MotifText& text, const MotifSettings& settings)
      : text_(&text), settings_(settings), sampler_(text), matcher_(text.lexicon()) {}

  /// `evidence` is indexed by `Part`.
  ScoredMotif fit(const std::array<PartHits, part_count>& evidence);

 private:
  const MotifText* text_;
  MotifSettings settings_;
  Sampler sampler_;
  MotifMatcher matcher_;
};

}  // namespace mechgraph

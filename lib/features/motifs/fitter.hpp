#pragma once

#include "features/motifs/matcher.hpp"
#include "features/motifs/sample.hpp"
#include "features/motifs/settings.hpp"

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

#pragma once

#include "features/results/catalog.hpp"
#include "job/document/document.hpp"

// A user's name or a description gives a match of 1. In a motif, the match is its score, divided by 1.5 for its second
// item, by 2 for its third, and so on. It is halved for a token within a class of alike tokens, and for an item before
// the token itself.

namespace mechgraph {

struct MeantFeature : FeatureSketch {
  /// From 0 to 1: how much of the feature the words are about, times how well that is known to explain it.
  double score = 0;
  /// Where the words were found: "name", "description" or "motif".
  std::string found_in;
  Nullable<std::string> motif;
  float motif_score = NAN;
};
MECHGRAPH_JSON_DERIVED(MeantFeature, FeatureSketch, score, found_in, motif, motif_score)

struct MeaningSearch {
  Index matches = 0;
  std::vector<MeantFeature> features;
};
MECHGRAPH_JSON(MeaningSearch, matches, features)

/// The `count` best of the features that have all words of `query`, in any letter case, in their name, in a description
/// or among the items that raise their motif. It reads no activations, and needs no MPI.
MeaningSearch search_meanings(Catalog& catalog, const std::string& query, Index count);
Document document_of(const MeaningSearch& answer);

}  // namespace mechgraph

#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "job/ranks/communicator.hpp"
#include "similarity/feature_map.hpp"

namespace mechgraph {

/// An item's partner in another list.
struct BestMatch {
  std::int32_t item = -1;  ///< the lower one on a tie; -1 if none is similar at all
  float similarity = 0;
  /// How often the best of as many decoys is as similar, with the true list counted as one sample.
  double p_value = 1;
};

struct NullModel {
  Index samples = 99;
  Index seed = 42;
};

/// Collective. For each of `items`, its best match among `candidates`: the one of highest cosine, less half the
/// candidate's highest cosine with any of the items. Without that discount a few broad candidates draw most items
/// (hubness; Conneau et al. 2018). Two that are each other's most similar stay matched.
///
/// A key's bits above the 32nd name a facet of the vector. A decoy takes each facet from another candidate, drawn at
/// random, so that decoys have all the candidates' facets and none of their combinations.
std::vector<BestMatch> best_matches(const Communicator& comm, const FeatureMap& items, const FeatureMap& candidates,
                                    const NullModel& null);

/// Collective. The best matches of `a` among `b`, and the reverse. Past `most_exact_pairs` the matches come from a
/// search for neighbours, and the p-values are estimated.
std::array<std::vector<BestMatch>, 2> match_both_ways(const Communicator& comm, const FeatureMap& a,
                                                      const FeatureMap& b, const NullModel& null,
                                                      double most_exact_pairs = 0x1p26);

enum class Relation {
  mutual,   ///< each is the other's best match
  split,    ///< several candidates choose this item, and together they resemble it more than any one does
  one_way,  ///< its best match prefers another item
  none,     ///< its best match is no better than a decoy
};
inline constexpr std::array<std::string_view, 4> relation_names{"mutual", "split", "one-way", "none"};

struct Correspondence {
  BestMatch best;
  /// Whether the best match chooses this item too, however weakly.
  bool mutual = false;
  Relation relation = Relation::none;
  /// For a split, the candidates that choose this item, by falling similarity.
  std::vector<std::int32_t> parts;
};

/// `forward` and `backward` are the best matches of `items` among `candidates`, and the reverse. One counts if its
/// p-value is at most `significance`.
std::vector<Correspondence> correspondences(const FeatureMap& items, const FeatureMap& candidates,
                                            const std::vector<BestMatch>& forward,
                                            const std::vector<BestMatch>& backward, double significance);

}  // namespace mechgraph

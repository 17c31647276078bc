#pragma once

#include <cmath>

#include "base/random.hpp"
#include "similarity/feature_map.hpp"

namespace mechgraph {

/// Three facets. Each has keys near a place of its own on a ring, so that the rows form a continuum and no clusters.
inline std::vector<MapEntry> drawn_row(Index number, Index noise_seed = 0) {
  constexpr Index ring = 200;
  Random random(number, "row");
  Random noise(noise_seed, "noise", number);
  std::vector<MapEntry> row;
  for (std::int64_t facet = 0; facet < 3; ++facet) {
    const Index place = random.below(ring);
    for (int i = 0; i < 8; ++i)
      row.push_back({(facet << 32) + (place + ring + std::lround(8 * random.normal())) % ring, 0.2 + noise.uniform()});
  }
  merge_keys(row);
  return row;
}

inline FeatureMap drawn_map(Range numbers, Index noise_seed = 0) {
  FeatureMap map;
  for (Index number = numbers.begin; number < numbers.end; ++number) map.push_back(drawn_row(number, noise_seed));
  return map;
}

}  // namespace mechgraph

#include "job/ranks/partition.hpp"

#include <numeric>

namespace mechgraph {

Range weighted_range(std::span<const Index> weights, int rank, int ranks) {
  const Index total = std::accumulate(weights.begin(), weights.end(), Index{0});
  Range range;
  Index before = 0;
  for (const Index weight : weights) {
    // An item goes to the rank whose share holds its midpoint.
    const Index owner = std::min<Index>((2 * before + weight) * ranks / std::max<Index>(2 * total, 1), ranks - 1);
    if (owner < rank) ++range.begin;
    if (owner <= rank) ++range.end;
    before += weight;
  }
  return range;
}

}  // namespace mechgraph

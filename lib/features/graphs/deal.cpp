#include "features/graphs/deal.hpp"

#include <bit>
#include <numeric>

namespace mechgraph {

void group_by_features(const std::vector<std::vector<PlacedActivation>>& parcels, Index d_sae,
                       Ragged<PlacedActivation>& groups) {
  // No more rows than the cache can take writes to.
  constexpr Index most_groups = 4096;
  const int shift = std::max<int>(std::bit_width<std::uint64_t>((d_sae - 1) / most_groups), 3);
  groups.offsets.assign(((d_sae - 1) >> shift) + 2, 0);
  for (const std::vector<PlacedActivation>& parcel : parcels) {
    for (const PlacedActivation& each : parcel) ++groups.offsets[(each.activation.feature >> shift) + 1];
  }
  std::partial_sum(groups.offsets.begin(), groups.offsets.end(), groups.offsets.begin());
  groups.values.resize(groups.offsets.back());
  std::vector<Index> next = groups.offsets;
  for (const std::vector<PlacedActivation>& parcel : parcels) {
    for (const PlacedActivation& each : parcel) groups.values[next[each.activation.feature >> shift]++] = each;
  }
}

}  // namespace mechgraph

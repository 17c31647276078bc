#include "features/graphs/position_set.hpp"

#include <algorithm>
#include <bit>

namespace mechgraph {

void PositionSet::add_events(const std::vector<FeatureGraph>& graphs) {
  for (const FeatureGraph& graph : graphs) {
    for (const Event& event : graph.events) add(event.position);
  }
}

std::vector<Index> PositionSet::rising() const {
  std::vector<std::pair<Index, std::uint64_t>> words(bits_.begin(), bits_.end());
  std::ranges::sort(words);
  std::vector<Index> positions;
  for (auto [word, bits] : words) {
    for (; bits != 0; bits &= bits - 1) positions.push_back(64 * word + std::countr_zero(bits));
  }
  return positions;
}

}  // namespace mechgraph

#include "similarity/facets.hpp"

namespace mechgraph {

std::int64_t facet_count(const FeatureMap& map) {
  std::int64_t last = 0;
  for (const MapEntry& entry : map.values) last = std::max(last, facet_of(entry));
  return last + 1;
}

FeatureMap facet_map(const FeatureMap& map, std::span<const Index> rows, std::int64_t facet) {
  FeatureMap part;
  for (const Index row : rows) {
    const double length = length_of(map[row]);
    for (const MapEntry& entry : map[row]) {
      if (facet_of(entry) == facet && length > 0) part.values.push_back({entry.key, entry.value / length});
    }
    part.end_row();
  }
  return part;
}

}  // namespace mechgraph

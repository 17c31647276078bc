#pragma once

#include "similarity/feature_map.hpp"

namespace mechgraph {

/// A key's bits above the 32nd name a facet of the vector, such as a role.
inline std::int64_t facet_of(const MapEntry& entry) {
  return entry.key >> 32;
}

std::int64_t facet_count(const FeatureMap& map);

/// One facet of each of `rows`, as its part of the row's unit vector.
FeatureMap facet_map(const FeatureMap& map, std::span<const Index> rows, std::int64_t facet);

}  // namespace mechgraph

#include "similarity/feature_map.hpp"

#include <cmath>

namespace mechgraph {

void scale_to_length(std::span<MapEntry> vector, double length) {
  double squared = 0;
  for (const MapEntry& entry : vector) squared += entry.value * entry.value;
  if (squared == 0) return;
  const double factor = length / std::sqrt(squared);
  for (MapEntry& entry : vector) entry.value *= factor;
}

}  // namespace mechgraph

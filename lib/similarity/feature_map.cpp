#include "similarity/feature_map.hpp"

#include <cmath>
#include <unordered_map>

namespace mechgraph {

double length_of(std::span<const MapEntry> vector) {
  double squared = 0;
  for (const MapEntry& entry : vector) squared += entry.value * entry.value;
  return std::sqrt(squared);
}

void scale_to_length(std::span<MapEntry> vector, double length) {
  const double present = length_of(vector);
  if (present == 0) return;
  for (MapEntry& entry : vector) entry.value *= length / present;
}

void merge_keys(std::vector<MapEntry>& entries) {
  std::ranges::stable_sort(entries, {}, &MapEntry::key);
  std::size_t kept = 0;
  for (const MapEntry& entry : entries) {
    if (kept > 0 && entries[kept - 1].key == entry.key) {
      entries[kept - 1].value += entry.value;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);
}

void keep_largest(std::vector<MapEntry>& entries, Index count) {
  const auto end = entries.begin() + std::min(count, std::ssize(entries));
  std::ranges::partial_sort(entries, end, {}, [](const MapEntry& entry) { return std::pair(-entry.value, entry.key); });
  entries.erase(end, entries.end());
}

double cosine(std::span<const MapEntry> a, std::span<const MapEntry> b) {
  std::unordered_map<std::int64_t, double> in_b;
  for (const MapEntry& entry : b) in_b[entry.key] = entry.value;
  double sum = 0;
  for (const MapEntry& entry : a) sum += entry.value * in_b[entry.key];
  return sum == 0 ? 0 : sum / (length_of(a) * length_of(b));
}

void sort_rows_by_key(FeatureMap& map) {
#pragma omp parallel for
  for (Index row = 0; row < map.rows(); ++row)
    std::ranges::sort(std::span(map.values).subspan(map.offsets[row], map.range(row).size()), {}, &MapEntry::key);
}

FeatureMap subset(const FeatureMap& map, const std::vector<Index>& rows) {
  FeatureMap chosen;
  for (const Index row : rows) chosen.push_back(map[row]);
  return chosen;
}

FeatureMap group_means(const FeatureMap& map, const Labels& groups) {
  FeatureMap means;
  for (const std::vector<Index>& members : members_of(groups)) {
    std::vector<MapEntry> sum;
    for (const Index row : members) {
      sum.insert(sum.end(), map[row].begin(), map[row].end());
      scale_to_length(std::span(sum).last(map[row].size()), 1.0 / std::ssize(members));
    }
    merge_keys(sum);
    means.push_back(sum);
  }
  return means;
}

}  // namespace mechgraph

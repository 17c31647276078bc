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

void sort_by_value(std::vector<MapEntry>& entries) {
  std::ranges::sort(entries, {}, [](const MapEntry& entry) { return std::pair(-entry.value, entry.key); });
}

std::vector<MapEntry> cosine_terms(std::span<const MapEntry> a, std::span<const MapEntry> b) {
  std::unordered_map<std::int64_t, double> in_b;
  for (const MapEntry& entry : b) in_b[entry.key] = entry.value;
  const double lengths = length_of(a) * length_of(b);
  std::vector<MapEntry> terms;
  for (const MapEntry& entry : a) {
    const auto other = in_b.find(entry.key);
    if (other != in_b.end() && lengths > 0) terms.push_back({entry.key, entry.value * other->second / lengths});
  }
  return terms;
}

double cosine(std::span<const MapEntry> a, std::span<const MapEntry> b) {
  double sum = 0;
  for (const MapEntry& term : cosine_terms(a, b)) sum += term.value;
  return sum;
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

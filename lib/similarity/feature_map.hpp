#pragma once

#include <cstdint>

#include "base/ragged.hpp"
#include "similarity/labels.hpp"

namespace mechgraph {

struct MapEntry {
  std::int64_t key;
  double value;

  bool operator==(const MapEntry&) const = default;
};

/// A sparse vector for each item, with distinct keys. A kernel is the normalised inner products of its rows.
using FeatureMap = Ragged<MapEntry>;

double length_of(std::span<const MapEntry> vector);
/// A zero vector stays as it is.
void scale_to_length(std::span<MapEntry> vector, double length);

/// Sorts by key, and adds up the entries that share one.
void merge_keys(std::vector<MapEntry>& entries);
/// Keeps the `count` largest entries, the largest first and the lower key on a tie.
void keep_largest(std::vector<MapEntry>& entries, Index count);

double cosine(std::span<const MapEntry> a, std::span<const MapEntry> b);

void sort_rows_by_key(FeatureMap& map);

FeatureMap subset(const FeatureMap& map, const std::vector<Index>& rows);
/// For each group, the mean of its rows as unit vectors.
FeatureMap group_means(const FeatureMap& map, const Labels& groups);

}  // namespace mechgraph

#pragma once

#include <cstdint>

#include "base/ragged.hpp"

namespace mechgraph {

struct MapEntry {
  std::int64_t key;
  double value;

  bool operator==(const MapEntry&) const = default;
};

/// A sparse vector for each item, with distinct keys. A kernel is the normalised inner products of its rows.
using FeatureMap = Ragged<MapEntry>;

/// Scales to length `length`. A zero vector stays as it is.
void scale_to_length(std::span<MapEntry> vector, double length);

}  // namespace mechgraph

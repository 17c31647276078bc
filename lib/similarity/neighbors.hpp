#pragma once

#include <cstdint>
#include <span>

#include "similarity/kernel.hpp"
#include "similarity/labels.hpp"

namespace mechgraph {

inline constexpr Index neighbor_count = 15;

struct Neighbor {
  std::int32_t item = -1;  ///< -1 pads a short list
  float similarity = 0;

  bool operator==(const Neighbor&) const = default;
};

/// Equally many for each item, most similar first.
struct NeighborLists {
  NeighborLists() = default;
  explicit NeighborLists(Index rows, Index per_item = neighbor_count) : count(per_item), values(rows * count) {}

  Index rows() const { return std::ssize(values) / count; }
  std::span<Neighbor> operator[](Index row) { return std::span(values).subspan(row * count, count); }
  std::span<const Neighbor> operator[](Index row) const { return std::span(values).subspan(row * count, count); }
  bool operator==(const NeighborLists&) const = default;

  Index count = neighbor_count;
  std::vector<Neighbor> values;
};

/// Keeps `best` the other items of highest positive similarity to `self`, the lower one first on a tie. `values` is the
/// next stretch of its row of the kernel, and starts at column `first`.
void update_nearest(std::span<const float> values, Index first, Index self, std::span<Neighbor> best);

/// Those of every item of a square kernel.
NeighborLists all_neighbors(const Kernel& kernel, Index count = neighbor_count);

/// Twins are items that the kernel cannot tell apart. Gives each the label of the first of its twins, and numbers the
/// groups by size.
Labels with_twins_together(Labels labels, const NeighborLists& neighbors);

}  // namespace mechgraph

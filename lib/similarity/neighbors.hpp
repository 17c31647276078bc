#pragma once

#include <cstdint>
#include <span>

#include "similarity/labels.hpp"

namespace mechgraph {

inline constexpr Index neighbor_count = 15;

struct Neighbor {
  std::int32_t item = -1;  ///< -1 pads a short list
  float similarity = 0;

  bool operator==(const Neighbor&) const = default;
};

/// The order of a list: the more similar first, and the lower item on a tie.
inline bool is_nearer(const Neighbor& a, const Neighbor& b) {
  return a.similarity != b.similarity ? a.similarity > b.similarity : a.item < b.item;
}

/// Inserts the neighbour into a sorted list and drops the last entry, unless that is nearer. Returns whether it did.
bool insert_nearer(const Neighbor& neighbor, std::span<Neighbor> list);

/// A list of `count` neighbours for each item, the most similar first.
struct NeighborLists {
  NeighborLists() = default;
  explicit NeighborLists(Index rows, Index per_item = neighbor_count);

  Index rows() const { return std::ssize(values) / count; }
  std::span<Neighbor> operator[](Index row) { return std::span(values).subspan(row * count, count); }
  std::span<const Neighbor> operator[](Index row) const { return std::span(values).subspan(row * count, count); }
  bool operator==(const NeighborLists&) const = default;

  /// The first `per_item` neighbours of each list, padded if need be.
  NeighborLists nearest(Index per_item) const;

  Index count = neighbor_count;
  std::vector<Neighbor> values;
};

/// Makes `best` the other items of highest positive similarity to `self`, whose row of the kernel is `values`.
void update_nearest(std::span<const float> values, Index self, std::span<Neighbor> best);

/// Twins are items that the kernel cannot tell apart. For each item, the first of its twins, or itself.
Labels first_twins(const NeighborLists& neighbors);
/// Gives each item the label of its first twin, and numbers the groups by size.
Labels with_twins_together(Labels labels, const Labels& twins);

}  // namespace mechgraph

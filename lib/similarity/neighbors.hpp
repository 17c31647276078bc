#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/types.hpp"

namespace mechgraph {

inline constexpr Index neighbor_count = 15;

struct Neighbor {
  std::int32_t item = -1;  ///< -1 pads a short list
  float similarity = 0;

  bool operator==(const Neighbor&) const = default;
};

using Neighbors = std::array<Neighbor, neighbor_count>;

/// From the kernel's row for `self`: the other items of highest positive similarity, the lower one first on a tie.
Neighbors nearest_neighbors(std::span<const float> row, Index self);

}  // namespace mechgraph

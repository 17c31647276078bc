#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// Items [0, count) in one run per rank, in rank order. Sizes differ by at most one.
struct BlockPartition {
  Index count = 0;
  int ranks = 1;

  Range range(int rank) const { return {ceil_div(count * rank, ranks), ceil_div(count * (rank + 1), ranks)}; }
  int owner(Index item) const { return static_cast<int>(item * ranks / count); }
};

/// Items [0, count) in blocks that are dealt to the ranks in turn. A cycle is one block for every rank.
struct BlockCyclicPartition {
  Index count = 0;
  Index block = 1;
  int ranks = 1;

  Index cycles() const { return ceil_div(count, block * ranks); }
  /// Empty for the last ranks of the last cycle.
  Range range(Index cycle, int rank) const {
    const Index begin = (cycle * ranks + rank) * block;
    return {std::min(begin, count), std::min(begin + block, count)};
  }
};

/// The run of items that falls to `rank`, when runs are in rank order and of nearly equal total weight.
Range weighted_range(std::span<const Index> weights, int rank, int ranks);

}  // namespace mechgraph

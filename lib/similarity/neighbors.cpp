#include "similarity/neighbors.hpp"

#include "base/simd.hpp"

namespace mechgraph {

namespace {

/// The first place from `from` on whose value exceeds the threshold, or the end. Few do, so many are tested at a time.
Index next_above(std::span<const float> values, Index from, float threshold) {
  return vectorized([=](auto /*lanes*/) mutable {
    constexpr Index stretch = 64;
    for (; from + stretch <= std::ssize(values); from += stretch) {
      int above = 0;
#pragma omp simd reduction(| : above)
      for (Index i = 0; i < stretch; ++i) above |= values[from + i] > threshold ? 1 : 0;
      if (above != 0) break;
    }
    while (from < std::ssize(values) && values[from] <= threshold) ++from;
    return from;
  });
}

}  // namespace

void update_nearest(std::span<const float> values, Index first, Index self, std::span<Neighbor> best) {
  for (Index i = 0; (i = next_above(values, i, best.back().similarity)) < std::ssize(values); ++i) {
    if (first + i == self) continue;
    std::size_t place = best.size() - 1;
    for (; place > 0 && best[place - 1].similarity < values[i]; --place) best[place] = best[place - 1];
    best[place] = {static_cast<std::int32_t>(first + i), values[i]};
  }
}

NeighborLists all_neighbors(const Kernel& kernel, Index count) {
  NeighborLists lists(kernel.rows(), count);
  kernel.visit_rows({0, kernel.rows()},
                    [&](Index row, std::span<const float> values) { update_nearest(values, 0, row, lists[row]); });
  return lists;
}

Labels with_twins_together(Labels labels, const NeighborLists& neighbors) {
  // Ties go to the lower item, so the nearest neighbour of a later twin is the first one.
  for (Index item = 0; item < neighbors.rows(); ++item) {
    const Neighbor& nearest = neighbors[item].front();
    if (nearest.item < item && nearest.similarity >= 1 - 1e-6F) labels[item] = labels[nearest.item];
  }
  return numbered_by_size(labels);
}

}  // namespace mechgraph

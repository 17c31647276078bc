#include "similarity/neighbors.hpp"

namespace mechgraph {

void find_nearest(std::span<const float> row, Index self, std::span<Neighbor> best) {
  std::ranges::fill(best, Neighbor());
  float weakest = 0;
  for (std::int32_t item = 0; item < std::ssize(row); ++item) {
    if (row[item] <= weakest || item == self) continue;
    std::size_t place = best.size() - 1;
    for (; place > 0 && best[place - 1].similarity < row[item]; --place) best[place] = best[place - 1];
    best[place] = {item, row[item]};
    weakest = best.back().similarity;
  }
}

NeighborLists all_neighbors(const Kernel& kernel, Index count) {
  NeighborLists lists(kernel.rows(), count);
  kernel.visit_rows({0, kernel.rows()},
                    [&](Index row, std::span<const float> values) { find_nearest(values, row, lists[row]); });
  return lists;
}

}  // namespace mechgraph

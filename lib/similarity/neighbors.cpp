#include "similarity/neighbors.hpp"

namespace mechgraph {

Neighbors nearest_neighbors(std::span<const float> row, Index self) {
  Neighbors best;
  for (std::int32_t item = 0; item < std::ssize(row); ++item) {
    if (row[item] <= best.back().similarity || item == self) continue;
    std::size_t place = best.size() - 1;
    for (; place > 0 && best[place - 1].similarity < row[item]; --place) best[place] = best[place - 1];
    best[place] = {item, row[item]};
  }
  return best;
}

}  // namespace mechgraph

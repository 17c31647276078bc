#pragma once

#include "similarity/labels.hpp"
#include "similarity/neighbors.hpp"
#include "similarity/points.hpp"

namespace mechgraph {

struct Disc {
  Eigen::RowVector2d center;
  double radius;
};

/// A drawing of a neighbour graph, in which each item has an area of 1 to itself.
struct Islands {
  /// [items, 2]
  Points points;
  /// A disc for each group. No two overlap.
  std::vector<Disc> discs;
};

/// Each group is a disc, as near as there is room to the groups that hold its members' neighbours. Within a disc, items
/// are arranged by the two smoothest functions on their own graph. No group may be empty.
Islands lay_out_islands(const NeighborLists& neighbors, const Labels& groups);

}  // namespace mechgraph

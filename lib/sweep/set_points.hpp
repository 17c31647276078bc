#pragma once

#include "sweep/grid.hpp"

namespace mechgraph {

/// A point of `run` that names a set of dictionaries, or of runs, becomes a point for each member. The options that
/// tell those apart then vary in all points.
std::vector<GridPoint> with_sets_expanded(const std::vector<GridPoint>& points);

}  // namespace mechgraph

#pragma once

#include <Eigen/Core>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// Joins the clusters that hold the items a and b.
struct WardMerge {
  Index a, b;
  /// What the merge adds to the weighted sum of squared distances from the clusters' means.
  double cost;
};

/// Ward's hierarchy of items with these inner products and positive weights: all of its merges, the cheapest first.
std::vector<WardMerge> ward_merges(Eigen::MatrixXd products, std::vector<double> weights);

}  // namespace mechgraph

#pragma once

#include <Eigen/Core>

namespace mechgraph {

/// A point in each row.
using Points = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace mechgraph

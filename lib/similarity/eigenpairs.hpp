#pragma once

#include <Eigen/Core>
#include <functional>

#include "base/types.hpp"

namespace mechgraph {

/// The product of a symmetric matrix with a vector.
using SymmetricProduct = std::function<Eigen::VectorXd(const Eigen::VectorXd&)>;

struct Eigenpairs {
  Eigen::VectorXd values;   ///< largest first
  Eigen::MatrixXd vectors;  ///< unit columns
};

/// The `count` largest of an n x n matrix that is not zero, or all n if there are fewer. Lanczos (ARPACK) from a fixed
/// start, or a dense solver where that is as cheap.
Eigenpairs leading_eigenpairs(const SymmetricProduct& product, Index n, Index count);

}  // namespace mechgraph

#pragma once

#include "base/types.hpp"
#include "similarity/product.hpp"

namespace mechgraph {

struct Eigenpairs {
  Eigen::VectorXd values;   ///< largest first
  Eigen::MatrixXd vectors;  ///< unit columns
};

/// The `count` largest eigenpairs of an n x n matrix that is not zero, or all n if there are fewer. Lanczos (ARPACK)
/// from a fixed start, or a dense solver where that is as cheap. ARPACK keeps state, so only one thread may be in here.
Eigenpairs leading_eigenpairs(const SymmetricProduct& product, Index n, Index count);

}  // namespace mechgraph

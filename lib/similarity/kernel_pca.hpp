#pragma once

#include "similarity/eigenpairs.hpp"
#include "similarity/points.hpp"

namespace mechgraph {

struct KernelPca {
  Points embedding;  ///< [N, dimensions]
  Eigen::VectorXd eigenvalues;
};

/// As scikit-learn's: the kernel is double-centred, coordinates are unit eigenvectors x sqrt(eigenvalue), and each
/// eigenvector's entry of largest magnitude is positive. Dimensions beyond the kernel's rank are 0. Items with equal
/// rows get exactly the same point.
KernelPca kernel_pca(const SymmetricProduct& kernel, Index n, Index dimensions);

}  // namespace mechgraph

#pragma once

#include <span>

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

/// For a matrix [n, n], which must outlive the function. Sums in fp64, to the same bits on any number of threads.
SymmetricProduct dense_product(std::span<const float> matrix);

}  // namespace mechgraph

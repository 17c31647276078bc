#pragma once

#include <Eigen/Core>
#include <functional>
#include <span>

namespace mechgraph {

/// The product of a symmetric matrix with a vector.
using SymmetricProduct = std::function<Eigen::VectorXd(const Eigen::VectorXd&)>;

/// In fp64. The order of the sum is fixed, whatever the alignment of the arrays.
double dot(std::span<const float> row, const Eigen::VectorXd& vector);

/// For a matrix [n, n], which must outlive the function. It has the same bits on any number of threads.
SymmetricProduct dense_product(std::span<const float> matrix);

}  // namespace mechgraph

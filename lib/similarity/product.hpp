#pragma once

#include <Eigen/Core>
#include <functional>
#include <span>

namespace mechgraph {

/// The product of a symmetric matrix with a vector.
using SymmetricProduct = std::function<Eigen::VectorXd(const Eigen::VectorXd&)>;

/// Sums in fp64, in an order that does not depend on the alignment of the arrays.
double dot(std::span<const float> row, const Eigen::VectorXd& vector);

/// The product with a matrix [n, n], which must outlive the function. It has the same bits on any number of threads.
SymmetricProduct dense_product(std::span<const float> matrix);

}  // namespace mechgraph

#include "similarity/kernel_pca.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// The order of the sum is fixed, whatever the alignment of the arrays.
MECHGRAPH_SIMD double dot(const float* row, const double* vector, Index n) {
  constexpr Index lanes = 16;
  std::array<double, lanes> sums{};
  Index i = 0;
  for (; i + lanes <= n; i += lanes) {
#pragma GCC unroll 16
    for (Index lane = 0; lane < lanes; ++lane) sums[lane] += row[i + lane] * vector[i + lane];
  }
  double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  for (; i < n; ++i) total += row[i] * vector[i];
  return total;
}

Eigen::VectorXd centered(const Eigen::VectorXd& vector) {
  return vector.array() - vector.mean();
}

}  // namespace

SymmetricProduct dense_product(std::span<const float> matrix) {
  return [matrix](const Eigen::VectorXd& vector) {
    const Index n = vector.size();
    Eigen::VectorXd product(n);
#pragma omp parallel for
    for (Index row = 0; row < n; ++row) product[row] = dot(&matrix[row * n], vector.data(), n);
    return product;
  };
}

KernelPca kernel_pca(const SymmetricProduct& kernel, Index n, Index dimensions) {
  const SymmetricProduct product = [&](const Eigen::VectorXd& vector) { return centered(kernel(centered(vector))); };
  KernelPca result{Points::Zero(n, dimensions), Eigen::VectorXd::Zero(dimensions)};
  // Rounding entries of at most 1 to fp32 makes eigenvalues up to this size.
  const double noise = 1e-7 * n;

  // ARPACK refuses a zero matrix, which is what equal items give.
  Random random(0, "probe");
  Eigen::VectorXd probe(n);
  for (double& value : probe) value = random.normal();
  if (product(probe).norm() < 1e-3 * noise) return result;

  const Eigenpairs pairs = leading_eigenpairs(product, n, dimensions);
  for (Index i = 0; i < pairs.values.size() && pairs.values[i] > noise; ++i) {
    // Equal to eigenvector x sqrt(eigenvalue), but computed from each item's row alone.
    const Eigen::VectorXd coordinates = product(pairs.vectors.col(i)) / std::sqrt(pairs.values[i]);
    Index largest = 0;
    coordinates.cwiseAbs().maxCoeff(&largest);
    result.embedding.col(i) = coordinates * (coordinates[largest] < 0 ? -1 : 1);
    result.eigenvalues[i] = pairs.values[i];
  }
  return result;
}

}  // namespace mechgraph

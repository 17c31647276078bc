#include "similarity/kernel_pca.hpp"

#include <cmath>

#include "base/random.hpp"

namespace mechgraph {
namespace {

Eigen::VectorXd centered(const Eigen::VectorXd& vector) {
  return vector.array() - vector.mean();
}

}  // namespace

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
    // The grid is far finer than the kernel, and joins points that only the rounding of a product has parted.
    result.embedding.col(i) = (coordinates * (coordinates[largest] < 0 ? -0x1p32 : 0x1p32)).array().round() * 0x1p-32;
    result.eigenvalues[i] = pairs.values[i];
  }
  return result;
}

}  // namespace mechgraph

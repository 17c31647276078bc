#include "similarity/product.hpp"

#include <array>
#include <numeric>

#include "base/simd.hpp"
#include "base/types.hpp"

namespace mechgraph {
namespace {

MECHGRAPH_SIMD double lane_dot(const float* row, const double* vector, Index n) {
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

}  // namespace

double dot(std::span<const float> row, const Eigen::VectorXd& vector) {
  return lane_dot(row.data(), vector.data(), vector.size());
}

SymmetricProduct dense_product(std::span<const float> matrix) {
  return [matrix](const Eigen::VectorXd& vector) {
    const Index n = vector.size();
    Eigen::VectorXd product(n);
#pragma omp parallel for
    for (Index row = 0; row < n; ++row) product[row] = dot(matrix.subspan(row * n, n), vector);
    return product;
  };
}

}  // namespace mechgraph

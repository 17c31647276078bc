#include "similarity/product.hpp"

#include <array>
#include <numeric>

#include "base/simd.hpp"
#include "base/types.hpp"

namespace mechgraph {
namespace {

double lane_dot(const float* row, const double* vector, Index n) {
  return vectorized([=](auto /*lanes*/) {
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
  });
}

/// The row's dot product, while it adds `weight` times the row to `sums`.
double dot_and_add(const float* row, const double* vector, Index n, double weight, double* sums) {
  return vectorized([=](auto /*lanes*/) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (Index i = 0; i < n; ++i) {
      total += row[i] * vector[i];
      sums[i] += weight * row[i];
    }
    return total;
  });
}

}  // namespace

double dot(std::span<const float> row, const Eigen::VectorXd& vector) {
  return lane_dot(row.data(), vector.data(), vector.size());
}

SymmetricProduct dense_product(std::span<const float> matrix) {
  return [matrix](const Eigen::VectorXd& vector) {
    const Index n = vector.size();
    // Memory is the limit, so only the lower triangle is read. The bands are fixed, whatever the threads.
    constexpr Index bands = 64;
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(n, bands);
#pragma omp parallel for schedule(dynamic)
    for (Index band = bands - 1; band >= 0; --band) {
      for (Index row = n * band / bands; row < n * (band + 1) / bands; ++row) {
        const float* values = &matrix[row * n];
        sums(row, band) =
            dot_and_add(values, vector.data(), row, vector[row], &sums(0, band)) + values[row] * vector[row];
      }
    }
    return Eigen::VectorXd(sums * Eigen::VectorXd::Ones(bands));
  };
}

}  // namespace mechgraph

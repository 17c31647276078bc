#include "engine/codes/codes.hpp"

#include <limits>
#include <numeric>

namespace mechgraph {

void Reconstruction::add(const Reconstruction& other) {
  tokens += other.tokens;
  squared_error += other.squared_error;
  squared_norm += other.squared_norm;
  sum.resize(std::max(sum.size(), other.sum.size()));
  for (std::size_t i = 0; i < other.sum.size(); ++i) sum[i] += other.sum[i];
}

double Reconstruction::explained_variance() const {
  const double variance = squared_norm - std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0) / tokens;
  // Below this share, the difference is the rounding of the fp32 sums.
  return variance > 1e-6 * squared_norm ? 1 - squared_error / variance : std::numeric_limits<double>::quiet_NaN();
}

std::vector<double> Reconstruction::flatten() const {
  std::vector<double> flat(3 + sum.size());
  flat[0] = tokens;
  flat[1] = squared_error;
  flat[2] = squared_norm;
  std::ranges::copy(sum, flat.begin() + 3);
  return flat;
}

Reconstruction Reconstruction::unflatten(std::span<const double> flat) {
  if (flat.size() < 3) return {};
  return {flat[0], flat[1], flat[2], {flat.begin() + 3, flat.end()}};
}

}  // namespace mechgraph

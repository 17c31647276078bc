#include "features/studies/statistics.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "io/table.hpp"

namespace mechgraph {

ValueSpread spread_of(const std::vector<double>& values) {
  const auto [least, most] = std::ranges::minmax(values);
  return {mean_of(values), std::sqrt(variance_of(values)), least, most};
}

Estimate estimate_of(double estimate, std::vector<double> resamples) {
  std::ranges::sort(resamples);
  const auto percentile = [&](double share) {
    const double place = share * (std::ssize(resamples) - 1);
    return std::lerp(resamples[static_cast<Index>(place)], resamples[static_cast<Index>(std::ceil(place))],
                     place - std::floor(place));
  };
  return {estimate, percentile(0.025), percentile(0.975)};
}

}  // namespace mechgraph

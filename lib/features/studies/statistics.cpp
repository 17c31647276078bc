#include "features/studies/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/table.hpp"

namespace mechgraph {

Json spread_of(const std::vector<double>& values) {
  if (values.empty()) return {};
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / std::ssize(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const auto [least, most] = std::ranges::minmax(values);
  return {{"mean", mean}, {"std", std::sqrt(squares / std::ssize(values))}, {"min", least}, {"max", most}};
}

std::string format_spread(const Json& spread, int decimals) {
  if (spread.is_null()) return figure(spread);
  return fmt::format("{} ± {}", figure(spread.at("mean"), decimals), figure(spread.at("std"), decimals));
}

Json interval_of(std::vector<double> values) {
  std::ranges::sort(values);
  const auto percentile = [&](double share) {
    const double place = share * (std::ssize(values) - 1);
    return std::lerp(values[static_cast<Index>(place)], values[static_cast<Index>(std::ceil(place))],
                     place - std::floor(place));
  };
  return {{"low", percentile(0.025)}, {"high", percentile(0.975)}};
}

std::string format_interval(const Json& interval) {
  return fmt::format("{} ({} to {})", figure(interval.at("estimate")), figure(interval.at("low")),
                     figure(interval.at("high")));
}

}  // namespace mechgraph

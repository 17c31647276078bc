#pragma once

#include <array>

#include "base/json.hpp"

namespace mechgraph {

/// The paper's ten seeds of k-means.
inline constexpr std::array<Index, 10> paper_seeds{42, 0, 7, 13, 21, 33, 47, 64, 99, 123};

/// `mean`, `std` (dividing by n), `min` and `max`. Null for no values.
Json spread_of(const std::vector<double>& values);
/// Such as "0.757 ± 0.002".
std::string format_spread(const Json& spread, int decimals = 3);

/// `low` and `high`: the percentiles 2.5 and 97.5, interpolated linearly.
Json interval_of(std::vector<double> values);
/// Such as "0.760 (0.741 to 0.779)", for an interval with an `estimate`.
std::string format_interval(const Json& interval);

}  // namespace mechgraph

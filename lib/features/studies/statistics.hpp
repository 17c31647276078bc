#pragma once

#include <array>

#include "features/studies/results/results.hpp"

namespace mechgraph {

/// The paper's ten seeds of k-means.
inline constexpr std::array<Index, 10> paper_seeds{42, 0, 7, 13, 21, 33, 47, 64, 99, 123};

/// `values` must not be empty.
ValueSpread spread_of(const std::vector<double>& values);

/// The percentiles are interpolated linearly.
Estimate estimate_of(double estimate, std::vector<double> resamples);

}  // namespace mechgraph

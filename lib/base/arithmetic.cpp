#include "base/arithmetic.hpp"

#include <cmath>
#include <numeric>

namespace mechgraph {

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / std::ssize(values);
}

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / std::ssize(values);
}

LogBinomials::LogBinomials(Index largest) : log_factorials_(largest + 1) {
  for (Index n = 2; n <= largest; ++n) log_factorials_[n] = log_factorials_[n - 1] + std::log(n);
}

}  // namespace mechgraph

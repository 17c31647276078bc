#pragma once

#include <span>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// NaN for no values.
double mean_of(std::span<const double> values);
/// The mean of the squared distances from the mean.
double variance_of(std::span<const double> values);

/// The logarithms of binomial coefficients, from a table of factorials.
class LogBinomials {
 public:
  explicit LogBinomials(Index largest);

  double operator()(Index all, Index chosen) const {
    return log_factorials_[all] - log_factorials_[chosen] - log_factorials_[all - chosen];
  }

 private:
  std::vector<double> log_factorials_;
};

}  // namespace mechgraph

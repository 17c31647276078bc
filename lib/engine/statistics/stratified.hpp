#pragma once

#include <span>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/types.hpp"

// Whether something is commoner on one of two sides, where only units of one stratum may be compared.

// For one stratum the test is Fisher's, and for pairs McNemar's. Below 0.1, its p-value was within 16% of the exact one
// in 2,000 random designs.

namespace mechgraph {

/// The units of one stratum on each side, and how many of them have the property.
struct FourfoldTable {
  Index size, size_against;
  Index hits, hits_against;
  /// The number of strata that have this very table. In a paired design, each pair is a stratum.
  Index repeats = 1;

  FourfoldTable swapped() const { return {size_against, size, hits_against, hits, repeats}; }
};

struct Association {
  /// Mantel and Haenszel's, with Sato's 95% interval. It may be 0 or infinite.
  double odds_ratio, low, high;
  /// The two-sided p-value, and the normal deviate that has it, which is positive where the first side has more.
  double p, z;
};

/// The conditional test of Cochran, Mantel and Haenszel. Its tails come from a saddlepoint of the exact distribution,
/// since the usual normal approximation is off by orders of magnitude for rare properties and unequal sides.
class StratifiedTest {
 public:
  explicit StratifiedTest(Index largest_stratum) : log_choose_(largest_stratum) {}

  /// All NaN if no stratum has units of both sides, some with the property and some without.
  Association operator()(std::vector<FourfoldTable> tables) const;

 private:
  /// The cumulant generating function of the first side's hits where the sides do not differ, and two derivatives.
  struct Cumulants {
    double value, mean, variance;
  };

  Cumulants cumulants(const FourfoldTable& table, double tilt) const;
  /// The normal deviate of the upper tail from `hits` on, which lies above the mean.
  double deviate(std::span<const FourfoldTable> tables, double hits, double tilt) const;

  LogBinomials log_choose_;
};

/// Benjamini and Hochberg's q-values: each is the least false discovery rate at which that test counts. A NaN is no
/// test, and stays NaN.
std::vector<double> q_values(const std::vector<double>& p_values);

}  // namespace mechgraph

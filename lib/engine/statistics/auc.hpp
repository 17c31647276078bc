#pragma once

#include <span>
#include <vector>

namespace mechgraph {

/// The area under the ROC curve: the chance that a positive scores above a negative, where a tie counts half.
struct Auc {
  /// NaN without both classes.
  static Auc of(std::span<const double> scores, const std::vector<bool>& is_positive);

  double value;
  /// DeLong's standard error.
  double error;
};

}  // namespace mechgraph

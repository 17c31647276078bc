#include "engine/statistics/auc.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace mechgraph {

Auc Auc::of(std::span<const double> scores, const std::vector<bool>& is_positive) {
  std::array<std::vector<double>, 2> by_class;
  for (std::size_t i = 0; i < scores.size(); ++i) by_class[is_positive[i] ? 1 : 0].push_back(scores[i]);
  for (std::vector<double>& own : by_class) std::ranges::sort(own);
  double value = NAN;
  double variance = 0;
  // The positives come last, and their mean is the AUC.
  for (const int own : {0, 1}) {
    const std::vector<double>& others = by_class[1 - own];
    // How many of the others each beats. These sums are exact, so that equal AUCs compare equal.
    double sum = 0;
    double squares = 0;
    for (const double score : by_class[own]) {
      const auto tied = std::ranges::equal_range(others, score);
      const double beaten = static_cast<double>(tied.begin() - others.begin()) + 0.5 * std::ssize(tied);
      sum += beaten;
      squares += beaten * beaten;
    }
    const auto count = static_cast<double>(by_class[own].size());
    const auto against = static_cast<double>(others.size());
    value = sum / (count * against);
    variance += std::max(squares - sum * sum / count, 0.0) / ((count - 1) * count * against * against);
  }
  return {value, std::sqrt(variance)};
}

}  // namespace mechgraph

#include "engine/codes/spliced_loss.hpp"

namespace mechgraph {

SplicedScores SplicedLoss::scores() const {
  const auto ratio = [](double part, double whole) {
    return whole > 0 ? part / whole : std::numeric_limits<double>::quiet_NaN();
  };
  return {.tokens = static_cast<Index>(sums[tokens]),
          .clean_loss = ratio(sums[clean_loss], sums[predictions]),
          .spliced_loss = ratio(sums[spliced_loss], sums[predictions]),
          .ablated_loss = ratio(sums[ablated_loss], sums[predictions]),
          .loss_recovered = ratio(sums[ablated_loss] - sums[spliced_loss], sums[ablated_loss] - sums[clean_loss]),
          .spliced_kl = ratio(sums[spliced_kl], sums[tokens]),
          .ablated_kl = ratio(sums[ablated_kl], sums[tokens]),
          .kl_recovered = ratio(sums[ablated_kl] - sums[spliced_kl], sums[ablated_kl])};
}

}  // namespace mechgraph

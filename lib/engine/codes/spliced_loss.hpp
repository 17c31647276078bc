#pragma once

#include <array>

#include "base/typed_json.hpp"

namespace mechgraph {

/// The means of a `SplicedLoss` in nats, and the shares that the dictionary recovers. A share is NaN if zeros do no
/// harm.
struct SplicedScores {
  Index tokens = 0;
  double clean_loss = 0, spliced_loss = 0, ablated_loss = 0, loss_recovered = 0;
  double spliced_kl = 0, ablated_kl = 0, kl_recovered = 0;
};
MECHGRAPH_JSON(SplicedScores, tokens, clean_loss, spliced_loss, ablated_loss, loss_recovered, spliced_kl, ablated_kl,
               kl_recovered)

/// Sums over the tokens at which a dictionary is read, of how the model predicts the next token: as it is, with the
/// dictionary's prediction *spliced* in for the activations, and with those *ablated* to zero.
struct SplicedLoss {
  enum Sum { tokens, predictions, clean_loss, spliced_loss, ablated_loss, spliced_kl, ablated_kl, count };

  /// `predictions` leaves out the last token of each row, which has no loss.
  std::array<double, count> sums{};

  void add(const SplicedLoss& other) { std::ranges::transform(sums, other.sums, sums.begin(), std::plus()); }
  SplicedScores scores() const;
};

}  // namespace mechgraph

#pragma once

#include <array>

#include "base/json.hpp"

namespace mechgraph {

/// Sums over the tokens at which a dictionary is read, of how the model predicts the next token: as it is, with the
/// dictionary's prediction *spliced* in for the activations, and with those *ablated* to zero.
struct SplicedLoss {
  enum Sum { tokens, predictions, clean_loss, spliced_loss, ablated_loss, spliced_kl, ablated_kl, count };

  /// `predictions` leaves out the last token of each row, which has no loss.
  std::array<double, count> sums{};

  void add(const SplicedLoss& other) { std::ranges::transform(sums, other.sums, sums.begin(), std::plus()); }
  /// The means, and the shares that the dictionary recovers. docs/files.md has the keys.
  Json to_json() const;
};

}  // namespace mechgraph

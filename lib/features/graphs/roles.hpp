#pragma once

#include "features/graphs/excerpts.hpp"
#include "features/graphs/tally.hpp"

namespace mechgraph {

inline constexpr Index edges_per_role = 64;

/// How often each token occurs in the whole corpus.
struct TokenFrequencies {
  std::span<const Index> counts;
  Index total;
};

struct WeightedToken {
  TokenId token;
  double count;
};

std::span<const TokenId> tokens_in(const Window& window, Role role);

/// Each event's value raised to `power`, scaled to a mean of 1.
std::vector<double> event_weights(const std::vector<Event>& events, double power);

/// For each role, the tokens that are most surprising there. Of n positions in a role, a token seen c times, whose
/// share of the corpus is p, scores sqrt(c) ln(c / (n p)). A window's positions count as often as its weight says.
/// `before` and `after` are the wide roles. `tally` is scratch space, empty before and after.
std::vector<RoleEdge> role_edges(const std::vector<Window>& windows, const std::vector<double>& weights,
                                 const TokenFrequencies& corpus, Tally<WeightedToken>& tally,
                                 Index per_wide_role = edges_per_role);

}  // namespace mechgraph

#pragma once

#include "features/graphs/excerpts.hpp"
#include "features/graphs/tally.hpp"

namespace mechgraph {

/// How often each token occurs in the whole corpus.
struct TokenFrequencies {
  std::span<const Index> counts;
  Index total;
};

/// For each role, the tokens that are most surprising there. Of n positions in a role, a token seen c times, whose
/// share of the corpus is p, scores sqrt(c) ln(c / (n p)). `tally` is scratch space, empty before and after.
std::vector<RoleEdge> role_edges(const std::vector<Window>& windows, const TokenFrequencies& corpus, Tally& tally);

}  // namespace mechgraph

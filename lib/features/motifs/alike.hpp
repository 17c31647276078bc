#pragma once

#include "features/activations/activations.hpp"

// Each of the 32,768 commonest tokens gets the sum of its codes at up to 16 places in the part that fits, cut to its 32
// largest features. Its class is the 31 nearest tokens by the cosine of those sums, as far as that is 0.4 or more. All
// features share these classes.

namespace mechgraph {

/// For each token id, the tokens on which the dictionary's mean code is nearest to that token's, itself first. The row
/// of a rare token, or of one that nothing resembles, is empty.
using AlikeTokens = Ragged<TokenId>;

inline std::span<const TokenId> tokens_like(const AlikeTokens& alike, TokenId token) {
  return token < alike.rows() ? alike[token] : std::span<const TokenId>();
}

/// Collective: a pass over the activations, of which it reads the codes at these rising positions.
AlikeTokens find_alike_tokens(const Communicator& comm, const Activations& activations,
                              const std::vector<Index>& positions, Index seed);

}  // namespace mechgraph

#pragma once

#include "features/activations/activations.hpp"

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

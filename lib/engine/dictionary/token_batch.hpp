#pragma once

#include <vector>

#include "engine/recipe/config.hpp"

namespace mechgraph {

/// Rows as the model sees them.
struct TokenBatch {
  Ragged<TokenId> tokens;
  /// Each token's place among all tokens of the documents. A BOS that was added has -1.
  std::vector<Index> places;
  /// Where several texts are read together, the number of its own.
  Index text = 0;

  /// The tokens at which a dictionary is read, as places in `tokens`.
  std::vector<Index> unmasked(const InputRecipe& recipe, TokenId bos) const;
};

/// Cuts documents into the recipe's rows, and deals those to batches of about `batch_tokens` at most.
std::vector<TokenBatch> cut_into_batches(const Ragged<TokenId>& documents, const InputRecipe& recipe, TokenId bos,
                                         Index batch_tokens);

}  // namespace mechgraph

#pragma once

#include <functional>

#include "features/codes/codes.hpp"
#include "features/recipe/config.hpp"
#include "model/transformer.hpp"

namespace mechgraph {

/// Turns documents into a dictionary's inputs, by its recipe.
class InputReader {
 public:
  InputReader(const Checkpoint& checkpoint, const InputRecipe& recipe, const Device& device);

  /// Visits the inputs [tokens, d_model] of consecutive batches: a row for each token of the documents that is not
  /// masked. The memory is reused for the next batch.
  void read(const Ragged<TokenId>& documents, const std::function<void(const Tensor&)>& visit);

  /// The codes of those inputs, with an empty row for each masked token.
  Encoded with_masked_rows(Encoded encoded, const Ragged<TokenId>& documents) const;

 private:
  bool is_masked(TokenId token, Index position) const;
  void read_batch(const Ragged<TokenId>& rows, const std::function<void(const Tensor&)>& visit);

  InputRecipe recipe_;
  Device device_;
  TokenId bos_;
  Transformer model_;
  Buffer inputs_;
};

}  // namespace mechgraph

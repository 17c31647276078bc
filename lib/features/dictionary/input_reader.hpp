#pragma once

#include <functional>

#include "features/formats/config.hpp"
#include "model/transformer.hpp"

namespace mechgraph {

/// Turns documents into a dictionary's inputs, by its recipe.
class InputReader {
 public:
  InputReader(const Checkpoint& checkpoint, const InputRecipe& recipe, const Device& device);

  /// Visits the inputs [tokens, d_model] of consecutive batches: a row for each token of the documents, none for BOS.
  /// The memory is reused for the next batch.
  void read(const Ragged<TokenId>& documents, const std::function<void(const Tensor&)>& visit);

 private:
  Tensor read_batch(const Ragged<TokenId>& rows);

  InputRecipe recipe_;
  Device device_;
  TokenId bos_;
  Transformer model_;
  Buffer inputs_;
};

}  // namespace mechgraph

#pragma once

#include <functional>

#include "features/dictionary/dictionary.hpp"
#include "model/transformer.hpp"

namespace mechgraph {

/// Turns documents into the inputs of several dictionaries, each by its recipe, in one pass of the model. A member is a
/// place among the recipes.
class InputReader {
 public:
  /// `inputs` [tokens, d_model] has a row for each token of a batch that the member does not mask, and `places` says
  /// where those are among all tokens of the documents. The memory is reused after the call.
  using Visit = std::function<void(Index member, const Tensor& inputs, std::span<const Index> places)>;

  /// The recipes have one context size and one rule for BOS. The device is that of `left_for_batches`.
  InputReader(const Checkpoint& checkpoint, std::vector<InputRecipe> recipes, const Device& device);

  /// Batch by batch, in order. The model runs only as far as these members need.
  void read(const Ragged<TokenId>& documents, std::span<const Index> members, const Visit& visit);

  /// For each of the members, a row of codes for each token of the documents, which is empty where that is masked.
  /// `dictionaries` has one for each recipe.
  std::vector<Encoded> encode(const Ragged<TokenId>& documents, std::span<const Index> members,
                              std::span<const Dictionary> dictionaries);

 private:
  /// What the model sees, and each token's place in the documents. A BOS that was added has -1.
  struct Rows {
    Ragged<TokenId> tokens;
    std::vector<Index> places;
  };
  struct Selection;
  Selection select(const Rows& rows, const InputRecipe& recipe) const;
  void read_batch(const Rows& rows, std::span<const Index> members, const Visit& visit);

  std::vector<InputRecipe> recipes_;
  Device device_;
  TokenId bos_;
  Index batch_tokens_;
  Transformer model_;
  Buffer inputs_;
};

}  // namespace mechgraph

#pragma once

#include <functional>

#include "engine/dictionary/dictionary.hpp"
#include "engine/dictionary/sites.hpp"

namespace mechgraph {

/// Turns documents into the inputs of several dictionaries, each by its recipe, in one pass of the model. A member is a
/// place among the recipes.
class InputReader {
 public:
  /// `inputs` [tokens, d_in] has a row for each token of a batch that the member does not mask, and `places` says where
  /// those are among all tokens of the documents. `targets` is undefined unless the member is a transcoder.
  using Visit =
      std::function<void(Index member, const Tensor& inputs, const Tensor& targets, std::span<const Index> places)>;

  /// The device is that of `left_for_batches`.
  InputReader(const Checkpoint& checkpoint, const std::vector<InputRecipe>& recipes, const Device& device);

  /// Batch by batch, in order. The model runs only as far as these members need, and once for all that have the same
  /// context size and rule for BOS.
  void read(const Ragged<TokenId>& documents, std::span<const Index> members, const Visit& visit);

  /// For each of the members, a row of codes for each token of the documents, which is empty where that is masked.
  /// `dictionaries` has one for each recipe.
  std::vector<Encoded> encode(const Ragged<TokenId>& documents, std::span<const Index> members,
                              std::span<const Dictionary> dictionaries);

 private:
  /// As `read`, for members whose rows are the same.
  void read_rows(const Ragged<TokenId>& documents, std::span<const Index> members, const Visit& visit);

  std::vector<Sites> sites_;
  Device device_;
  TokenId bos_;
  Index batch_tokens_;
  Transformer model_;
};

}  // namespace mechgraph

#pragma once

#include "engine/dictionary/dictionary.hpp"
#include "engine/dictionary/sites.hpp"
#include "engine/effects/pending_sums.hpp"

// All activations of a token that a dictionary does not read count as error. A transcoder's features count at the hook
// that it predicts, and its skip counts as error. So does whatever a dictionary's normalisation changes in its bias.

namespace mechgraph {

/// The tokens of a batch, each with its position in its prompt.
struct TokenRows {
  std::vector<TokenId> tokens;
  std::vector<Index> positions;
};

/// What a dictionary makes of the activations of a batch.
struct EncodedBatch {
  /// The activations that the dictionary predicts, [tokens, width], in its own coordinates.
  Tensor values;
  /// The row of a token that the dictionary does not read is empty.
  SparseCodes codes;
  /// For each token: whether the dictionary reads it, and whether it also is no outlier.
  std::vector<bool> is_read, is_ordinary;
  /// The squared error of the dictionary's own prediction, [tokens].
  Tensor squared_errors;

  /// Adds to the sums of a flattened `Reconstruction`. A token counts as often as its `uses` say, or else once.
  void add_fit(std::span<double> sums, std::span<const float> uses = {}) const;
};

/// The number of sums in a flattened `Reconstruction`.
inline Index fit_size(const DictionaryConfig& config) {
  return 3 + config.output_width();
}

/// A `EncodedBatch` with only `is_read` and `is_ordinary` set. A dictionary reads no masked token, and no outlier that
/// it has not learnt.
EncodedBatch choose_tokens(const InputRecipe& recipe, const DictionaryConfig& config, TokenId bos, const Tensor& inputs,
                           const Tensor& targets, const TokenRows& rows);

/// A dictionary at its place in a model.
class PlacedDictionary {
 public:
  PlacedDictionary(const Checkpoint& checkpoint, const InputRecipe& recipe, Dictionary dictionary, Device device);

  /// The hook that the dictionary predicts.
  Hook hook() const { return sites_.recipe().predicted(); }
  const Sites& sites() const { return sites_; }
  const Tensor& decoder() const { return dictionary_.decoder(); }
  const Tensor& bias() const { return dictionary_.decoder_bias(); }

  /// Inputs and targets are as `Sites` gives them.
  EncodedBatch read(const Tensor& inputs, const Tensor& targets, const TokenRows& rows) const;
  /// In a model that has been changed, it reads the tokens that it read in the `intact` one.
  EncodedBatch read(const Tensor& inputs, const Tensor& targets, const EncodedBatch& intact) const;

  /// The sum of each token's features, without the bias.
  Tensor decode(const SparseCodes& codes) const { return CodeMatrix::of(codes, device_).times(decoder()); }

 private:
  Dictionary dictionary_;
  Sites sites_;
  Device device_;
  TokenId bos_;
};

/// Splits the inner product of decoded codes and a gradient into a term for each feature.
class FeatureTerms {
 public:
  FeatureTerms(const SparseCodes& codes, const Tensor& decoder, const Device& device);

  /// `gradient` [tokens, some width] is that of the decoder's columns from `first_column` on. `sums` has a place for
  /// every feature, and `total` gets `factor` times their sum. This object must last until `pending` has finished.
  void add(const Tensor& gradient, Index first_column, std::span<double> sums, double& total, double factor,
           PendingSums& pending) const;

 private:
  std::vector<Index> features_;
  /// The transposed codes: a row for each of `features_`.
  CodeMatrix tokens_;
  Tensor decoder_rows_;
};

}  // namespace mechgraph

#pragma once

#include "engine/codes/spliced_loss.hpp"
#include "engine/dictionary/dictionary.hpp"
#include "engine/dictionary/pass_plan.hpp"
#include "engine/dictionary/sites.hpp"
#include "engine/dictionary/token_batch.hpp"
#include "engine/layers/head.hpp"

namespace mechgraph {

/// Runs a whole model with each of some dictionaries spliced in, one at a time.
class Splicer {
 public:
  struct Result {
    /// Its codes have rows only for the tokens that are not masked.
    Encoded encoded;
    SplicedLoss loss;
  };

  /// As `left_for_batches`, with the whole model and its predictions.
  static Device left_by(const Architecture& model, std::vector<PassMember> members, const Device& device);

  /// The recipes have one context size and one rule for BOS. The device is that of `left_by`.
  Splicer(const Checkpoint& checkpoint, const std::vector<InputRecipe>& recipes, const Device& device);

  /// `dictionaries` and the result have an entry for each recipe. None is part of a cross-layer transcoder.
  std::vector<Result> measure(const Ragged<TokenId>& documents, std::span<const Dictionary> dictionaries);

 private:
  /// The stream after the last block, where the taps have had their way.
  Tensor last_stream(const TokenBatch& batch, std::vector<Tap> taps);
  /// `streams` has the clean one, then a spliced and an ablated one for each member. `counted` is 1 for the tokens
  /// that a member does not mask, [members, tokens].
  void add_losses(const TokenBatch& batch, const std::vector<Tensor>& streams, const Tensor& counted,
                  std::vector<Result>& results) const;

  std::vector<Sites> sites_;
  Architecture architecture_;
  Device device_;
  Transformer model_;
  Head head_;
};

}  // namespace mechgraph

#pragma once

#include "engine/codes/spliced_loss.hpp"
#include "engine/dictionary/pass_dictionaries.hpp"
#include "engine/dictionary/pass_model.hpp"
#include "engine/dictionary/sites.hpp"

namespace mechgraph {

/// Runs a whole model with each of some dictionaries spliced in, one at a time.
class Splicer {
 public:
  struct Result {
    /// Its codes have rows only for the tokens that are not masked.
    Encoded encoded;
    SplicedLoss loss;
  };
  /// Gets a text's number, and its result for each recipe.
  using Take = std::function<void(Index text, std::vector<Result> results)>;

  /// The recipes have one context size and one rule for BOS. The plan is that of a splicing pass.
  Splicer(const Checkpoint& checkpoint, const std::vector<InputRecipe>& recipes, const PassPlan& plan);

  /// Text by text, in order. `dictionaries` has one for each recipe. None is part of a cross-layer transcoder.
  void measure(const Texts& texts, PassDictionaries& dictionaries, const Take& take);
  /// The results of one text.
  std::vector<Result> measure(const Ragged<TokenId>& documents, PassDictionaries dictionaries);

 private:
  /// Adds a batch's clean run, and then a spliced and an ablated one for each member, whose codes go into `results`.
  /// Returns [members, tokens], with 1 for the tokens that a member does not mask.
  Tensor add_runs(const TokenBatch& batch, PassDictionaries& dictionaries, std::vector<Result>& results,
                  std::vector<TappedBatch>& runs) const;
  /// `streams` are the last of those runs, and `counted` is what `add_runs` returned.
  void add_losses(const TokenBatch& batch, std::span<const Tensor> streams, const Tensor& counted, const Head& head,
                  std::vector<Result>& results) const;

  std::vector<Sites> sites_;
  PassModel model_;
};

}  // namespace mechgraph

#pragma once

#include "engine/effects/prompt_model.hpp"
#include "engine/effects/sums.hpp"

namespace mechgraph {

/// Where the sums of `BatchEffects` lie.
struct EffectLayout {
  struct OfDictionary {
    Range features;
    Index error;
    Range fit;
  };

  explicit EffectLayout(const std::vector<DictionaryConfig>& configs);

  SumLayout all;
  Index logit_difference;
  std::vector<OfDictionary> dictionaries;
};

/// Each feature's effect on the logit difference, summed over the positions and the prompts of a batch:
/// (its value - its replacement) x (its decoder row . g). Here g is the gradient at the dictionary's hook, averaged
/// over points on the line from the activations to their replacement, one dictionary at a time. The first point is the
/// prompt's own, so one step is attribution patching. The error's effect is all the rest of that hook's change.
class BatchEffects {
 public:
  /// Runs what all dictionaries share. The model and the prompts must outlive it.
  BatchEffects(PromptModel& model, Prompts prompts, Ablation ablation);

  /// Adds one dictionary's effects to `sums`. Dictionary 0 adds the logit differences too.
  void add(Index dictionary, Index steps, const EffectLayout& layout, std::span<double> sums);

 private:
  /// Adds to `sum` the gradient at a hook, with `change` added there. Both are [tokens, width]. What the change cannot
  /// reach is not computed again: the blocks before the hook, and the beginning that a prompt shares with its corrupt
  /// version.
  void add_gradient(Hook hook, const Tensor& change, const Tensor& sum);

  PromptModel* model_;
  Tape intact_, changed_;
  PromptModel::Pass pass_;
  /// For each dictionary, the gradient at the first point of integration.
  std::vector<Tensor> gradients_;
  std::vector<EncodedBatch> replacements_;
  /// `unchanged_` is as in `PassStart`. `rows_` are the other tokens, which are computed again.
  std::vector<Index> unchanged_;
  Tensor rows_;
  /// The places in `rows_` of the prompts' last tokens.
  Tensor last_rows_;
};

}  // namespace mechgraph

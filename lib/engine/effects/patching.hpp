#pragma once

#include <map>

#include "engine/effects/prompt_model.hpp"

namespace mechgraph {

/// The activations that one patch replaces.
struct PatchSite {
  enum class Kind {
    stream,  ///< the residual stream before a block, at one position
    head,    ///< one head's output, at all positions
    mlp,     ///< an MLP's output, at all positions
  };

  Kind kind;
  Index layer;
  /// The position, or the head.
  Index place = 0;
};

/// Activation patching on a batch: the model runs on each prompt's `corrupt`, and at one site gets the activations that
/// it has on the prompt's `tokens`. A patched pass starts at the site's block, and skips the tokens before the first
/// that the patch can change.
class BatchPatching {
 public:
  /// The model and the prompts must outlive it. For a site in the stream, all prompts need that position.
  BatchPatching(PromptModel& model, Prompts prompts);

  /// The logit differences on `tokens`, on `corrupt`, and on `corrupt` with a patch.
  const std::vector<float>& of_donor() const { return of_donor_; }
  const std::vector<float>& of_receiver() const { return of_receiver_; }
  std::vector<float> patched(const PatchSite& site);

 private:
  /// For each prompt, the number of its first tokens that the patch leaves as they are.
  std::vector<Index> unchanged_by(const PatchSite& site) const;

  PromptModel* model_;
  /// The receiver's keys and values. Making `pass_` fills it.
  Tape tape_;
  PromptModel::Pass pass_;
  /// The donor's activations at each hook that can be patched.
  std::map<Hook, Tensor> donated_;
  std::vector<float> of_donor_, of_receiver_;
  /// For each prompt, the number of first tokens that its two versions share. The last token never counts.
  std::vector<Index> shared_;
};

}  // namespace mechgraph

#pragma once

#include <optional>

#include "engine/compute/linear.hpp"
#include "engine/edges/loss.hpp"
#include "engine/model/weights.hpp"
#include "engine/prompts/prompt.hpp"

namespace mechgraph {

/// From the normalised final states of prompts, [prompts, d_model] in fp32, to their logits and losses.
class Readout {
 public:
  struct Losses {
    Tensor values;    ///< [prompts]
    Tensor d_states;  ///< the gradient of their sum, if it was asked for
  };

  Readout(const Checkpoint& checkpoint, Device device);

  /// Good minus bad, [prompts]. Only the answers are unembedded.
  Tensor logit_differences(Prompts prompts, const Tensor& states) const;
  /// [prompts, vocabulary]
  Tensor log_probabilities(const Tensor& states);
  /// Only Loss::kl reads `target`, the full model's log-probabilities.
  Losses losses(Loss loss, Prompts prompts, const Tensor& states, const Tensor& target, bool with_gradient);

 private:
  /// The good answers' mean row of the unembedding less the bad ones', and the same of its bias.
  Affine answer_directions(Prompts prompts) const;

  Device device_;
  /// [vocabulary, d_model] and [vocabulary], on the CPU, with the last layer norm folded in.
  Affine unembedding_;
  /// Packed when first needed.
  std::optional<Linear> forward_, backward_;
};

}  // namespace mechgraph

#pragma once

#include "engine/edges/loss.hpp"
#include "engine/layers/head.hpp"
#include "engine/prompts/prompt.hpp"

namespace mechgraph {

/// From the head's states of prompts, [prompts, d_model] in fp32, to what a task measures.
class Readout {
 public:
  struct Measure {
    Tensor values;    ///< [prompts]
    Tensor d_states;  ///< the gradient of their sum, if it was asked for
  };

  Readout(const Checkpoint& checkpoint, const Device& device) : device_(device), head_(checkpoint, device) {}

  const Head& head() const { return head_; }
  /// Good minus bad, with its gradient. Only the answers are unembedded.
  Measure logit_differences(Prompts prompts, const Tensor& states) const;
  /// [prompts, vocabulary]
  Tensor log_probabilities(const Tensor& states);
  /// Only a loss that `has_kl` reads `target`, the full model's log-probabilities.
  Measure losses(Loss loss, Prompts prompts, const Tensor& states, const Tensor& target, bool with_gradient);

 private:
  Device device_;
  Head head_;
};

}  // namespace mechgraph

#pragma once

#include "engine/compute/linear.hpp"
#include "engine/layers/checkpoint.hpp"
#include "engine/layers/norm.hpp"

namespace mechgraph {

/// From the stream after the last block to the logits: the last norm, the unembedding and the cap.
///
/// A *state* is a row of that stream, normalised but without the norm's gain and bias, which are folded into the
/// unembedding. The unembedding is held less its mean row. That shifts all logits alike, and GPT-2's lie near -100,
/// where bf16 would be coarse.
class Head {
 public:
  /// Holds the unembedding in fp32 on the host, for work on a few tokens' logits.
  Head(const Checkpoint& checkpoint, const Device& device);
  /// Holds it only in the form that the device multiplies fastest, for `log_probabilities` and `predict` alone.
  static Head for_predictions(const Checkpoint& checkpoint, const Device& device);
  /// What that holds on the device.
  static Index weight_bytes(const Architecture& model, const Device& device) {
    return model.d_model * model.vocabulary * device.traits().weight_bytes;
  }

  /// One of these two must come before `log_probabilities`: the first for many states, the second for a few in fp32.
  void pack(Passes passes);
  void move_to_device();

  /// From the stream to states, and from their gradient to that of the stream.
  Tensor states(const Tensor& stream, Norm::Record* record = nullptr) const { return norm_.normalized(stream, record); }
  Tensor states_backward(const Norm::Record& record, const Tensor& gradient, bool is_frozen) const {
    return norm_.normalized_backward(record, gradient, is_frozen);
  }

  /// [vocabulary, d_model] and [vocabulary]: what a state adds to each logit before the cap, less the mean over the
  /// vocabulary, and each logit's bias.
  const Affine& unembedding() const { return unembedding_; }
  /// The unembedding's rows for these tokens, on the device.
  Affine rows_of(const std::vector<Index>& tokens) const;

  bool is_capped() const { return cap_.has_value(); }
  /// Only if it `is_capped`: the logit of token i at state i, and its gradient there.
  std::pair<Tensor, Tensor> capped_logits(const std::vector<Index>& tokens, const Tensor& states) const;

  /// [states, vocabulary], in fp32. Without a cap, all logits of a row are shifted alike.
  Tensor logits(const Tensor& states) const;
  Tensor log_probabilities(const Tensor& states) const { return logits(states).log_softmax(1); }
  /// The log-probabilities, from the residual stream.
  Tensor predict(const Tensor& stream) const { return log_probabilities(states(stream)); }
  /// From a gradient of the logits whose rows add up to 0 to that of the states. It needs `pack(Passes::both)`.
  Tensor logits_backward(const Tensor& states, const Tensor& gradient) const;

 private:
  Device device_;
  Norm norm_;
  Affine unembedding_;
  /// On the device.
  Tensor mean_row_;
  std::optional<double> cap_;
  std::optional<Linear> packed_;
  Passes packed_for_ = Passes::forward;
};

}  // namespace mechgraph

#pragma once

#include <limits>

#include "engine/dictionary/dictionary.hpp"

namespace mechgraph {

struct LearnerShape {
  Index d_in, d_sae, k;
  /// The width of a transcoder's output. Unset for an autoencoder.
  std::optional<Index> d_out;
  bool has_skip = false;

  Index output_width() const { return d_out.value_or(d_in); }
  Index parameters() const { return d_sae * (d_in + output_width() + 1) + output_width() * (has_skip ? d_in + 1 : 1); }
};

/// One rank's part of a batch, which may be empty.
struct LearnerBatch {
  /// [tokens, d_in], less the mean of all inputs. Subtracting the decoder's bias instead would let that drift, and
  /// every encoder row that points against the drift would be off for all tokens.
  Tensor inputs;
  Tensor targets;  ///< [tokens, d_out]
  /// The number of tokens in the whole batch, over all ranks.
  Index tokens;
};

/// A dictionary under training: parameters, gradients and Adam. The gradients are written out by hand, since only k
/// rows a token have one and autograd would multiply the dense matrices.
///
/// An autoencoder keeps each token's k largest activations. SAELens has no such transcoder, so a transcoder keeps the
/// largest of the whole batch, k a token on average, and ends as JumpReLU with the least that it usually kept.
class TopKLearner {
 public:
  /// Decoder rows start as random unit vectors, and the decoder's bias as `mean` [d_out].
  TopKLearner(const LearnerShape& shape, const Tensor& mean, Index seed, Device device);

  /// Sets the gradient of the squared error over `batch.tokens`, and returns this rank's squared error.
  double backward(const LearnerBatch& batch);
  /// All that must be summed over the ranks before the step, in one array.
  const Tensor& gradient() const { return gradient_; }
  /// A step of Adam. Decoder rows keep unit length. A latent that has been silent for more than `patience` tokens has
  /// no gradient, so its bias is raised instead, until it fires and can learn again.
  void step(double rate, double patience = std::numeric_limits<float>::max());

  /// The number of latents that have not fired on any of the last `tokens` tokens.
  Index silent_latents(Index tokens) const;

  /// All that the next step depends on, each in fp32. Checkpoints store them in this order.
  std::vector<Tensor> state() const {
    return {parameters_, first_moment_, second_moment_, steps_, silences_, threshold_};
  }

  /// Views of the parameters, and of their gradients.
  DictionaryWeights weights() const;
  DictionaryWeights gradients() const { return unpack(gradient_); }

 private:
  DictionaryWeights unpack(const Tensor& flat) const;
  /// After the gradients: a transcoder's least kept activation times this rank's tokens, and those tokens.
  Tensor cut_sums() const { return gradient_.slice(0, shape_.parameters()); }
  CodeMatrix encode(const Tensor& inputs, const Tensor& bias, const Sparsity& sparsity) const;
  CodeMatrix encode_by_batch(const Tensor& inputs) const;

  LearnerShape shape_;
  Device device_;
  Tensor parameters_, gradient_, first_moment_, second_moment_, steps_;
  /// [d_sae]: the tokens since each latent last fired.
  Tensor silences_;
  /// A transcoder's JumpReLU threshold; 0 before the first step.
  Tensor threshold_;
  /// The size of the last batch, which `backward` keeps for `step`.
  Index batch_tokens_ = 0;
};

}  // namespace mechgraph

#pragma once

#include "features/dictionary/dictionary.hpp"

namespace mechgraph {

/// A TopK dictionary under training: parameters, gradients and Adam. The gradients are written out by hand, since only
/// k rows a token have one and autograd would multiply the dense matrices.
class TopKLearner {
 public:
  /// Decoder rows start as random unit vectors, the encoder as their transpose, and the decoder's bias as `mean`
  /// [d_in].
  TopKLearner(const Tensor& mean, Index d_sae, Index k, Index seed, Device device);

  /// Sets the gradient of (squared error of `inputs` [tokens, d_in]) / `batch`, and returns that squared error.
  /// `inputs` is this rank's part of a batch of that size, and may be empty.
  double backward(const Tensor& inputs, Index batch);
  /// All gradients in one array, for summing over the ranks.
  const Tensor& gradient() const { return gradient_; }
  /// A step of Adam. Decoder rows keep unit length.
  void step(double rate);

  /// All that the next step depends on, each in fp32.
  std::vector<Tensor> state() const { return {parameters_, first_moment_, second_moment_, steps_}; }

  /// Views of the parameters, and of their gradients.
  DictionaryWeights weights() const { return unpack(parameters_); }
  DictionaryWeights gradients() const { return unpack(gradient_); }

 private:
  CodeMatrix encode(const Tensor& offset) const;
  DictionaryWeights unpack(const Tensor& flat) const;

  Index d_in_;
  Index d_sae_;
  Index k_;
  Device device_;
  Tensor parameters_, gradient_, first_moment_, second_moment_, steps_;
};

}  // namespace mechgraph

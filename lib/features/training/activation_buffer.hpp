#pragma once

#include "engine/compute/tensors.hpp"

namespace mechgraph {

/// The activations of one hook on a rank's share of a round of text. All dictionaries of that hook learn from it.
class ActivationBuffer {
 public:
  /// `width` counts a token's input and a transcoder's target together.
  ActivationBuffer(Index width, const Device& device);

  /// Empties it, and makes room for `tokens` tokens.
  void clear(Index tokens);
  /// Adds activations [tokens, d_in], with a transcoder's targets, but for outliers.
  void add(const Tensor& inputs, const Tensor& targets);

  /// [tokens, width]: each token's input, and then its target.
  Tensor rows() const { return storage_.narrow(0, 0, held_); }

 private:
  Tensor storage_;
  Index held_ = 0;
};

}  // namespace mechgraph

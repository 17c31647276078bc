#pragma once

#include "engine/layers/attention.hpp"

namespace mechgraph {

/// The backward pass of a block's attention with its patterns and norms frozen, from the stream to the stream, for many
/// targets in one sequence. It passes only through the values, and holds only the weights on that way.
class FrozenAttention {
 public:
  /// What a taped pass has kept of the block.
  struct Records {
    const Norm::Record* input_norm;
    const AttentionRecord* attention;
    const Norm::Record* output_norm;
  };
  /// By the layer that lends them: the gradient that later blocks give its values.
  using Lent = std::map<Index, Tensor>;

  FrozenAttention(const BlockWeights& weights, const Architecture& model, Index layer, const Device& device);

  /// The number of weights in its linear layers.
  static Index weights(const AttentionSpec& spec, Index d_model) {
    return (spec.heads + spec.kv_heads) * spec.d_head * d_model;
  }

  /// Adds to `gradient` [the first positions, targets, d_model] what reaches the stream through attention.
  void add_backward(const Records& records, const Tensor& gradient, Lent& lent) const;
  /// Adds the same for targets that each have a gradient at one position only: `own` [targets, d_model], at
  /// `positions`.
  void add_backward_of(const Records& records, const Tensor& own, const Tensor& positions, const Tensor& gradient,
                       Lent& lent) const;

 private:
  /// To the gradient of each head's output, [..., heads, d_head].
  Tensor through_heads(const Norm::Record& output_norm, const Tensor& gradient) const;
  /// From the gradient of each head's values, [positions, targets, heads, d_head].
  void add_through_values(const Records& records, const Tensor& values, const Tensor& gradient, Lent& lent) const;

  AttentionSpec spec_;
  Index layer_;
  Norm input_norm_, value_norm_, output_norm_;
  /// The transposes of the projections from the heads, and to the values where the block has its own.
  Linear heads_back_;
  std::optional<Linear> values_back_;
};

/// The frozen norm of a sequence's first positions, for a gradient [positions, targets, ...].
inline Norm::Record frozen_for_targets(const Norm::Record& record, Index positions) {
  return {.scale = record.scale.defined() ? record.scale.narrow(0, 0, positions).unsqueeze(1) : Tensor()};
}

}  // namespace mechgraph

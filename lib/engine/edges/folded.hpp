#pragma once

#include "engine/layers/checkpoint.hpp"

namespace mechgraph {

// A block's layers in the form that edges need, which computes the same function. Each norm's gain and bias are folded
// into the weights that read it. What writes to the stream is `centered`, so a norm only divides by the root mean
// square.

/// Each head has its own copy of the keys' and values' weights that it shares with others, as in EAP-IG.
///
/// The value biases are folded into the bias of attention's output, of which each head carries an equal share. That
/// matters under zero ablation: it is what DiscoGP and OASR do.
struct FoldedAttention {
  FoldedAttention(const BlockWeights& block, const AttentionSpec& spec, const Architecture& model);

  /// [3 x heads, d_model, d_head] and [3 x heads, d_head]. Attention's scale is in the queries, or in their gain.
  Affine qkv;
  Tensor qk_gains;  ///< [2, heads, 1, d_head], if queries and keys are normalised
  /// Where that norm spans all heads: the projections to all queries, and to all keys.
  std::vector<Affine> all_heads;
  Affine out;  ///< [heads, d_head, d_model], and one head's share of the bias [d_model]
};

struct FoldedMlp {
  FoldedMlp(const BlockWeights& block, const Architecture& model);

  Affine in;   ///< [d_model, d_mlp]; a gated MLP's second projection follows as more columns
  Affine out;  ///< [d_mlp, d_model]
  /// What centring has taken from each output, as one more linear layer: [d_mlp, 1].
  Affine mean;
};

/// Less the mean of the last dimension, if the model's norms subtract that.
Tensor centered(const Tensor& tensor, const Architecture& model);

}  // namespace mechgraph

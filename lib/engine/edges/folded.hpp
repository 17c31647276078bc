#pragma once

#include "engine/model/weights.hpp"

namespace mechgraph {

/// A block in the form that edges need, which computes the same function.
///
/// - Each norm's gain and bias are folded into the weights that read it.
/// - What writes to the stream is `centered`, so a norm only divides by the root mean square.
/// - Each head has its own copy of the keys' and values' weights that it shares with others, as in EAP-IG.
/// - The value biases are folded into the bias of attention's output, of which each head carries an equal share. That
///   matters under zero ablation: it is what DiscoGP and OASR do.
struct FoldedBlock {
  FoldedBlock(const BlockWeights& block, const Architecture& model);

  /// [3 x heads, d_model, d_head] and [3 x heads, d_head]. Attention's scale is in the queries, or in their gain.
  Affine qkv;
  Tensor qk_gains;  ///< [2, d_head], if queries and keys are normalised
  Affine out;       ///< [heads, d_head, d_model], and one head's share of the bias [d_model]
  Affine mlp_in;    ///< [d_model, d_mlp]; a gated MLP's second projection follows as more columns
  Affine mlp_out;   ///< [d_mlp, d_model]
};

/// The linear layer that equals a layer norm's gain and bias followed by `reader`, whose bias may be undefined.
Affine fold_norm(const Affine& norm, const Affine& reader);

/// Less the mean of the last dimension, if the model's norms subtract that.
Tensor centered(const Tensor& tensor, const Architecture& model);

}  // namespace mechgraph

#pragma once

#include "model/weights.hpp"

namespace mechgraph {

/// A block in the form that edges need, which computes the same function.
///
/// - Each layer norm's gain and bias are folded into the weights that read it.
/// - What writes to the stream is centred, so a layer norm only divides by the root mean square.
/// - The value biases are folded into the bias of attention's output, of which each head carries an equal share. This
/// one
///   matters under zero ablation: it is what DiscoGP and OASR do.
struct FoldedBlock {
  explicit FoldedBlock(const BlockWeights& block, Index heads);

  Affine qkv;      ///< [3 x heads, d_model, d_head] and [3 x heads, d_head]. The queries have 1 / sqrt(d_head) in them.
  Affine out;      ///< [heads, d_head, d_model], and one head's share of the bias [d_model]
  Affine mlp_in;   ///< [d_model, d_mlp]
  Affine mlp_out;  ///< [d_mlp, d_model]
};

/// The linear layer that equals a layer norm's gain and bias followed by `reader`, whose bias may be undefined.
Affine fold_norm(const Affine& norm, const Affine& reader);

/// Less the mean of the last dimension.
Tensor centered(const Tensor& tensor);

}  // namespace mechgraph

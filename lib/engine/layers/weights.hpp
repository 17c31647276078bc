#pragma once

#include <functional>

#include "engine/compute/tensors.hpp"

namespace mechgraph {

// Weights in one layout, whatever a family calls them. All are fp32 on the CPU. Those that a spec does not ask for are
// undefined.

struct MlpWeights {
  Affine in;  ///< what the nonlinearity is applied to
  Affine out;
  Affine up;  ///< the second projection of a gated MLP
};

struct AttentionWeights {
  Affine qkv;  ///< outputs ordered [projected heads, d_head]: queries, keys, values
  Affine query_norm, key_norm;
  Affine gate;
  Tensor sinks;  ///< [heads]
};

struct DeltaNetWeights {
  Affine in;           ///< outputs ordered as `DeltaNetSpec::projected` lists them
  Tensor convolution;  ///< [convolved tokens, channels], the oldest token first
  /// [value heads]. The logarithm of a decay is -rate x softplus(its projection + bias).
  Tensor decay_rates, decay_bias;
  Tensor gain;  ///< [d_value], of the norm of each head's output
};

struct BlockWeights {
  Affine mixer_norm;
  AttentionWeights attention;
  DeltaNetWeights delta_net;
  /// From the heads to the stream.
  Affine mixer_out, mixer_out_norm;

  Affine mlp_norm;
  MlpWeights mlp;
  Affine router;  ///< from the MLP's input to a logit for each expert
  /// Where a dense MLP joins the experts: its gate [d_model, 1], or the norms of the two outputs.
  Affine dense_gate, dense_norm, experts_norm;
  Affine mlp_out_norm;

  MlpWeights layer_embedding;  ///< without `up`
  Affine layer_embedding_norm;
  double stream_scale = 1;
};

/// A token's embedding for a block is its row of a table, plus a normalised projection of its first embedding.
struct LayerEmbeddingTable {
  Affine projection;  ///< outputs ordered [layers, width]
  Affine norm;
  /// [tokens, layers x width]. The table has billions of numbers, and stays on the disk.
  std::function<Tensor(const std::vector<Index>& tokens)> rows;
};

}  // namespace mechgraph

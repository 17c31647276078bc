#pragma once

#include <string>

#include "engine/spec/block_spec.hpp"

namespace mechgraph {

/// A decoder-only transformer without its weights: an embedding, a list of blocks, and a head.
struct Architecture {
  /// The `model_type` of its config.json. It decides the names of the weights, and nothing in the engine.
  std::string family;
  Index d_model = 0;
  Index vocabulary = 0;
  Index max_positions = 0;
  TokenId bos = 0;

  double norm_epsilon = 1e-5;
  /// Norms neither subtract the mean nor add a bias.
  bool rms_norm = false;
  /// An embedding of each position is added to that of its token.
  bool learned_positions = false;
  double embedding_scale = 1;
  bool tied_unembedding = true;
  /// Logits x become cap x tanh(x / cap).
  std::optional<double> logit_cap;

  std::vector<BlockSpec> blocks;
  /// Its authors publish it, and so run it, in bf16.
  bool is_stored_in_bf16 = false;

  Index layers() const { return std::ssize(blocks); }
  /// The width of one block's `layer_embedding`, which all blocks have or none.
  Index layer_embedding_width() const { return blocks.front().layer_embedding.value_or(MlpSpec()).d_mlp; }
  /// The number of weights in the embeddings and the linear layers of the first `count` blocks.
  Index parameters(Index count) const;
  /// The FLOPs of a forward pass through the first `count` blocks, in the mean over a row.
  double flop_per_token(Index count, Index context_size) const;
};

}  // namespace mechgraph

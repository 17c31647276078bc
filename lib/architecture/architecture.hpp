#pragma once

#include <optional>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// What tells one decoder-only transformer from another, from its config.json.
struct Architecture {
  /// Decides the names of the weights. `llama` has Mistral and Qwen too.
  enum class Family { gpt2, gpt_neox, llama, gemma2 };
  enum class Activation { gelu_tanh, gelu_erf, silu };

  Family family = Family::gpt2;
  Index layers = 0;
  Index heads = 0;
  /// Each serves so many consecutive heads as `heads / kv_heads`.
  Index kv_heads = 0;
  Index d_model = 0;
  Index d_head = 0;
  Index d_mlp = 0;
  Index vocabulary = 0;
  /// At most a sliding window, within which that changes nothing.
  Index max_positions = 0;
  TokenId bos = 0;

  double norm_epsilon = 1e-5;
  /// Norms neither subtract the mean nor add a bias.
  bool rms_norm = false;
  /// Each head's queries and keys are normalised, before they rotate.
  bool qk_norm = false;
  /// Attention's and the MLP's outputs are normalised before they join the stream.
  bool output_norms = false;
  Activation activation = Activation::gelu_tanh;
  /// The activation is multiplied with a second projection.
  bool gated_mlp = false;
  /// The MLP reads the block's input, not attention's output.
  bool parallel_mlp = false;
  bool qkv_bias = true;
  bool attention_out_bias = true;
  bool mlp_bias = true;
  bool tied_unembedding = true;
  double embedding_scale = 1;
  double attention_scale = 1;
  /// Scores s become cap x tanh(s / cap).
  std::optional<double> attention_cap;
  /// In radians a position, for each pair of a head's leading dimensions. With none, positions are learned embeddings.
  std::vector<float> rotary_frequencies;

  /// Of queries, keys and values together.
  Index qkv_heads() const { return heads + 2 * kv_heads; }
  /// In its linear layers.
  Index weights_per_block() const { return d_model * ((qkv_heads() + heads) * d_head + (gated_mlp ? 3 : 2) * d_mlp); }
};

}  // namespace mechgraph

#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// What tells one decoder-only transformer from another, from its config.json.
struct Architecture {
  /// Decides the names of the weights. `llama` has Mistral, Qwen and Gemma 1 too, and `gemma2` has Gemma 3.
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
  Index max_positions = 0;
  TokenId bos = 0;

  double norm_epsilon = 1e-5;
  /// Norms neither subtract the mean nor add a bias.
  bool rms_norm = false;
  /// A norm's gain is stored less 1.
  bool gains_less_one = false;
  /// Each head's queries and keys are normalised, before they rotate.
  bool qk_norm = false;
  /// Attention's and the MLP's outputs are normalised before they join the stream.
  bool output_norms = false;
  Activation activation = Activation::gelu_tanh;
  /// The activation is multiplied with a second projection.
  bool gated_mlp = false;
  /// Where there are any, each is an MLP of `d_mlp`, and a token goes through the likeliest `experts_per_token`.
  Index experts = 0;
  Index experts_per_token = 1;
  /// The weights of a token's experts are scaled to add up to 1.
  bool normalizes_routing = false;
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
  /// The same for the logits.
  std::optional<double> logit_cap;
  /// In radians a position, for each pair of a head's leading dimensions. With none, positions are learned embeddings.
  std::vector<float> rotary_frequencies;

  /// By block, or empty for none: whether a token sees only the last `window` tokens, itself included.
  std::vector<bool> sliding_blocks;
  Index window = 0;
  /// The `rotary_frequencies` of those blocks.
  std::vector<float> sliding_frequencies;

  bool slides(Index layer) const { return !sliding_blocks.empty() && sliding_blocks[layer]; }
  /// The longest row in which every block sees all earlier tokens.
  Index positions_within_window() const {
    return sliding_blocks.empty() ? max_positions : std::min(max_positions, window);
  }
  /// Of queries, keys and values together.
  Index qkv_heads() const { return heads + 2 * kv_heads; }
  /// In its linear layers.
  Index weights_per_block() const {
    return d_model *
           ((qkv_heads() + heads) * d_head + (gated_mlp ? 3 : 2) * d_mlp * std::max<Index>(experts, 1) + experts);
  }
};

}  // namespace mechgraph

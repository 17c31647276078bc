#pragma once

#include "engine/spec/mixer_spec.hpp"

namespace mechgraph {

enum class Nonlinearity { gelu_tanh, gelu_erf, silu };

struct MlpSpec {
  /// gpt-oss's gate: with g at most `limit` and u within it either way, g sigmoid(sharpness g) (u + 1).
  struct Clamp {
    double limit, sharpness;
  };

  Index d_mlp = 0;
  Nonlinearity nonlinearity = Nonlinearity::gelu_tanh;
  /// The nonlinearity is multiplied with a second projection.
  bool is_gated = false;
  bool has_bias = false;
  std::optional<Clamp> clamp;

  /// The outputs of the one or two projections of its input.
  Index projected() const { return (is_gated ? 2 : 1) * d_mlp; }
  Index weights(Index d_model) const { return d_model * (projected() + d_mlp); }
};

/// MLPs of which a router picks a few for each token.
struct ExpertsSpec {
  /// How a dense MLP in the same block is added to the experts.
  enum class Join {
    /// Times the sigmoid of one more projection of the input.
    gated,
    /// Each of the two outputs is normalised. The experts read the input before its norm's gain.
    normalized
  };

  Index count = 0;
  Index per_token = 1;
  /// The weights of a token's experts are scaled to add up to 1.
  bool normalizes_routing = false;
  MlpSpec each;
  Join join = Join::gated;
};

/// A block adds its mixer to the stream, and then its MLP: a dense one, experts, or both.
struct BlockSpec {
  MixerSpec mixer;
  std::optional<MlpSpec> mlp;
  std::optional<ExpertsSpec> experts;
  /// The mixer and the MLP read the stream through norms.
  bool input_norms = true;
  /// Their outputs are normalised before they join the stream.
  bool output_norms = false;
  /// The MLP reads the block's input, and not what the mixer has added.
  bool parallel_mlp = false;
  /// After the MLP, a small gated MLP whose second factor is an embedding of the token for this block.
  std::optional<MlpSpec> layer_embedding;
  /// At its end, the block multiplies the stream by a learned number.
  bool scales_stream = false;

  /// Null if the mixer is of another kind.
  const AttentionSpec* attention() const { return std::get_if<AttentionSpec>(&mixer); }
  AttentionSpec* attention() { return std::get_if<AttentionSpec>(&mixer); }
  Index mixer_width() const;
  /// The heads whose outputs make up that width. A DeltaNet's are those of its values.
  Index mixer_heads() const;
  /// Whether the experts are added to a dense MLP in this way.
  bool joins(ExpertsSpec::Join join) const { return mlp && experts && experts->join == join; }
  /// Whether the stream after the block is that before the MLP plus the MLP's output.
  bool ends_with_mlp() const { return !layer_embedding && !scales_stream; }

  /// The number of weights in all its linear layers, and in all but the mixer's.
  Index weights(Index d_model) const;
  Index mlp_weights(Index d_model) const;
  // These are for one token of a row, as a mixer's are.
  double flop(Index d_model, Index context_size) const;
  Index working_floats(Index context_size, bool is_accelerator) const;
  Index taped_floats(Index d_model, Index context_size) const;
  Index taped_mlp_floats(Index d_model) const;
};

}  // namespace mechgraph

#pragma once

#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

// A mixer is the layer of a block through which tokens see each other. Each kind has the same five counts:
// - `width`: of its heads' outputs together, which one linear layer then writes to the stream;
// - `weights`: in its linear layers, that last one included;
// - `flop`: for one token of a row, beside those layers;
// - `working_floats`: what a forward pass needs for each token, for a moment;
// - `taped_floats`: what it keeps for each token, for a backward pass.

/// Rotary position embedding. With n frequencies, dimension i of a head turns with dimension i + n.
struct RotarySpec {
  /// The angles, in radians a position. With none, nothing turns.
  std::vector<float> frequencies;
  /// Multiplies the dimensions that turn.
  double gain = 1;

  bool operator==(const RotarySpec&) const = default;
};

/// What the kernels of attention need to know.
struct AttentionShape {
  Index heads = 0;
  /// Each serves `heads / kv_heads` consecutive heads.
  Index kv_heads = 0;
  Index d_head = 0;
  double scale = 1;
  /// Scores s become cap x tanh(s / cap).
  std::optional<double> cap;
  /// A token sees only this many tokens, itself included.
  std::optional<Index> window;

  /// The position of the first token that a position sees.
  Index first_seen(Index position) const { return window ? std::max<Index>(position + 1 - *window, 0) : 0; }
  Index qkv_heads() const { return heads + 2 * kv_heads; }
  bool operator==(const AttentionShape&) const = default;
};

struct AttentionSpec : AttentionShape {
  /// How queries and keys are normalised before they turn.
  enum class QkNorm { none, each_head, all_heads };

  RotarySpec rotary;
  QkNorm qk_norm = QkNorm::none;
  /// Each head's values are normalised, with no gain.
  bool normalizes_values = false;
  /// Each head has one more score, for no token, so that its weights add up to less than 1.
  bool has_sinks = false;
  /// The heads' outputs are multiplied by the sigmoid of another projection of the input.
  bool has_gate = false;
  /// Values and keys come from one projection.
  bool values_are_keys = false;
  bool qkv_bias = false;
  bool out_bias = false;
  /// The earlier block whose keys and values this one uses, having none of its own. That block `lends_keys`.
  std::optional<Index> keys_from;
  bool lends_keys = false;

  /// The heads of queries, keys and values that the block computes itself.
  Index projected_heads() const { return keys_from ? heads : qkv_heads(); }
  /// Whether a bias of the values reaches the heads' outputs unchanged.
  bool passes_value_bias() const { return !normalizes_values && !has_sinks && !has_gate && !keys_from; }

  Index width() const { return heads * d_head; }
  Index weights(Index d_model) const { return d_model * (projected_heads() * d_head + (has_gate ? 2 : 1) * width()); }
  double flop(Index context_size) const;
  Index working_floats(Index context_size, bool is_accelerator) const;
  Index taped_floats(Index context_size) const;
};

/// A gated DeltaNet. Each head keeps a matrix from keys to values, which decays, and which each token corrects.
struct DeltaNetSpec {
  /// Each serves `value_heads / key_heads` consecutive heads.
  Index key_heads = 0;
  Index value_heads = 0;
  Index d_key = 0;
  Index d_value = 0;
  /// Queries, keys and values are first convolved over this many tokens.
  Index convolved_tokens = 0;

  /// The width of queries, keys and values together.
  Index channels() const { return 2 * key_heads * d_key + width(); }
  /// The channels, a gate for each output, and for each head the strength of its correction and its decay.
  Index projected() const { return channels() + width() + 2 * value_heads; }

  Index width() const { return value_heads * d_value; }
  Index weights(Index d_model) const { return d_model * (projected() + width()); }
  double flop(Index context_size) const;
  Index working_floats(Index context_size, bool is_accelerator) const;
  Index taped_floats(Index context_size) const;
};

using MixerSpec = std::variant<AttentionSpec, DeltaNetSpec>;

}  // namespace mechgraph

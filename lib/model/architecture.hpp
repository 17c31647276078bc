#pragma once

#include <string>

#include "base/types.hpp"

namespace mechgraph {

/// What tells one decoder-only transformer from another, from its config.json.
struct Architecture {
  enum class Family { gpt2, gpt_neox };

  Family family = Family::gpt2;
  Index layers = 0;
  Index heads = 0;
  Index d_model = 0;
  Index d_mlp = 0;
  Index vocabulary = 0;
  Index max_positions = 0;
  TokenId bos = 0;
  double norm_epsilon = 1e-5;
  bool tanh_gelu = true;
  /// The MLP reads the block's input, not attention's output.
  bool parallel_mlp = false;
  bool tied_unembedding = true;
  /// The leading dimensions of each head that rotate with position. With none, positions are learned embeddings.
  Index rotary_dimensions = 0;
  double rotary_base = 10'000;

  Index d_head() const { return d_model / heads; }
};

/// Refuses, by name, any family or setting that would be computed wrongly.
Architecture read_architecture(const Path& config_json);

/// A place in the model where activations are read, named as in TransformerLens.
struct Hook {
  enum class Point { resid_pre, attn_out, resid_mid, mlp_out, resid_post };

  Index layer = 0;
  Point point = Point::resid_pre;

  /// From a name such as "blocks.6.hook_resid_pre".
  static Hook parse(const std::string& name);
  std::string name() const;
  /// Refuses a hook that the model does not have.
  void check(const Architecture& architecture) const;
  /// The number of blocks that must run, wholly or in part.
  Index blocks_needed() const { return point == Point::resid_pre ? layer : layer + 1; }
};

}  // namespace mechgraph

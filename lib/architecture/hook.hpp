#pragma once

#include <string>

#include "architecture/architecture.hpp"

namespace mechgraph {

/// A place in the model where activations are read.
struct Hook {
  /// As in TransformerLens, `attn_out` and `mlp_out` are what joins the stream. The last two come before the output
  /// norm of a model that has those.
  enum class Point { resid_pre, attn_out, resid_mid, mlp_out, resid_post, attn_unnormed, mlp_unnormed };

  Index layer = 0;
  Point point = Point::resid_pre;

  /// From TransformerLens's name, such as "blocks.6.hook_resid_pre", or that of a Hugging Face module whose output is
  /// meant, such as "model.layers.5.mlp". Refuses a hook that the model does not have.
  static Hook parse(const std::string& name, const Architecture& architecture);
  /// TransformerLens's, where it has one.
  std::string name() const;
  /// The number of blocks that must run, wholly or in part.
  Index blocks_needed() const { return point == Point::resid_pre ? layer : layer + 1; }
  bool operator==(const Hook&) const = default;
};

}  // namespace mechgraph

#pragma once

#include <compare>
#include <string>

#include "engine/spec/architecture.hpp"

namespace mechgraph {

/// A place in the model where activations are read. Hooks compare in the order in which the model reaches them.
struct Hook {
  enum class Point {
    resid_pre,
    /// The outputs of the mixer's heads, head after head.
    z,
    /// Only a model with output norms has the two `unnormed` points.
    attn_unnormed,
    /// As in TransformerLens, `attn_out` and `mlp_out` are what joins the stream.
    attn_out,
    resid_mid,
    /// The MLP's own copy of the stream; that normalised; and that with the norm's gain and bias.
    mlp_stream,
    mlp_normalized,
    mlp_in,
    mlp_unnormed,
    mlp_out,
    /// What the embedding of the token for this block adds to the stream, where a block has one.
    layer_embedding_out,
    resid_post
  };

  Index layer = 0;
  Point point = Point::resid_pre;

  /// From TransformerLens's name, such as "blocks.6.hook_resid_pre", or that of a Hugging Face module, such as
  /// "model.layers.5.mlp". That means its output, unless ".input" follows. Refuses a hook that the model does not have.
  static Hook parse(const std::string& name, const Architecture& architecture);
  /// TransformerLens's, where it has one.
  std::string name() const;
  Index width(const Architecture& model) const {
    return point == Point::z ? model.blocks[layer].mixer_width() : model.d_model;
  }
  /// The stream, or what is added to it. Only those are changed by centring a model's weights.
  bool is_of_the_stream() const {
    return point != Point::z && point != Point::mlp_normalized && point != Point::mlp_in;
  }
  /// The number of blocks that must run, wholly or in part.
  Index blocks_needed() const { return point == Point::resid_pre ? layer : layer + 1; }
  auto operator<=>(const Hook&) const = default;
};

}  // namespace mechgraph

#pragma once

#include <functional>
#include <span>
#include <vector>

#include "architecture/hook.hpp"
#include "compute/linear.hpp"
#include "model/embedding.hpp"
#include "model/norm.hpp"
#include "model/rotary.hpp"

namespace mechgraph {

/// Sees the activations at a hook, [tokens, d_model] in fp32, during its call only. What it writes there is what the
/// model goes on with.
struct Tap {
  Hook hook;
  std::function<void(const Tensor&)> visit;
};

/// A model's embedding and its first blocks. Later blocks are not read.
class Transformer {
 public:
  Transformer(const Checkpoint& checkpoint, Index blocks, const Device& device);

  /// What such a transformer holds on the device, and what a batch needs for each token.
  static Index weight_bytes(const Architecture& model, Index blocks, const Device& device);
  static Index bytes_per_token(const Architecture& model, Index context_size, const Device& device);

  /// Runs until every tap has been visited, and no further. No padding is computed. A tap that only reads changes no
  /// bit of what the others see.
  void forward(const Ragged<TokenId>& sequences, std::span<const Tap> taps);

 private:
  struct Output {
    Linear projection;
    Norm norm;
  };
  struct Block {
    Norm attention_norm;
    Linear qkv;
    Norm query_norm, key_norm;
    Output attention_out;
    Norm mlp_norm;
    Linear mlp_in;
    std::optional<Linear> mlp_up;
    Output mlp_out;
  };

  class Taps;

  /// The inputs of the block's two output projections.
  Tensor attend(const Block& block, const Tensor& residual, const Attention& attention, const Rotary& rotary);
  Tensor expand(const Block& block, const Tensor& residual);
  /// What joins the stream. The hooks lie before and after the output's norm.
  Tensor project(const Output& output, const Tensor& x, Hook unnormed, Hook normed, Taps& taps);

  Architecture architecture_;
  Device device_;
  Embedding embedding_;
  std::vector<Block> blocks_;
  Buffer residual_, projected_, qkv_, heads_, hidden_, up_;
};

}  // namespace mechgraph

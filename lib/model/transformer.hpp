#pragma once

#include <functional>
#include <span>
#include <vector>

#include "architecture/hook.hpp"
#include "compute/linear.hpp"
#include "model/embedding.hpp"
#include "model/mlp.hpp"
#include "model/norm.hpp"
#include "model/rotary.hpp"

namespace mechgraph {

/// Sees the activations at a hook, [tokens, its width] in fp32, during its call only. What it writes there is what the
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
  struct Block {
    Norm attention_norm;
    Linear qkv;
    Norm query_norm, key_norm;
    Linear attention_out;
    Norm attention_out_norm, mlp_norm;
    Mlp mlp;
    Norm mlp_out_norm;
  };
  /// How the tokens of a batch see each other, in the blocks with a window or in those without.
  struct Sight {
    Attention attention;
    Rotary rotary;
  };

  class Taps;

  /// What attention adds to the stream. Undefined if the last tap came before that.
  Tensor attend(Index layer, const Tensor& residual, const Sight& sight, Taps& taps);
  /// The MLP's input, in the operand type.
  Tensor prepare_mlp(Index layer, const Tensor& residual, Taps& taps) const;
  /// What joins the stream, from a sublayer's output. The hooks lie before and after the output's norm.
  Tensor finish(const Norm& norm, Tensor output, Hook unnormed, Hook normed, Taps& taps) const;

  Architecture architecture_;
  Device device_;
  Embedding embedding_;
  std::vector<Block> blocks_;
  Buffer residual_, projected_, qkv_, heads_;
  Mlp::Memory mlp_memory_;
};

}  // namespace mechgraph

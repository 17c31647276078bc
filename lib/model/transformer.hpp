#pragma once

#include <vector>

#include "model/attention.hpp"
#include "model/embedding.hpp"
#include "model/layer_norm.hpp"
#include "model/linear.hpp"
#include "model/rotary.hpp"

namespace mechgraph {

/// A model up to one hook. Later blocks are neither read nor run.
class Transformer {
 public:
  Transformer(const Checkpoint& checkpoint, const Hook& hook, const Device& device);

  /// The activations at the hook, [tokens, d_model] in fp32, valid until the next call. No padding is computed.
  Tensor run(const Ragged<TokenId>& sequences);

 private:
  struct Block {
    LayerNorm attention_norm;
    Linear qkv;
    Linear attention_out;
    LayerNorm mlp_norm;
    Linear mlp_in;
    Linear mlp_out;
  };

  /// The inputs of the block's two output projections.
  Tensor attend(const Block& block, const Tensor& residual, const PackedAttention& attention, const Rotary& rotary);
  Tensor expand(const Block& block, const Tensor& residual);

  Architecture architecture_;
  Hook hook_;
  Device device_;
  Embedding embedding_;
  std::vector<Block> blocks_;
  Buffer residual_, normed_, qkv_, heads_, hidden_;
};

}  // namespace mechgraph

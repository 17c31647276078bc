#pragma once

#include <vector>

#include "architecture/hook.hpp"
#include "compute/attention.hpp"
#include "compute/linear.hpp"
#include "model/embedding.hpp"
#include "model/norm.hpp"
#include "model/rotary.hpp"

namespace mechgraph {

/// A model up to one hook. Later blocks are neither read nor run.
class Transformer {
 public:
  Transformer(const Checkpoint& checkpoint, const Hook& hook, const Device& device);

  /// The activations at the hook, [tokens, d_model] in fp32, valid until the next call. No padding is computed.
  Tensor run(const Ragged<TokenId>& sequences);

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

  /// The inputs of the block's two output projections.
  Tensor attend(const Block& block, const Tensor& residual, const PackedAttention& attention, const Rotary& rotary);
  Tensor expand(const Block& block, const Tensor& residual);
  /// Adds to the stream. A hook on that output wants it `alone`, and then it replaces the stream.
  void write(const Output& output, const Tensor& x, bool alone, const Tensor& residual) const;

  Architecture architecture_;
  Hook hook_;
  Device device_;
  Embedding embedding_;
  std::vector<Block> blocks_;
  Buffer residual_, normed_, qkv_, heads_, hidden_, up_;
};

}  // namespace mechgraph

#pragma once

#include "base/ragged.hpp"
#include "engine/compute/linear.hpp"
#include "engine/layers/checkpoint.hpp"
#include "engine/layers/norm.hpp"

namespace mechgraph {

/// Each token's position in its sequence, [tokens].
Tensor positions_of(const Ragged<TokenId>& sequences, const Device& device);

/// The residual stream before the first block, and the embeddings for each block where a model has them.
class Embedding {
 public:
  Embedding(const Checkpoint& checkpoint, const Device& device);

  /// What it holds on the device.
  static Index weight_bytes(const Architecture& model, const Device& device);

  /// `positions` is [tokens]; `out` is [tokens, d_model].
  void apply(const std::vector<TokenId>& tokens, const Tensor& positions, Tensor out) const;
  /// [tokens, layers, width], from the result of `apply`. Undefined if the blocks have no `layer_embedding`.
  Tensor for_each_block(const std::vector<TokenId>& tokens, const Tensor& embedded) const;

 private:
  struct ForEachBlock {
    Linear projection;
    Norm norm;
    decltype(LayerEmbeddingTable::rows) rows;
  };

  Device device_;
  Tensor tokens_;
  Tensor positions_;  ///< undefined unless they are learned
  std::optional<ForEachBlock> for_each_block_;
};

}  // namespace mechgraph

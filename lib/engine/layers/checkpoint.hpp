#pragma once

#include "engine/layers/weights.hpp"
#include "engine/spec/architecture.hpp"

namespace mechgraph {

/// A model whose weights are read on request. The caller may change the tensors that it gets.
struct Checkpoint {
  Architecture spec;
  std::function<Tensor()> token_embedding;     ///< [vocabulary, d_model], not scaled
  std::function<Tensor()> position_embedding;  ///< [max_positions, d_model]; undefined unless positions are learned
  /// Only of a model whose blocks have a `layer_embedding`.
  std::function<LayerEmbeddingTable()> layer_embedding_table;
  /// Without its experts.
  std::function<BlockWeights(Index layer)> block;
  std::function<MlpWeights(Index layer, Index number)> expert;
  std::function<Affine()> final_norm;
  std::function<Tensor()> unembedding;  ///< [vocabulary, d_model]

  const Architecture& architecture() const { return spec; }
};

/// What a block's biases add to the heads' outputs of every token, [the mixer's width]: the bias of the values, and
/// with `of_norm_too` that of the norm before them. It is 0 where no bias reaches those outputs unchanged.
Tensor value_bias(const BlockWeights& block, const BlockSpec& spec, bool of_norm_too);

}  // namespace mechgraph

#pragma once

#include <functional>

#include "engine/compute/tensors.hpp"
#include "engine/spec/architecture.hpp"

namespace mechgraph {

struct MlpWeights {
  Affine in;  ///< what the activation is applied to
  Affine out;
  Affine up;  ///< undefined without a gate
};

struct BlockWeights {
  Affine attention_norm;
  Affine qkv;  ///< outputs ordered [heads + 2 kv_heads, d_head]: queries, keys, values
  Affine attention_out;
  Affine mlp_norm;
  // These are undefined where the architecture has none.
  MlpWeights mlp;
  Affine router;  ///< from the MLP's input to a logit for each expert
  Affine query_norm, key_norm;
  Affine attention_out_norm, mlp_out_norm;
};

/// A model's weights in one layout, whatever its family calls them. Each is read on request, as fp32 on the CPU.
class Checkpoint {
 public:
  /// Gives the tensor that has either name, as fp32 on the CPU, which the caller may change.
  using Source = std::function<Tensor(const std::string& name, const std::string& prefixed, const Shape& shape)>;

  Checkpoint(Source source, Architecture architecture);

  const Architecture& architecture() const { return architecture_; }
  Tensor token_embedding() const;     ///< [vocabulary, d_model], not scaled
  Tensor position_embedding() const;  ///< [max_positions, d_model]; undefined for a rotary model
  BlockWeights block(Index layer) const;
  MlpWeights expert(Index layer, Index number) const;
  /// What a block's biases add to every token's heads' outputs, [heads x d_head]: that of the values, and with
  /// `of_norm_too` that of the norm before them.
  Tensor value_bias(Index layer, bool of_norm_too) const;
  Affine final_norm() const;
  Tensor unembedding() const;  ///< [vocabulary, d_model]

 private:
  struct Names;
  const Names& names() const;
  Tensor load(const std::string& name, const Shape& shape) const;
  Affine norm(const std::string& name, Index width) const;
  Affine linear(const std::string& name, Index in, Index out, bool has_bias) const;
  std::string name_of_block(Index layer) const;
  Affine qkv(const std::string& block) const;
  MlpWeights mlp(const std::string& prefix) const;

  Source source_;
  Architecture architecture_;
};

}  // namespace mechgraph

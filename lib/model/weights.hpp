#pragma once

#include <functional>

#include "architecture/architecture.hpp"
#include "compute/tensors.hpp"

namespace mechgraph {

struct BlockWeights {
  Affine attention_norm;
  Affine qkv;  ///< outputs ordered [heads + 2 kv_heads, d_head]: queries, keys, values
  Affine attention_out;
  Affine mlp_norm;
  Affine mlp_in;  ///< what the activation is applied to
  Affine mlp_out;
  // These are undefined where the architecture has none.
  Affine mlp_up;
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
  Affine final_norm() const;
  Tensor unembedding() const;  ///< [vocabulary, d_model]

 private:
  struct Names;
  const Names& names() const;
  Tensor load(const std::string& name, const Shape& shape) const;
  Affine norm(const std::string& name, Index width) const;
  Affine linear(const std::string& name, Index in, Index out, bool has_bias) const;
  Affine qkv(const std::string& block) const;

  Source source_;
  Architecture architecture_;
};

}  // namespace mechgraph

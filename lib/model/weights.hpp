#pragma once

#include "model/architecture.hpp"
#include "model/tensors.hpp"

namespace mechgraph {

/// Of a linear layer, weight [in, out] and bias [out]. Of a layer norm, gain and bias [d_model].
struct Affine {
  Tensor weight;
  Tensor bias;
};

struct BlockWeights {
  Affine attention_norm;
  Affine qkv;  ///< outputs ordered [3, heads, d_head]
  Affine attention_out;
  Affine mlp_norm;
  Affine mlp_in;
  Affine mlp_out;
};

/// A model's weights in one layout, whatever its family calls them. Each is read on request, as fp32 on the CPU.
class Checkpoint {
 public:
  Checkpoint(const Path& safetensors, const Architecture& architecture);

  const Architecture& architecture() const { return architecture_; }
  Tensor token_embedding() const;     ///< [vocabulary, d_model]
  Tensor position_embedding() const;  ///< [max_positions, d_model]; undefined for a rotary model
  BlockWeights block(Index layer) const;
  Affine final_norm() const;
  Tensor unembedding() const;  ///< [vocabulary, d_model]

 private:
  struct Names;
  const Names& names() const;
  Affine norm(const std::string& name) const;
  Affine linear(const std::string& name, Index in, Index out) const;

  SafetensorsFile file_;
  Architecture architecture_;
  std::string prefix_;
};

}  // namespace mechgraph

#pragma once

#include <optional>
#include <vector>

#include "engine/compute/linear.hpp"
#include "engine/compute/screened_encoder.hpp"

namespace mechgraph {

/// The encoder on a CPU. Each thread takes a block of tokens through tiles of features, and sparsifies each tile while
/// it is still in cache. Where screening pays, it takes the place of the dense product, in either precision.
class TiledEncoder {
 public:
  /// `weight` [d_in, d_sae] and `bias` [d_sae] are fp32.
  TiledEncoder(const Tensor& weight, const Tensor& bias, std::optional<Index> top_k, Precision precision);

  /// `inputs` [tokens, d_in] is fp32 and contiguous.
  SparseCodes encode(const Tensor& inputs) const;

 private:
  SparseCodes encode_densely(const Tensor& inputs) const;

  std::optional<Index> top_k_;
  Device device_;
  /// Exactly one of these two members is set.
  std::optional<ScreenedEncoder> screened_;
  std::vector<Linear> tiles_;
};

}  // namespace mechgraph

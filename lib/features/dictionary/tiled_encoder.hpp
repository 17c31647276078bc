#pragma once

#include <optional>
#include <vector>

#include "features/dictionary/sparsify.hpp"
#include "model/linear.hpp"

namespace mechgraph {

/// The encoder on a CPU. Each thread takes a block of tokens through tiles of features, and sparsifies each tile while
/// it is still in cache.
///
/// In fp32, on a CPU with fast bf16, the tiles are first *screened* in bf16. Rounding both operands moves x . w by at
/// most 2^-7 |x| |w|, so most features are proved to be off at half the cost, and only the rest are computed in fp32.
/// The codes are those of fp32.
class TiledEncoder {
 public:
  /// `weight` [d_in, d_sae] and `bias` [d_sae] are fp32.
  TiledEncoder(const Tensor& weight, const Tensor& bias, std::optional<Index> top_k, Precision precision);

  /// `inputs` [tokens, d_in] is fp32 and contiguous.
  SparseCodes encode(const Tensor& inputs) const;

 private:
  SparseCodes encode_block(const Tensor& inputs) const;

  std::optional<Index> top_k_;
  bool screens_;
  Device tile_device_;
  std::vector<Linear> tiles_;
  /// For screening: the weights as [d_sae, d_in], the biases, and each feature's bound on the error for an input of
  /// length 1.
  Tensor exact_rows_, bias_, error_bounds_;
};

}  // namespace mechgraph

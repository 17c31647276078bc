#pragma once

#include <optional>
#include <vector>

#include "engine/compute/int16_matrix.hpp"
#include "engine/compute/screened_encoder.hpp"
#include "engine/compute/sparsify.hpp"

namespace mechgraph {

/// The encoder on a CPU. Each thread takes a block of tokens through tiles of features, and sparsifies each tile while
/// it is still in cache. Where screening pays, it takes the place of the dense product, in any precision.
class TiledEncoder {
 public:
  /// The weight [d_in, d_sae] and the bias [d_sae] are fp32.
  TiledEncoder(const Affine& weights, std::optional<Index> top_k, Precision precision, Batches batches = Batches::many);

  /// `inputs` [tokens, d_in] is fp32 and contiguous.
  SparseCodes encode(const Tensor& inputs) const;

 private:
  /// A thread's tokens, while the tiles go by.
  struct TokenBlock {
    Tensor operand;
    std::optional<Int16Rows> rounded;
    std::vector<TokenSparsifier> sparsifiers;
  };

  /// `rounded` is null, or has just those features.
  void add_features(Range features, const Int16Matrix* rounded, TokenBlock& block) const;

  std::optional<Index> top_k_;
  Device device_;
  Tensor bias_;
  /// Exactly one of these four members is set. `weight_` is for one batch in int16, which rounds it a part at a time.
  Tensor weight_;
  std::optional<ScreenedEncoder> screened_;
  std::optional<Int16Matrix> rounded_;
  std::vector<Product> tiles_;
};

}  // namespace mechgraph

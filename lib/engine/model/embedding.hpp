#pragma once

#include "base/ragged.hpp"
#include "engine/model/weights.hpp"

namespace mechgraph {

/// Each token's position within its sequence, [tokens]. With `skipped`, each sequence lacks that many of its first
/// tokens.
Tensor positions_of(const Ragged<TokenId>& sequences, const Device& device, const std::vector<Index>& skipped = {});

/// The residual stream before the first block.
class Embedding {
 public:
  Embedding(const Checkpoint& checkpoint, const Device& device);

  /// `positions` is [tokens]; `out` is [tokens, d_model].
  void apply(const std::vector<TokenId>& tokens, const Tensor& positions, Tensor out) const;

 private:
  Device device_;
  Tensor tokens_;
  Tensor positions_;  ///< undefined for a rotary model
};

}  // namespace mechgraph

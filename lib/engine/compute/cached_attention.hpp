#pragma once

#include "engine/compute/ops.hpp"

namespace mechgraph {

/// Attention of the next tokens of some sequences to those before them, on any device. Everything is fp32.
///
/// A block's `memory` is [2, sequences, kv_heads, capacity, d_head]: the keys, and then the values.
class CachedAttention {
 public:
  /// The offsets are those of `Ops::attention`, for the new tokens. `earlier` counts each sequence's other tokens.
  CachedAttention(const AttentionShape& shape, const std::vector<Index>& offsets, const std::vector<Index>& earlier,
                  const Device& device);

  /// Adds the new tokens' keys and values, [tokens, 2 kv_heads, d_head]. It makes or grows the memory as needed.
  void store(const Tensor& keys_and_values, Tensor& memory) const;
  /// From queries [tokens, heads, d_head] to the heads' outputs, after `store`.
  Tensor attend(const Tensor& queries, const Tensor& sinks, const Tensor& memory) const;

 private:
  AttentionShape shape_;
  Index sequences_;
  /// The most new tokens of one sequence.
  Index longest_ = 0;
  Index capacity_ = 0;
  /// The positions that any new token sees.
  Range seen_;
  /// For each new token: its place among [sequences x longest], and the rows of `d_head` that it has in a memory.
  Tensor slots_, rows_;
  /// The position of each of those places, [sequences, longest].
  Tensor positions_;
};

}  // namespace mechgraph

#pragma once

#include <vector>

#include "architecture/architecture.hpp"
#include "compute/tensors.hpp"

namespace mechgraph {

/// Causal self-attention over sequences that lie end to end: sequence s is the tokens [offsets[s], offsets[s + 1]).
class PackedAttention {
 public:
  /// The architecture must outlive it.
  PackedAttention(const Architecture& architecture, std::vector<Index> offsets, const Device& device);

  /// `qkv` [tokens, heads + 2 kv_heads, d_head] is fp32. `out` [tokens, heads, d_head] is fp32 or bf16.
  void apply(const Tensor& qkv, const Tensor& out) const;

 private:
  void apply_tuned(const Tensor& qkv, const Tensor& out) const;
  void apply_padded(const Tensor& qkv, const Tensor& out) const;

  const Architecture* model_;
  std::vector<Index> offsets_;
  /// Where each token lies in a rectangle [sequences, longest_], which libtorch's kernels need. Not on the tuned path.
  Tensor slots_;
  Index longest_ = 0;
};

/// In place. The entries from `visible` to `size` become 0.
void causal_softmax(float* scores, Index visible, Index size);

}  // namespace mechgraph

#pragma once

#include "engine/compute/ops.hpp"

// On a GPU, a model that is stored in bf16 goes through FlashAttention in that precision, without padding. Gemma 2's
// capped scores, gpt-oss's sinks and, in fp32, rows longer than a sliding window are computed explicitly.

namespace mechgraph {

/// As `Ops::attention`. Sequences of like length are padded to a rectangle, for libtorch's fused kernels. It is
/// fp32 in every precision: Pythia's scores are so large that queries and keys in bf16 put its stream off by half.
FusedAttention torch_attention(const AttentionShape& shape, const std::vector<Index>& offsets, const Device& device);

/// The weights [..., queries, keys] of explicit attention, in fp32. `bias` is 0 where a query sees a key, and -infinity
/// elsewhere. `sinks` is undefined, or broadcasts to [..., queries, 1]. Of `shape`, only the scale and the cap count.
Tensor attention_pattern(const Tensor& queries, const Tensor& keys, const Tensor& bias, const AttentionShape& shape,
                         const Tensor& sinks);

/// Sinks [heads] for patterns [..., heads, queries, keys].
inline Tensor by_head(const Tensor& sinks) {
  return sinks.defined() ? sinks.view({-1, 1, 1}) : sinks;
}

}  // namespace mechgraph

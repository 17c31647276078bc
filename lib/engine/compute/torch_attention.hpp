#pragma once

#include "engine/compute/ops.hpp"

namespace mechgraph {

/// As `Ops::attention`. Sequences of like length are padded to a rectangle, for libtorch's fused kernels. It is
/// fp32 in every precision: Pythia's scores are so large that queries and keys in bf16 put its stream off by half.
Attention torch_attention(const AttentionSpec& spec, const std::vector<Index>& offsets, const Device& device);

/// The weights [..., queries, keys] of explicit attention, in fp32. `bias` is 0 where a query sees a key, and -infinity
/// elsewhere.
Tensor attention_pattern(const Tensor& queries, const Tensor& keys, const Tensor& bias, double scale = 1,
                         std::optional<double> cap = {});

}  // namespace mechgraph

#pragma once

#include "engine/compute/ops.hpp"

namespace mechgraph {

/// As `Ops::attention`, with no padding.
FusedAttention cpu_attention(const AttentionShape& shape, const std::vector<Index>& offsets);

/// In place. The entries from `visible` to `size` become 0. `sink` is one more score, if it is not null.
void causal_softmax(float* scores, Index visible, Index size, const float* sink = nullptr);

}  // namespace mechgraph

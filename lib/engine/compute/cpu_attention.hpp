#pragma once

#include "engine/compute/ops.hpp"

namespace mechgraph {

/// As `Ops::attention`, with no padding.
Attention cpu_attention(const AttentionSpec& spec, const std::vector<Index>& offsets);

/// In place. The entries from `visible` to `size` become 0.
void causal_softmax(float* scores, Index visible, Index size);

}  // namespace mechgraph

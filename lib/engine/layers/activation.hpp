#pragma once

#include "engine/compute/tensors.hpp"
#include "engine/spec/block_spec.hpp"

namespace mechgraph {

/// Writes an MLP's hidden layer [tokens, d_mlp] into `out`, which is fp32 or bf16. `x` is fp32 and has the first
/// projection, and for a gated MLP the second as more columns. Both are contiguous.
/// Unless `slopes` is null, each x becomes the slope of its output, and `slopes` is set to x.
void activate(const Tensor& x, const Tensor& out, const MlpSpec& spec, Tensor* slopes);

}  // namespace mechgraph

#pragma once

#include "engine/compute/tensors.hpp"
#include "engine/spec/architecture.hpp"

namespace mechgraph {

/// An MLP's hidden layer [..., d_mlp], from its first product. A gated MLP's second product follows as more
/// columns.
Tensor activated(const Tensor& x, const Architecture& model);

/// The same into `out`, and each x becomes the slope of its output, which is all that the backward pass needs. Both are
/// contiguous matrices; x is fp32, and `out` fp32 or bf16.
void activate_with_slopes(const Tensor& x, const Tensor& out, const Architecture& model);

}  // namespace mechgraph

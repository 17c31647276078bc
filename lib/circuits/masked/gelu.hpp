#pragma once

#include "model/tensors.hpp"

namespace mechgraph {

/// out = GELU(x), and x becomes its slope there, which is all that the backward pass needs. Both are contiguous
/// matrices on the CPU; x is fp32, and `out` fp32 or bf16.
void gelu_with_slope(const Tensor& x, const Tensor& out, bool tanh_form);

}  // namespace mechgraph

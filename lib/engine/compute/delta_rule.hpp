#pragma once

#include "engine/compute/ops.hpp"

namespace mechgraph {

/// As `Ops::delta_rule`, a token at a time, with each head's state in the cache.
Tensor cpu_delta_rule(const DeltaInputs& inputs, const std::vector<Index>& offsets, Tensor* states);

/// The delta rule in matrix products, 64 tokens of every sequence at a time, on any device. Autograd can differentiate
/// it.
Tensor torch_delta_rule(const DeltaInputs& inputs, const std::vector<Index>& offsets, Tensor* states);

}  // namespace mechgraph

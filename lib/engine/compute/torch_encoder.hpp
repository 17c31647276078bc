#pragma once

#include "engine/compute/ops.hpp"

namespace mechgraph {

/// As `Ops::sparsify`, on the tensor's device. TopK never waits for the device; without it, two counts are read back.
CodeMatrix torch_sparsify(const Tensor& preactivations, const Sparsity& sparsity);

/// Takes `inputs` [tokens, d_in] as many at a time as the budget allows. `encode` gets those in the operand type, and
/// memory for their pre-activations, [those tokens, d_sae]. That is taken from `scratch`, a flat fp32 array of at least
/// d_sae, unless it is undefined.
CodeMatrix encode_in_tiles(
    const Tensor& inputs, Index d_sae, const Device& device, const Tensor& scratch,
    const std::function<CodeMatrix(const Tensor& operand, const Tensor& preactivations)>& encode);

/// As `Ops::encoder`, a tile of tokens at a time.
Encoder torch_encoder(const Affine& weights, const Sparsity& sparsity, const Device& device);

}  // namespace mechgraph

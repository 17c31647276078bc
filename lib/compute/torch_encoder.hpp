#pragma once

#include "compute/ops.hpp"

namespace mechgraph {

/// As `Ops::sparsify`, on the tensor's device. TopK never waits for the device; without it, two counts are read back.
CodeMatrix torch_sparsify(const Tensor& preactivations, const Sparsity& sparsity);

/// Of a batch of `tokens`, how many have their pre-activations in memory at once.
Index tokens_per_tile(Index tokens, Index d_sae, const Device& device);

/// As `Ops::encoder`, a tile of tokens at a time.
Encoder torch_encoder(const Affine& weights, const Sparsity& sparsity, const Device& device);

}  // namespace mechgraph

#pragma once

#include "engine/compute/ops.hpp"

namespace mechgraph {

/// As `Ops::sparsify`, on the tensor's device. TopK never waits for the device. Without it, two counts are read back,
/// unless there is `room` as for an `Encoder`.
CodeMatrix torch_sparsify(const Tensor& preactivations, const Sparsity& sparsity, std::optional<Index> room = {});

/// As `Ops::encoder`, a tile of tokens at a time.
Encoder torch_encoder(const Affine& weights, const Sparsity& sparsity, const Device& device);

}  // namespace mechgraph

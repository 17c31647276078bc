#pragma once

#include "base/ragged.hpp"
#include "engine/model/weights.hpp"

namespace mechgraph {

/// Two blocks, with all that sets the family apart: shared heads, rotation, caps and so on. `d_model` is a multiple
/// of 8.
Architecture small_architecture(Architecture::Family family, Index d_model);

/// Random weights, at the scales of a trained model. They are the same on every machine.
Checkpoint random_checkpoint(const Architecture& architecture);

/// Of these lengths. No token is BOS.
Ragged<TokenId> random_sequences(const Architecture& architecture, const std::vector<Index>& lengths);

}  // namespace mechgraph

#pragma once

#include "engine/edges/masked_model.hpp"

// How the edge-masked model spends a device's budget. None of this needs its weights.

namespace mechgraph {

/// Refuses weights that do not fit.
Budget left_beside(const MaskedModel::Footprint& footprint, const Budget& budget);

/// The tokens in a batch. The device's budget is what is left for batches.
Index most_batch_rows(const EdgeGraph& graph, const MaskedModel::Footprint& footprint, const Device& device,
                      bool with_corrupt);
/// Refuses a batch of `rows` tokens that does not fit, as a single long prompt may not.
void require_room_for_rows(Index rows, const MaskedModel::Footprint& footprint, const Budget& budget);

/// Whether `FullPasses` of that size are kept, in the budget that the weights leave.
bool can_remember(Index bytes, const Budget& budget);

}  // namespace mechgraph

#pragma once

#include "engine/tracing/edge_weights.hpp"
#include "job/ranks/communicator.hpp"

namespace mechgraph {

/// Collective. A traced prompt's graph with its edges, on the root. Each layer's batches are dealt to the ranks in
/// turn.
std::optional<AttributionGraph> spread_rows(const Communicator& comm, const ReplacementModel& model,
                                            const PromptTrace& trace, std::optional<Index> most_features,
                                            bool shows_progress);

}  // namespace mechgraph

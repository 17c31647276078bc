#pragma once

#include "base/memory.hpp"
#include "features/results/settings.hpp"

namespace mechgraph {

// What a rank holds in the stages of a run.

Index profile_bytes(Index d_sae, int ranks);
/// The most memory that a rank's kept activations take, if all activations number `nonzeros`.
Index event_bytes(Index d_sae, Index nonzeros, const GraphSettings& settings, int ranks);
Index map_bytes(Index features, const RunSettings& settings);

// Each refuses what cannot fit one rank's budget, with its size.

/// Before any work: what every feature of the dictionary takes, mapped or not.
void require_room_for_dictionary(Index d_sae, int ranks, const Budget& budget);

/// Before the activations are read: the most that the features' events can take.
void require_room_for_events(Index d_sae, Index nonzeros, const GraphSettings& settings, int ranks,
                             const Budget& budget);

/// As soon as it is known how many features are selected.
void require_room_for_maps(Index features, const RunSettings& settings, const Budget& budget);

}  // namespace mechgraph

#pragma once

#include <vector>

#include "features/activations/activations.hpp"
#include "features/graphs/graph_file.hpp"
#include "features/profiles/profile.hpp"

namespace mechgraph {

/// Collective. Gives each of this rank's features that has a graph the heaviest whole words at its events. `profiles`
/// start at the feature `first`.
void add_event_words(const Communicator& comm, const Activations& activations, const GraphFile& graphs, Index first,
                     std::vector<Profile>& profiles);

}  // namespace mechgraph

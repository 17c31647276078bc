#pragma once

#include <vector>

#include "features/activations/activations.hpp"
#include "features/graphs/vocabulary.hpp"
#include "features/profiles/profile.hpp"

namespace mechgraph {

/// Collective. For each of this rank's graphs, the heaviest whole words at its events. Only the events are read.
std::vector<std::vector<Word>> event_words(const Communicator& comm, const Activations& activations,
                                           const std::vector<FeatureGraph>& mine);

}  // namespace mechgraph

#pragma once

#include <optional>

#include "features/activations/activations.hpp"
#include "features/activations/sources.hpp"
#include "features/profiles/profile.hpp"

namespace mechgraph {

/// Collective. Three passes over the activations. Returns a profile for each feature of this rank's block of the
/// dictionary, without words. The activations drawn from an interval all differ in their tokens within `radius`.
std::vector<Profile> profile_features(const Communicator& comm, const Activations& activations,
                                      std::optional<SourceFile>& sources, Index radius, Index seed);

}  // namespace mechgraph

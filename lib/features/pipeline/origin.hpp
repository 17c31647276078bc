#pragma once

#include "features/activations/manifest.hpp"
#include "features/formats/locate.hpp"
#include "features/results/settings.hpp"

namespace mechgraph {

/// Where a run names no dictionary but reads another run's activations, fills in that run's model, dictionary and
/// precision.
RunSettings with_origin(RunSettings settings);

/// Refuses a dictionary that is not the one behind these activations, as far as their manifest can tell.
std::shared_ptr<const Decoder> load_decoder(const DictionarySettings& dictionary, const Manifest& manifest,
                                            const HubSettings& hub = HubSettings::from_environment());

/// The same check alone. A dictionary that is not on this machine is checked when its weights are needed.
void check_dictionary_if_here(const DictionarySettings& dictionary, const Manifest& manifest);

}  // namespace mechgraph

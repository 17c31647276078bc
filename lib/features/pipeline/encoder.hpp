#pragma once

#include "compute/device.hpp"
#include "features/codes/codes.hpp"
#include "features/formats/locate.hpp"

namespace mechgraph {

/// Loads the dictionary, and its model up to the hook.
EncodeFunction load_encoder(const PretrainedDictionary& dictionary, const Device& device);

}  // namespace mechgraph

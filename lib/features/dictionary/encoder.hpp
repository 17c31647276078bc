#pragma once

#include "features/codes/codes.hpp"
#include "features/formats/locate.hpp"
#include "model/device.hpp"

namespace mechgraph {

/// Loads the dictionary, and its model up to the hook. The first batch goes to `report_health`.
EncodeFunction load_encoder(const PretrainedDictionary& dictionary, const Device& device);

}  // namespace mechgraph

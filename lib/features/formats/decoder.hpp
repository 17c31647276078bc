#pragma once

#include "base/ragged.hpp"
#include "features/formats/locate.hpp"

namespace mechgraph {

/// A row of d_in values for each feature.
Ragged<float> read_decoder(const DictionaryFiles& files);

}  // namespace mechgraph

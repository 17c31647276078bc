#pragma once

#include "features/codes/codes.hpp"
#include "features/formats/locate.hpp"

namespace mechgraph {

/// Tells L0 and explained variance of a collection's first batch, and warns if the dictionary does not reconstruct it.
void report_health(const PretrainedDictionary& dictionary, const Encoded& batch);

}  // namespace mechgraph

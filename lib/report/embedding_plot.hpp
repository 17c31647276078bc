#pragma once

#include <string>

#include "features/kernels/dictionary_map.hpp"

namespace mechgraph {

/// SVG of the first two dimensions, coloured by cluster, with each cluster's number at its prototype's row.
std::string embedding_plot(const DictionaryMap& map, const std::vector<Index>& prototypes);

}  // namespace mechgraph

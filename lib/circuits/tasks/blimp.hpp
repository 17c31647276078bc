#pragma once

#include <string>
#include <vector>

#include "circuits/tasks/item.hpp"

namespace mechgraph {

/// The pairs of a paradigm such as "aga", or of all six for "blimp". None for any other name.
std::vector<TextItem> blimp_items(const std::string& name);

}  // namespace mechgraph

#pragma once

#include <vector>

#include "base/json.hpp"
#include "circuits/graph/circuit.hpp"

namespace mechgraph {

/// Sizes, edges per layer, and the overlap of all, of each pair, and of the first so many. docs/files.md lists the
/// keys. The IoU of empty sets is null.
Json describe_overlap(const EdgeGraph& graph, const std::vector<Circuit>& circuits);

}  // namespace mechgraph

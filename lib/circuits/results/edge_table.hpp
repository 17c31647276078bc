#pragma once

#include <span>
#include <string>

#include "circuits/results/circuit_set.hpp"

namespace mechgraph {

/// A CSV file with a row for each edge of the circuit, or with `all` for each edge of the graph. The scores of largest
/// magnitude come first.
std::string edge_table(const EdgeGraph& graph, const Circuit& circuit, std::span<const float> scores, bool all);

}  // namespace mechgraph

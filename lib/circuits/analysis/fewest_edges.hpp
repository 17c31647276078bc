#pragma once

#include "circuits/analysis/evaluator.hpp"

namespace mechgraph {

/// Collective. The fewest edges of highest `keys` that reach the accuracy, or all that are allowed if none do. Their
/// number is doubled and then bisected, so one edge fewer falls short, though a far smaller number may pass by luck.
Circuit fewest_top_edges(const Evaluator& evaluate, std::span<const float> keys, const Circuit& allowed,
                         double least_accuracy);

}  // namespace mechgraph

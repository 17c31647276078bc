#pragma once

#include "circuits/analysis/evaluator.hpp"
#include "circuits/results/uniqueness_result.hpp"

namespace mechgraph {

/// Collective. The edges and the nodes that all the circuits have, each with the KL of `allowed` without it, the
/// highest first. Without a node means without all edges out of it.
CommonParts find_common_parts(const Evaluator& evaluate, const std::vector<Circuit>& circuits, const Circuit& allowed,
                              double kl_bound);

}  // namespace mechgraph

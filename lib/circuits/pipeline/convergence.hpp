#pragma once

#include "circuits/results/circuit_record.hpp"
#include "engine/edge_search/method.hpp"

// A run has also not converged if it overlaps more than it may, if Edge Pruning missed its sparsity and no polish
// followed, or if the task's check was waived and would have failed.

namespace mechgraph {

/// Collective. Scores the circuit on the validation prompts, or if there are none on the first training prompts.
ValidationScores validate(const Problem& problem, const Circuit& circuit);

/// Why a circuit with these scores does not do the task. Empty if it does.
std::string shortfall(const ValidationScores& scores);

}  // namespace mechgraph

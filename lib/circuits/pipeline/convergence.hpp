#pragma once

#include "circuits/results/circuit_record.hpp"
#include "engine/edge_search/method.hpp"

namespace mechgraph {

/// A circuit does the task only if it is this near the full model's accuracy.
inline constexpr double accuracy_margin = 0.05;

inline double least_passing_accuracy(double full_accuracy) {
  return full_accuracy - accuracy_margin - 1e-9;
}

/// Collective. Scores the circuit on the validation prompts, or if there are none on the first training prompts.
ValidationScores validate(const Problem& problem, const Circuit& circuit);

/// Why a circuit with these scores does not do the task. Empty if it does.
std::string shortfall(const ValidationScores& scores);

}  // namespace mechgraph

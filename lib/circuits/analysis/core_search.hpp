#pragma once

#include "circuits/analysis/evaluator.hpp"

namespace mechgraph {

struct CoreSearch {
  /// The smallest subset that reaches the accuracy; if none does, the most accurate one that was tried.
  Circuit best;
  Trial trial;
  bool found = false;
  /// No edge was dropped greedily, so no smaller subset exists.
  bool is_exhaustive = true;
  Index trials = 0;
  /// See `baseline_accuracy`.
  double constant_accuracy = 0;
};

/// Collective. A subset passes if it reads the input, reaches the accuracy, and clearly beats the baseline.
/// Tries the subsets of `pool` by rising size. Among those of a size, the higher accuracy wins, and then
/// the lower loss. A pool of more than `max_exhaustive` edges is first cut down greedily, and is itself the result if
/// that fails.
///
/// Each round of the greedy cut ranks the edges by the loss without each, on 32 prompts, and drops up to a third of
/// them while the accuracy holds.
CoreSearch find_core(const Evaluator& evaluate, const Circuit& pool, double min_accuracy, Index max_exhaustive);

}  // namespace mechgraph

#pragma once

#include "base/options.hpp"
#include "circuits/analysis/evaluator.hpp"
#include "circuits/results/core_result.hpp"

namespace mechgraph {

struct CoreSettings {
  double min_accuracy = 0.8;
  Index max_exhaustive = 12;
  /// A circuit file to take as the core, in place of searching for one.
  Path given;

  Options options();
};

/// Collective. The circuits' cumulative intersections, the core that `validation` chooses within the last, and what its
/// removal does, scored on `test`. The setting is left to the caller.
CoreResult describe_core(const Evaluator& validation, const Evaluator& test, const std::vector<Circuit>& circuits,
                         const Circuit& allowed, const CoreSettings& settings);

}  // namespace mechgraph

#pragma once

#include "base/options.hpp"
#include "circuits/analysis/evaluator.hpp"

namespace mechgraph {

struct CoreSettings {
  double min_accuracy = 0.8;
  Index max_exhaustive = 12;
  /// Takes the place of the search.
  Path given;

  Options options();
};

/// Collective. The circuits' cumulative intersections, the core that `validation` chooses within the last, and what its
/// removal does, scored on `test`. docs/many-circuits.md lists the keys.
Json describe_core(const Evaluator& validation, const Evaluator& test, const std::vector<Circuit>& circuits,
                   const Circuit& allowed, const CoreSettings& settings);

/// As Markdown.
std::string core_tables(const Json& result);

}  // namespace mechgraph

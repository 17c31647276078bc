#pragma once

#include "features/results/run_reader.hpp"

namespace mechgraph {

/// Some of a run's mapped features. With neither list, all.
struct FeatureChoice {
  std::vector<Index> features;
  std::vector<Index> families;

  Options options();
  /// The chosen rows of the graphs, rising. Refuses a feature or family that the run does not have. With `is_member`,
  /// for a run of a set, it passes over those instead, since each run maps other ids.
  std::vector<Index> rows(const RunReader& run, bool is_member = false) const;
};

}  // namespace mechgraph

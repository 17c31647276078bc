#pragma once

#include "features/pipeline/run.hpp"
#include "sweep/sweep.hpp"

namespace mechgraph {

struct TasksCost {
  /// The tasks that are not done, or with --force all of them.
  std::vector<Index> due;
  bool must_collect = false;
  /// As if one job did them one after another.
  JobCost cost;
};

/// Refuses what would make one of these tasks fail, and a finished one whose inputs have changed. Collections and
/// searches get `for_models`, and the rest of a run `for_analysis`. Not collective.
TasksCost cost_of_tasks(const Sweep& sweep, const std::vector<Index>& tasks, RunDepth depth, const Hardware& for_models,
                        const Hardware& for_analysis);

}  // namespace mechgraph

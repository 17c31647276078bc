#pragma once

#include "circuits/pipeline/search.hpp"
#include "job/cost/job_cost.hpp"

namespace mechgraph {

/// The forward passes of each prompt that score a circuit beside the full model, its complement and the empty circuit.
inline constexpr double passes_to_assess = 4;

/// Work on a task, in forward passes of one prompt. A backward pass counts as one too.
struct Workload {
  ExperimentSettings experiment;
  double passes = 0;
  Index runs = 0;
  /// If a search keeps the full model's results on its prompts: the loss that they are for.
  std::optional<Loss> remembers;
};

/// One run of a method, without its polish and its scoring.
double passes_of_method(const MethodSettings& method, bool is_zero);

/// With the scoring of its circuits.
Workload workload_of(DiscoverSettings search);

/// The sizes of an experiment that decide the cost of any work on its edges.
class EdgeWork {
 public:
  explicit EdgeWork(const Experiment& experiment);

  /// `passes` are of one prompt. Refuses what the device has no room for, as the experiment would.
  Work of(std::string name, double passes, const Device& device, std::optional<Loss> remembers = {}) const;
  /// A circuit's file, which has a score for every edge.
  double circuit_bytes() const;

 private:
  Architecture model_;
  EdgeGraph graph_;
  bool checks_task_;
  bool is_interchange_;
  /// In the mean over the task's prompts: the tokens of one, and those that it does not share with another in a batch.
  double tokens_ = 0, rows_ = 0;
  Index longest_ = 0;
  /// The prompts of training and validation together, and those of the largest split.
  Index searched_prompts_, most_prompts_;
};

/// The work of a search, after the checks of its prompts. The search can then no longer run.
EdgeWork checked_work(SearchJob& search);

void add_workload(const Workload& workload, const EdgeWork& sizes, const Machine& machine, JobCost& cost);
/// The cost of `runs` runs of the search.
void add_search_cost(SearchJob& search, Index runs, const Machine& machine, JobCost& cost);

}  // namespace mechgraph

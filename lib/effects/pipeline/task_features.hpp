#pragma once

#include "effects/pipeline/ablation_plan.hpp"
#include "effects/pipeline/feature_experiment.hpp"
#include "effects/results/effects_result.hpp"
#include "job/cost/job_cost.hpp"

namespace mechgraph {

/// The driver of `circuit features`.
class TaskFeatures {
 public:
  /// Collective. Fetches and checks all inputs, but loads no weights.
  TaskFeatures(const Communicator& comm, Device device, TaskFeatureSettings settings);

  JobPlan plan() const;
  /// The dry run: estimates `run`, and refuses what `run` would.
  JobCost cost(Output& preview, const Machine& machine);

  /// Collective. Does what the folder lacks.
  EffectsResult run(Output& out);

 private:
  std::string split() const;
  /// Collective. Refuses prompts on which no effect can be measured.
  std::vector<Prompt> checked_prompts();

  FeatureExperiment experiment_;
  FeatureNames names_;
  /// The sets that --ablate names.
  std::vector<AblatedSet> chosen_;
};

}  // namespace mechgraph

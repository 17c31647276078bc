#pragma once

#include "effects/pipeline/ablation_plan.hpp"
#include "effects/pipeline/feature_experiment.hpp"
#include "effects/results/effects_result.hpp"

namespace mechgraph {

/// The driver of `circuit features`.
class TaskFeatures {
 public:
  /// Collective. Fetches and checks all inputs, but loads no weights.
  TaskFeatures(const Communicator& comm, Device device, TaskFeatureSettings settings);

  JobPlan plan() const;
  Index estimated_bytes() const;

  /// Collective. Does what the folder lacks.
  EffectsResult run(Output& out);

 private:
  FeatureExperiment experiment_;
  FeatureNames names_;
  /// The sets that --ablate names.
  std::vector<AblatedSet> chosen_;
};

}  // namespace mechgraph
